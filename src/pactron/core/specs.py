"""What a model records of the columns that it reads, and which later cells are unlike that."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Bools, Ints
from pactron.base.numbers import from_float, parse_ordered, places, plain, unshifted
from pactron.core.cards import Card, Op, Term, columns_of
from pactron.core.codes import codes_outside
from pactron.core.columns import Column, NumberColumn, Table, TextColumn, fold
from pactron.core.conditions import Comparison, InLevels, IsMissing, Leaf, Scaled, leaves_by_column, leaves_on
from pactron.core.disclosure import common_levels, least_rows, levels_on, round_range, rows_at_ends
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.core.scoring import is_code

# A model of more columns reads pixels, counts or signals. There, a column that was all but empty in training
# may well hold 99 later.
MOST_CODED_COLUMNS = 50
_FIRST_CELLS = 64
_DOUBLE_DIGITS = 17  # No double needs more, so large cells cannot have many decimals.


@dataclass(frozen=True)
class CellRule:
    """Which cells of one column leave a row without an answer. `predict` and every export follow it.

    Those are a missing cell unless `scores_missing`, a level outside `levels` unless `scores_unlisted`, a
    number among `codes`, and text in a number. A value that was declared missing is a missing cell, even
    if it is among `codes`. An unlisted level is unfamiliar also where it is scored. Without `levels`, as
    on a typed card that lists none, every level is familiar.
    """

    scores_missing: bool
    levels: tuple[str, ...] = ()
    scores_unlisted: bool = False
    codes: tuple[Decimal, ...] = ()


def cell_rules(model: ModelRecord) -> dict[str, CellRule]:
    """By name, for each column that the model reads."""
    asked = leaves_by_column(model.cards)
    coded = len(model.columns) <= MOST_CODED_COLUMNS
    return {spec.name: _cell_rule(spec, asked.get(spec.name, ()), coded) for spec in model.columns}


def _cell_rule(spec: ColumnSpec, asked: Sequence[Leaf], coded: bool) -> CellRule:
    scores_missing = spec.scores_missing or _tests_missing(asked)
    if spec.kind == "text" and spec.levels:
        named = (level for test in asked if isinstance(test, InLevels) for level in test.levels)
        levels = {spec.spelling.key(level): level for level in (*named, *spec.levels)}
        ordered = dict.fromkeys((*spec.levels, *levels.values()))
        return CellRule(scores_missing, tuple(ordered), spec.has_rare_levels)
    if not coded or spec.kind != "number" or spec.low is None or spec.high is None:
        return CellRule(scores_missing)  # With no range to go by, any number may be an amount.
    special = named_numbers(asked)
    # An edited card may cut beyond the training range.
    cuts = (test.number for test in asked if isinstance(test, Comparison) and test.relation != "==")
    ends = [*(spec.amounts or (spec.low, spec.high)), *cuts]
    codes = codes_outside(min(ends), max(ends), spec.decimals)
    return CellRule(scores_missing, codes=tuple(code for code in codes if code not in special))


def _tests_missing(asked: Iterable[Leaf]) -> bool:
    return any(isinstance(test, IsMissing) for test in asked)


def named_numbers(asked: Sequence[Leaf]) -> set[Decimal]:
    """Those that a term leaves out or tests for equality."""
    left_out = {code for test in asked if isinstance(test, Comparison | Scaled) for code in test.excluding}
    return left_out | {
        test.number for test in asked if isinstance(test, Comparison) and test.relation == "=="
    }


def unfamiliar_cells(rule: CellRule, column: Column) -> Bools:
    """The cells without an answer, and the unlisted levels that are scored."""
    odd = column.missing & (not rule.scores_missing)
    if column.unread is not None:
        odd |= column.unread
    if isinstance(column, TextColumn):
        return odd | (~column.missing & ~column.among(rule.levels)) if rule.levels else odd
    low, high = (end.reduce(column.values, initial=np.nan) for end in (np.fmin, np.fmax))
    return odd | is_code(column, [code for code in rule.codes if low <= float(code) <= high])


def unanswered_cells(rule: CellRule, column: Column) -> Bools:
    odd = unfamiliar_cells(rule, column)
    return odd & column.missing if rule.scores_unlisted else odd


def unanswered_rows(model: ModelRecord, table: Table) -> Bools:
    rows = np.zeros(table.rows, np.bool_)
    for name, rule in cell_rules(model).items():
        rows |= unanswered_cells(rule, table[name])
    return rows


def unsettled_columns(cards: Iterable[Card], table: Table, counts: Ints | None) -> set[str]:
    """Those whose missing cells no term tests for, and are too few in the training `table` to make a rule."""

    def gaps(name: str) -> int:
        missing = table[name].missing
        return int(np.count_nonzero(missing) if counts is None else counts[missing].sum())

    least, asked = least_rows(table, counts), leaves_by_column(cards)
    return {name for name, tests in asked.items() if not _tests_missing(tests) and gaps(name) < least}


def _with_stated_rule(spec: ColumnSpec, model: ModelRecord) -> ColumnSpec:
    """`spec` with the rule of the model's class. A typed or edited card keeps the one that it has."""
    if model.hypothesis is None:
        kept = (each.if_missing for each in model.columns if each.name == spec.name)
        return replace(spec, if_missing=next(kept, None))
    rule = model.hypothesis.constraints.if_missing.get(spec.name)
    if rule == "own" and not _tests_missing(leaves_on(model.cards, spec.name)):
        rule = "typical"
    return replace(spec, if_missing=rule)


def describe_columns(cards: Iterable[Card], table: Table) -> tuple[ColumnSpec, ...]:
    """The columns that `cards` read, in the table's order, with every level and their exact ranges."""
    used = set(columns_of(cards))
    return tuple(_describe(table[name]) for name in table.names if name in used)


def stored_columns(
    model: ModelRecord, table: Table, counts: Ints | None = None, whole: Table | None = None
) -> tuple[ColumnSpec, ...]:
    """The columns as a model stores them. `whole` has the held-out rows too.

    Those have no say in which rows get an answer, or their bound would not hold.
    """
    asked = leaves_by_column(model.cards)
    # A perceptron has an input for the gaps of a column, however few they are.
    unsettled = set() if model.perceptron else unsettled_columns(model.cards, table, counts)

    def settled(spec: ColumnSpec) -> ColumnSpec:
        amounts = _amounts(spec, table[spec.name], named_numbers(asked[spec.name]), counts)
        spec = _with_stated_rule(spec, model)
        had_missing = spec.had_missing and (spec.name not in unsettled or spec.if_missing is not None)
        return replace(spec, had_missing=had_missing, amounts=amounts)

    specs = tuple(map(settled, coarse_columns(model, table, counts)))
    rules = cell_rules(replace(model, columns=specs))

    def with_exceptions(spec: ColumnSpec) -> ColumnSpec:
        column = (table if whole is None else whole)[spec.name]
        odd, missing = unanswered_cells(rules[spec.name], column), column.missing
        return replace(spec, few_missing=bool(odd[missing].any()), few_unseen=bool(odd[~missing].any()))

    return tuple(map(with_exceptions, specs))


def _amounts(
    spec: ColumnSpec, column: Column, codes: set[Decimal], counts: Ints | None
) -> tuple[Decimal, Decimal] | None:
    if not (codes and isinstance(column, NumberColumn) and column.kind == "number"):
        return None
    if not (rest := ~column.missing & ~is_code(column, codes)).any():
        return None
    values = column.values[rest]
    rows = rows_at_ends(values, None if counts is None else counts[rest])
    ends = round_range(from_float(values.min()), from_float(values.max()), spec.decimals, rows=rows)
    return None if ends == (spec.low, spec.high) else ends


def coarse_columns(
    model: ModelRecord, table: Table, counts: Ints | None = None, whole: Table | None = None
) -> tuple[ColumnSpec, ...]:
    """Without rare levels and exact extremes. Earlier releases took the rare levels of the `whole` table."""

    def coarse(spec: ColumnSpec) -> ColumnSpec:
        column = table[spec.name]
        if isinstance(column, TextColumn):
            if column.kind == "yesno":
                return spec
            key, every = column.spelling.key, column if whole is None else whole[spec.name]
            assert isinstance(every, TextColumn)
            kept = set(map(key, common_levels(column, counts) | levels_on_card(model, spec.name)))
            levels = tuple(level for level in spec.levels if key(level) in kept)
            return replace(
                spec,
                levels=levels,
                has_rare_levels=bool(np.count_nonzero(every.rows_by_level()) > len(levels)),
            )
        if spec.low is None or spec.high is None:
            return spec
        rows = (1, 1)
        if model.perceptron is None:  # Of a matrix or a stream, a perceptron knows only the ends.
            present = ~column.missing
            rows = rows_at_ends(column.values[present], None if counts is None else counts[present])
        low, high = round_range(spec.low, spec.high, spec.decimals, column.kind, rows)
        return replace(spec, low=low, high=high)

    return tuple(_with_fixed_bins(coarse(spec), model) for spec in describe_columns(model.cards, table))


def _with_fixed_bins(spec: ColumnSpec, model: ModelRecord) -> ColumnSpec:
    if model.hypothesis is None:  # An edited card keeps those that it has.
        return replace(spec, cuts=next((each.cuts for each in model.columns if each.name == spec.name), ()))
    if spec.name not in (limits := model.hypothesis.constraints).bins:
        return spec
    return replace(spec, cuts=tuple(sorted(map(parse_ordered, limits.cuts.get(spec.name, ())))))


def levels_on_card(model: ModelRecord, column: str) -> set[str]:
    """Those that the cards test, and the whole order of a column that they cut."""
    return levels_on(model.cards, column).union(level_order(model, column))


def special_codes(cards: Iterable[Card], column: str) -> frozenset[Decimal]:
    return codes_left_out(leaves_on(cards, column))


def codes_left_out(tests: Iterable[Leaf]) -> frozenset[Decimal]:
    """The values that every cut and step among the `tests` of one column leaves out."""
    left_out = [
        frozenset(test.excluding)
        for test in tests
        if isinstance(test, Scaled) or (isinstance(test, Comparison) and test.relation != "==")
    ]
    return frozenset.intersection(*left_out) if left_out else frozenset()


def levels_meeting(order: Sequence[str], op: Op, level: str) -> tuple[str, ...]:
    """The levels for which a cut such as `>= level` holds."""
    place = order.index(level) + (op in (">", "<="))
    return tuple(order[place:] if op in (">", ">=") else order[:place])


def level_order(model: ModelRecord, column: str) -> tuple[str, ...]:
    """The levels from lowest to highest, if the cards cut the column and the model knows its order."""
    cuts = [term for term in _level_cuts(model.cards) if term.column == column]
    declared = model.hypothesis.constraints.order.get(column, ()) if model.hypothesis else ()
    spelled = {fold(level): level for cut in cuts for level in (*cut.levels, str(cut.value))}
    as_on_card = tuple(spelled.get(fold(level), level) for level in declared)
    for order in (declared, as_on_card, *(cut.order for cut in cuts[:1])):
        if cuts and all(
            cut.value in order and set(cut.levels) == set(levels_meeting(order, cut.op, str(cut.value)))
            for cut in cuts
        ):
            return order
    return ()


def _level_cuts(cards: Iterable[Card]) -> Iterator[Term]:
    waiting = [term for card in cards for term in card.terms]
    while waiting:
        term = waiting.pop()
        waiting += term.parts
        if term.levels and term.op != "in":
            yield term


def _describe(column: Column) -> ColumnSpec:
    missing = column.missing
    had_missing = bool(missing.any())
    if isinstance(column, TextColumn):
        rows_by_level = column.rows_by_level()
        seen = sorted(level for level, rows in zip(column.levels, rows_by_level, strict=True) if rows)
        levels = column.levels if column.kind == "yesno" else tuple(seen)
        return ColumnSpec(
            column.name, column.kind, had_missing, levels, spelling=column.spelling, title=column.title
        )
    if missing.all():
        return ColumnSpec(column.name, column.kind, had_missing, spelling=column.spelling, title=column.title)
    present, digits = _telling_cells(column.take(~missing) if had_missing else column).scaled()
    low, high = (Decimal(plain(unshifted(int(end), digits))) for end in (present.min(), present.max()))
    return ColumnSpec(
        column.name, column.kind, had_missing, (), low, high, digits, column.spelling, column.title
    )


def _telling_cells(column: NumberColumn) -> NumberColumn:
    """Cells with the range and decimals of the whole column, which saves spelling out millions of floats."""
    if column.exact is not None:
        return column
    if column.take(slice(_FIRST_CELLS)).scaled()[0].dtype != object:
        return column
    values = column.values
    longest, most = abs(values.min()), 0
    for size in np.unique(np.abs(values)):
        number = from_float(size)
        if size and _DOUBLE_DIGITS - 1 - number.adjusted() <= most:
            break
        if places(number) > most:
            longest, most = size, places(number)
    cells = [values.min(), values.max(), values[np.abs(values) == longest][0]]
    return NumberColumn(column.name, np.array(cells), column.kind, spelling=column.spelling)
