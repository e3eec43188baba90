"""A card's text as a model."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import reduce

from msgspec.structs import replace

from pactron.base.errors import UsageError
from pactron.base.events import warn
from pactron.base.messages import mention, printable, quoted, suggestion
from pactron.base.numbers import EXACT, places, shifted, unshifted, whole_if_possible
from pactron.card_text.bands import with_bands_joined
from pactron.card_text.bin_table import BinRow
from pactron.card_text.bin_terms import ColumnBins, with_terms_of
from pactron.card_text.column_kinds import Declared, TypedColumn, term_of
from pactron.card_text.editable import Mark, read_mark
from pactron.card_text.phrases import ConditionReader, Test, Tree, read_scaled, tests_in
from pactron.card_text.source import CardTextError, Line, lines_of
from pactron.card_text.statements import Points, Statements, risk_bands
from pactron.core.cards import Card, Term
from pactron.core.changes import changes_between
from pactron.core.columns import fold
from pactron.core.conditions import IsMissing, leaves_by_column
from pactron.core.labels import TYPED_REST, Horizon, Label, Target
from pactron.core.model_checks import find_fault
from pactron.core.record import ColumnSpec, ModelRecord, Origin, Training
from pactron.core.scales import CreditScale
from pactron.wording.cards import answer, outcome
from pactron.wording.quoting import RELATION_SIGNS
from pactron.wording.withheld import TYPED

_OPPOSITES = {"1": "0", "yes": "no", "true": "false", "positive": "negative"}

# They show that pactron printed a card, even where its claims were cut off.
_PRINTED_WORDS = ("; any other score predicts ", "; any other total predicts ", "# Keep the lines below.")

_BY_TIME = re.compile(r"(?i) by time ([0-9][0-9,]*(?:\.[0-9]+)?)$")
_UNMARKED = (
    "This text is from a fitted model but lacks its mark, so pactron cannot recognise the training rows, and "
    "does not know the options that they were read with. `pactron show MODEL --editable` writes the mark."
)


def target_of(said: Statements, mark: Mark | None) -> Target:
    """Where the text names no classes, they are 0 and 1, which any labels of yes and no match."""
    column, positive = _heading(said)
    threshold = said.threshold
    typed = (threshold.negative, threshold.positive) if threshold else (None, None)
    if mark is not None:
        _check_unchanged(said, mark, typed)
        return mark.target
    line = threshold.line if threshold else said.heading
    if column is None and typed[1] and " = " in typed[1]:
        column = _unquoted(typed[1].partition(" = ")[0])
    negative, stated = (text and _class_in(text, column) for text in typed)
    if stated and column is not None and fold(stated) == fold(column):  # "Card for death … predicts death"
        stated = None
    if line and positive and stated and fold(stated) != fold(positive):
        raise line.expected(f"the class of the heading, {quoted(positive)}, to come first", stated)
    positive = positive or stated or "1"
    if said.constant is not None and _class_in(said.constant, column) != positive:
        negative = _class_in(said.constant, column)
    negative = negative or _OPPOSITES.get(fold(positive))
    if line and negative is not None and fold(negative) == fold(positive) and not said.printed:
        raise line.expected("two different classes")
    if negative is None:
        # As after a fit with the option positive, every other label is negative.
        return Target((f"not {positive}", positive), column, (TYPED_REST, (positive, "yes", "true", "1")))
    members = tuple(said.members.get(name, ()) for name in (negative, positive))
    target = Target(_labels(negative, positive), column)
    if any(members) or (said.printed and " or " in positive + negative):
        names = (negative, positive)
        # `a or b` may stand for two labels, or be one, as `5 or more` is.
        members = tuple(
            own or tuple(dict.fromkeys([*name.split(" or "), name]))
            for own, name in zip(members, names, strict=True)
        )
        if not set(map(fold, members[0])) & set(map(fold, members[1])):
            return replace(target, members=members)
    return target


def _with_horizon(target: Target, said: Statements, mark: Mark | None) -> Target:
    """A heading may end as in `by time 365`. Only a mark knows the column of the times."""
    heading = said.heading
    found = heading and _BY_TIME.search(heading.raw.rstrip())
    length = float(found[1].replace(",", "")) if found else None
    if mark is None:
        return (
            target
            if length is None
            else replace(target, horizon=Horizon(int(length) if length.is_integer() else length))
        )
    if heading and length != (target.horizon and target.horizon.length):
        raise heading.error("the horizon is not that of the fit. For another, fit again.")
    return target


def _labels(*names: str) -> tuple[Label, ...]:
    numbers = [int(name) for name in names if re.fullmatch("0|-?[1-9][0-9]{0,17}", name)]
    return tuple(numbers) if len(numbers) == len(names) else names


def _heading(said: Statements) -> tuple[str | None, str | None]:
    """The column and the positive class of `Card for outcome = ill`, `… class 1` or `… outcome`."""
    line = said.heading
    if line is None:
        return None, None
    text = line.raw if said.printed else line.restored(line.text)
    words = re.split(r"(?i)\sfor\s", text, maxsplit=1)[-1].strip()
    words = _BY_TIME.sub("", words)
    column, equals, positive = words.partition(" = " if " = " in words else "=")
    if equals:
        return column.strip() if said.printed else _unquoted(column), _unquoted(positive)
    return (None, _unquoted(words[6:])) if words.startswith("class ") else (_unquoted(words), None)


def _class_in(text: str, column: str | None) -> str:
    prefix = "class " if column is None else rf"[\"“]?{re.escape(fold(column))}[\"”]? *= *"
    return _unquoted(re.sub(f"(?i)^{prefix}", "", " ".join(text.split())))


def _unquoted(text: str) -> str:
    line = Line(0, text.strip())
    return line.literal(line.text) if line.is_quoted(line.text) else text.strip()


def _check_unchanged(said: Statements, mark: Mark, typed: tuple[str | None, str | None]) -> None:
    """Rows are recognised with their labels, so an edited card keeps the classes of its fit."""
    model = ModelRecord(mark.target, (), (), ())
    for label, text in enumerate(typed):
        names = (answer(model, label), outcome(model, label), str(mark.target.classes[label]))
        if said.threshold and text and fold(text) not in (fold(printable(name)) for name in names):
            raise said.threshold.line.expected(f"the class {quoted(names[0])}, as in the fit", text)
    heading = said.heading
    if heading and fold(printable(outcome(model, 1))) not in fold(heading.raw):
        raise heading.expected(f"a card for {quoted(outcome(model, 1))}, as in the fit")


def parse_marked(text: str) -> tuple[ModelRecord, Mark | None]:
    """The model that a typed card describes, and the mark of the model that it came from, if it has one.

    The model claims nothing. Faults raise `CardTextError`.
    """
    if not isinstance(text, str):
        raise UsageError(f"A card is parsed from its text, not from a {type(text).__name__}.")
    if text.lstrip("\ufeff \r\n").startswith("{"):
        raise CardTextError("Line 1: expected a card, but found JSON. `pactron show` prints a model's card.")
    lines = lines_of(text)
    said, mark = Statements.of(lines), read_mark(lines)
    if not (said.points or said.table.rows) and said.start is None:
        raise CardTextError("The text holds no card: expected lines such as '+1 if age >= 65'.")
    words = " ".join(text.split())
    from_pactron = said.printed or mark is not None or any(each in words for each in _PRINTED_WORDS)
    terms, specs, base = _terms(said, mark, from_pactron=from_pactron)
    features = (*(mark.features if mark else ()), *(spec.name for spec in specs))
    target = _with_horizon(target_of(said, mark), said, mark)
    if target.column is not None and fold(target.column) in (fold(spec.name) for spec in specs):
        raise CardTextError(f"The card reads {quoted(target.column)}, which is what it predicts.")
    model = ModelRecord(
        target, (), specs, tuple(dict.fromkeys(features)), points_from_zero=bool(said.table.rows)
    )
    with localcontext(EXACT):
        start = base + (said.start or 0) + (said.table.start or 0)
        model = _with_scores(model, said, terms, start)
    if mark is not None and model.points_from_zero:
        model = with_terms_of(model, mark.card, mark.columns)
    model = _with_origin(model, said, mark, words)
    if fault := find_fault(model):
        raise CardTextError(f"The card cannot be used: {fault[:200]}.")
    return model, mark


class _Names:
    """The column that each typed name means: by its title, or as the fit or an earlier line spelled it."""

    def __init__(self, said: Statements, mark: Mark | None) -> None:
        self._titled = {fold(title): name for title, name in said.titled.items()} | said.titled
        self._exact = {*(mark.features if mark else ()), *said.titled.values()}
        self._alike = {fold(name): name for name in sorted(self._exact)}
        self._as_printed = said.printed

    def __call__(self, name: str) -> str:
        if name in self._titled or name in self._exact or self._as_printed:
            return self._titled.get(name, name)
        return self._titled.get(fold(name)) or self._alike.setdefault(fold(name), name)


def _terms(
    said: Statements, mark: Mark | None, *, from_pactron: bool
) -> tuple[list[Term], tuple[ColumnSpec, ...], Decimal]:
    """The terms with their points as typed, the columns that they read, and what bins add to the start."""
    column_of = _Names(said, mark)
    titles = {name: column_of(name) for name in said.columns if name not in said.titled.values()}
    declared = {titles.get(name, name): facts for name, facts in said.columns.items()}
    ordered = {name for name, facts in declared.items() if facts.ordered}
    trees: list[tuple[Points, Tree]] = []
    tests: dict[str, list[Test]] = {}
    binned: dict[str, list[BinRow]] = {}
    for row in said.table.rows:
        binned.setdefault(column_of(row.name), []).append(row)
        tests.setdefault(column_of(row.name), []).extend(tests_in(row.tree))
    for each in said.points:
        scaled = read_scaled(each.words, each.line) if each.may_be_scaled else None
        tree = scaled or ConditionReader(each.line, lambda name: column_of(name) in ordered).read(each.words)
        if each.points or not (isinstance(tree, Test) and tree.relation == "else"):
            trees.append((each, tree))
        for test in tests_in(tree):
            tests.setdefault(column_of(test.name), []).append(test)
    for name in declared.keys() - tests.keys():
        unread = f"no line of points reads {name!r}.{suggestion(name, tests)}"
        if not from_pactron:  # Otherwise the column's lines were deleted.
            raise declared[name].line.error(unread)
        declared[name].line.warn(unread)
    known = _known_columns(mark)
    columns = {
        name: TypedColumn(
            name, own, declared.get(name) or Declared(own[0].line), known.get(name), said.printed
        )
        for name, own in tests.items()
    }
    # Lines of 0 points are checked like the others, and name levels, but are no terms.
    every = [(each, term_of(tree, lambda name: columns[column_of(name)])) for each, tree in trees]
    joined = with_bands_joined(
        every, columns, lambda each: from_pactron and any(sign in each.words for sign in RELATION_SIGNS)
    )
    terms = [
        replace(term, points=each.points)
        for (each, _), term in zip(every, joined, strict=True)
        if each.points
    ]
    fitted = {spec.name: spec for spec in mark.columns} if mark else {}
    bins = {name: ColumnBins(rows, columns[name], fitted.get(name)) for name, rows in binned.items()}
    tables = [each.terms() for each in bins.values()]
    terms[:0] = (term for own, _ in tables for term in own)
    # Who gives a level 0 points lists them all, unless a line is for anything else.
    zeros = (term for each, term in every if not (each.points or from_pactron) and term.op != "missing")
    listed = {term.column for term in zeros if len(term.columns) == 1} | binned.keys()
    listed -= {name for name, own in tests.items() if any(test.relation == "else" for test in own)}
    read = {name for term in terms for name in term.columns}
    for name in sorted(read - set(mark.features)) if mark and mark.training else ():
        tests[name][0].line.warn(f"the training table had no column {name!r}.{suggestion(name, known)}")
    names = (name for name in dict.fromkeys([*known, *columns]) if name in read)
    specs = (columns[name].spec(names_every_level=name in listed) for name in names)
    specs = (replace(spec, cuts=bins[spec.name].cuts()) if spec.name in bins else spec for spec in specs)
    asked = leaves_by_column([Card(tuple(terms), 0)])
    ruled = tuple(
        spec
        if IsMissing(spec.name) in asked[spec.name]
        else _with_missing_rule(spec, said, tests[spec.name], mark, in_table=spec.name in binned)
        for spec in specs
    )
    return terms, ruled, reduce(EXACT.add, (base for _, base in tables), Decimal(0))


def _with_missing_rule(
    spec: ColumnSpec, said: Statements, tests: Sequence[Test], mark: Mark | None, *, in_table: bool
) -> ColumnSpec:
    """Where no term is for a missing cell, the text decides if it gets an answer. The mark only says why."""
    asks = any(test.relation == "missing" for test in tests)
    answered = asks if asks or in_table else said.answers_gaps(spec.name, spec.title or spec.name)
    if answered is None:
        return spec
    if not answered:
        return replace(spec, had_missing=False, if_missing=None)
    as_fitted = mark is not None and any(
        each.name == spec.name and each.scores_missing for each in mark.columns
    )
    return spec if as_fitted else replace(spec, if_missing="as_written", few_missing=False)


def _after_edits(spec: ColumnSpec, card: Card, fitted: Card) -> ColumnSpec:
    """Other points may give a missing cell another place among the column's bins."""
    before, after = (
        Card(tuple(t for t in each.terms if spec.name in t.columns), 0) for each in (fitted, card)
    )
    return (
        replace(spec, if_missing="as_written") if spec.if_missing and changes_between(before, after) else spec
    )


def _known_columns(mark: Mark | None) -> dict[str, ColumnSpec]:
    if mark is None:
        return {}
    others = mark.training.features if mark.training else ()
    specs = (ColumnSpec(each.name, each.kind, True, spelling=each.spelling) for each in others)
    return {spec.name: spec for spec in (*specs, *mark.columns)}


def _with_scores(model: ModelRecord, said: Statements, terms: Sequence[Term], start: Decimal) -> ModelRecord:
    """The model with its card and risks. Its score is the typed total, moved so that above 0 is positive."""
    step = _step([start, *(term.points for term in terms)])
    limit, sign = _limit(said, terms, step)
    scale, divisor = None, Decimal(1)
    if said.credit is not None:
        line, multiplier, *anchors = said.credit
        if model.target.positive_guessed:
            raise line.error(
                "a credit scale depends on which label is the event, and the fit only guessed that. Fit "
                f"again with the option {mention('positive')}."
            )
        if sign > 0 or limit != int(limit):
            raise line.error(
                "a credit scale needs a whole threshold such as 'A score below 600 predicts bad'."
            )
        ends = (end for row in said.risks for end in (row.low, row.high) if end is not None)
        moves = [*(term.points for term in terms), *(total - limit for total in (start, *ends))]
        if all(_is_decimal(Fraction(move) / multiplier) for move in moves):
            divisor = Decimal(multiplier)
        scale = CreditScale(int(limit), int(divisor), *anchors)

    def in_points(amount: int | Decimal) -> Decimal:
        ratio = Fraction(sign * amount) / Fraction(divisor)
        digits = places(amount) + 32  # A divisor of nine digits holds 2 at most so often.
        return unshifted(int(ratio * 10**digits), digits)

    card = Card(
        tuple(replace(term, points=whole_if_possible(in_points(term.points))) for term in terms),
        whole_if_possible(in_points(start - limit)),
    )
    reach = (
        start + sum(min(term.points, 0) for term in terms),
        start + sum(max(term.points, 0) for term in terms),
    )
    risk = risk_bands(said.risks, lambda total: in_points(total - limit), reach, step)
    return replace(model, cards=(card,), risk=risk, credit_scale=scale)


def _is_decimal(ratio: Fraction) -> bool:
    return pow(10, ratio.denominator.bit_length(), ratio.denominator) == 0


def _step(amounts: Sequence[int | Decimal]) -> Decimal:
    """The largest part of 1 of which all the amounts are multiples."""
    digits = max(map(places, amounts))
    return unshifted(math.gcd(10**digits, *(shifted(amount, digits) for amount in amounts)), digits)


def _limit(said: Statements, terms: Sequence[Term], step: Decimal) -> tuple[Decimal, int]:
    """Totals above this limit are positive; with the sign −1, those below it."""
    threshold = said.threshold
    if threshold is None:
        if terms:
            warn(
                "The card states no threshold, so any score above 0 is positive. "
                "To set one, add a line such as 'A score of 2 or more predicts ill'."
            )
        return Decimal(0), 1
    sign = 1 if threshold.relation[0] == ">" else -1
    if not threshold.relation.endswith("="):
        return threshold.total, sign
    if not all(term.has_whole_values for term in terms):
        raise threshold.line.error("with points per unit, the threshold must say 'above' or 'below'.")
    # Totals are multiples of `step`, so the nearest one that falls short is the limit.
    steps = math.ceil(Fraction(sign * threshold.total) / Fraction(step)) - 1
    return sign * steps * step, sign


def _with_origin(model: ModelRecord, said: Statements, mark: Mark | None, text: str) -> ModelRecord:
    if mark is not None:
        columns = tuple(_after_edits(spec, model.cards[0], mark.card) for spec in model.columns)
        model = replace(model, columns=columns, origin=Origin("cards", mark.training))
        if _same_scores(model.cards[0], mark.card):
            return replace(model, logistic=mark.logistic, cox=mark.cox, zones=mark.zones)
        if mark.logistic or mark.cox or mark.zones:
            warn("The card was edited, so the old card's risks and zones are dropped.")
        return model
    claims = " ".join(said.claims)
    is_printed = TYPED not in text and any(words in text for words in _PRINTED_WORDS)
    if not (said.fitted or is_printed or "after the fit" in claims):
        return model
    risks = " Its risks are those of the card before any edit." if model.risk else ""
    warn(_UNMARKED + risks)
    return replace(model, origin=Origin("cards", _as_far_as_printed(claims)))


def _same_scores(card: Card, other: Card) -> bool:
    return card.intercept == other.intercept and not changes_between(card, other)


def _as_far_as_printed(claims: str) -> Training | None:
    """Without a mark, all that is known of the training table is its number of rows."""
    counts = (re.search(rf"([1-9][0-9,]{{0,15}}) {kind} rows?", claims) for kind in ("training", "held-out"))
    rows = sum(int(found[1].replace(",", "")) for found in counts if found)
    return Training(rows, ((rows, 0), (0, 0)), 1) if rows else None
