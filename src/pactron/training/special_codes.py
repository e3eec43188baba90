"""The special codes that the training rows show, added to the class of cards."""

from collections.abc import Mapping

from msgspec.structs import replace

from pactron.base.errors import DataError, UsageError
from pactron.base.events import note_guesses, warn
from pactron.base.messages import listed, mention, quoted, shell_command
from pactron.base.numbers import parse_ordered
from pactron.core.cards import Card, Term
from pactron.core.codes import likely_codes
from pactron.core.columns import NumberColumn, Table
from pactron.core.hypothesis import HypothesisClass, Near
from pactron.core.sample import Sample
from pactron.core.scoring import holds, is_code
from pactron.options.fit import FitOptions
from pactron.options.syntax import NO_CODES, OTHER_NUMBERS
from pactron.training.constraints import Columns, wanted_codes

Codes = Mapping[str, tuple[str, ...]]

_MOST_SHOWN = 5


def found_codes(training: Sample, options: FitOptions, declared: HypothesisClass) -> Codes:
    """Those that the class lacks. A column that the user gave its own codes, or none, has no others."""
    limits = declared.constraints
    wanted = wanted_codes(options.special, Columns(training.table, training.names))
    if wanted.get(OTHER_NUMBERS) == []:
        return {}
    settled, found = {*wanted, *limits.forbidden}, {}
    for column in training.table.select(name for name in training.table.names if name not in settled):
        if isinstance(column, NumberColumn):
            given = limits.special.get(column.name, ())
            rest = column.without(is_code(column, map(parse_ordered, given))) if given else column
            if codes := tuple(code for code in likely_codes(rest, training.counts) if code not in given):
                found[column.name] = codes
    return found


def with_codes(declared: HypothesisClass, found: Codes, table: Table) -> HypothesisClass:
    given = declared.constraints.special
    special = {
        name: _joined(given.get(name, ()), found.get(name, ()))
        for name in table.names
        if name in given or name in found
    }
    near = declared.near and _without_codes(declared.near, special, table)
    return replace(declared, constraints=replace(declared.constraints, special=special), near=near)


def _joined(some: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    by_value = {parse_ordered(code): code for code in (*some, *others)}
    return tuple(by_value[number] for number in sorted(by_value))


def _without_codes(near: Near, special: Codes, table: Table) -> Near:
    """The starting card with no code counted as an amount, but where a cut is there just to catch codes."""

    def catches_codes(term: Term) -> bool:
        if term.parts or term.op not in (">", ">=", "<", "<=") or term.column not in special:
            return False
        column = table[term.column]
        assert isinstance(column, NumberColumn)
        true = holds(term, column)
        return bool(true.any() and is_code(column, map(parse_ordered, special[term.column]))[true].all())

    handled = {term.column for term in near.card.terms if catches_codes(term)}

    def mended(term: Term) -> Term:
        if term.parts:
            return replace(term, parts=tuple(map(mended, term.parts)))
        if term.op in ("==", "missing") or term.column not in special or term.column in handled:
            return term
        codes = _joined(special[term.column], term.excluding)
        return term if len(codes) == len(term.excluding) else replace(term, excluding=codes)

    card = Card(tuple(map(mended, near.card.terms)), near.card.intercept)
    return near if card.terms == near.card.terms else replace(near, card=card, as_given=near.card)


def announce(found: Codes, options: FitOptions) -> None:
    """Say what was found, or refuse it where the class may owe nothing to the rows."""
    if found and options.prespecified:
        raise _undeclared(found, "A prespecified class cannot take them from the rows", "special")
    if found:
        name = next(iter(found))
        note_guesses(
            f"Read as special codes, and no amounts: {_listed(found)} "
            f"(to undo, {mention('special', shell_command([f'{name}={NO_CODES}']))})."
        )


def refuse_codes(training: Sample, options: FitOptions) -> None:
    """Rosenblatt's perceptron multiplies every number, and its bounds pay for no choice of codes."""
    _refuse_declared(training, options)
    if found := found_codes(training, options, HypothesisClass()):
        raise _undeclared(found, "The perceptron would multiply them", "missing")


def warn_of_codes(training: Sample, options: FitOptions) -> None:
    """A device's counts often pile up at an end of their range, so only the user can tell a code."""
    _refuse_declared(training, options)
    if found := found_codes(training, options, HypothesisClass()):
        warn(_undeclared(found, "The perceptron multiplies them", "missing").message)


def _refuse_declared(training: Sample, options: FitOptions) -> None:
    if any(wanted_codes(options.special, Columns(training.table, training.names)).values()):
        raise UsageError(
            f"The perceptron has no special codes, so {mention('special')} takes only {NO_CODES}. Make them "
            f"missing cells with {mention('missing', 'COLUMN=CODE')}."
        )


def _undeclared(found: Codes, why: str, option: str) -> DataError:
    name, codes = next(iter(found.items()))
    word = f"{name}={','.join(codes) if option == 'special' else codes[0]}"
    return DataError(
        f"These look like special codes: {_listed(found)}. {why}, so declare them, as in "
        f"{mention(option, shell_command([word]))}. If they are amounts, use {mention('special', NO_CODES)}."
    )


def _listed(found: Codes) -> str:
    shown = len(found) if len(found) <= _MOST_SHOWN + 1 else _MOST_SHOWN
    columns: dict[str, list[str]] = {}
    for name, codes in [*found.items()][:shown]:
        columns.setdefault(listed(codes), []).append(quoted(name))
    each = [f"{codes} in {listed(names)}" for codes, names in columns.items()]
    return "; ".join(each + [f"more in {len(found) - shown:,} other columns"] * (shown < len(found)))
