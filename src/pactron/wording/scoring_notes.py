"""What a person must know beside the card's lines to get the score that `predict` gets."""

import math
import re
from collections.abc import Iterator

from pactron.base.messages import listed
from pactron.base.numbers import ordered_text
from pactron.core.columns import YES_NO, fold
from pactron.core.conditions import Comparison, InLevels, IsMissing, Scaled, leaves, leaves_on, meaning
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.core.specs import level_order, special_codes
from pactron.wording.cards import answer, class_name
from pactron.wording.numbers import amount, exact
from pactron.wording.quoting import levels_text, name_text
from pactron.wording.terms import Wording


def general_notes(model: ModelRecord) -> tuple[str, ...]:
    """How any card with such terms is applied."""
    tests = [leaf for card in model.cards for term in card.terms for leaf in leaves(meaning(term))]
    if not tests:
        return ()
    kinds = {spec.name: spec.kind for spec in model.columns}
    scaled = [test for test in tests if isinstance(test, Scaled)]
    multiplied = {kinds.get(test.column) for test in scaled}
    notes = []
    if any(test.step is None for test in scaled):
        notes.append('"Per unit": multiply the points by the value.')
    if any(test.step is not None for test in scaled):
        notes.append(
            '"Per full": divide the value by the step, round down (so -0.3 becomes -1), '
            "and multiply by the points."
        )
    if "date" in multiplied:
        notes.append("There, a date is its number of days since 1970-01-01.")
    if "datetime" in multiplied:
        notes.append("There, a date with a time is its number of seconds since 1970-01-01 00:00:00.")
    if any(isinstance(test, Comparison) and kinds.get(test.column) in ("date", "datetime") for test in tests):
        notes.append('For dates, ">" means "later than".')
    if any(kinds.get(test.column) == "datetime" and not isinstance(test, IsMissing) for test in tests):
        notes.append("If the table's times have a time zone, use UTC.")
    notes.extend(
        f"{spec.name} is in {unit}, without the sign."
        for spec in model.columns
        if (unit := spec.spelling.unit)
    )
    if any(special_codes(model.cards, spec.name) for spec in model.columns):
        notes.append("A special code is not an amount: it earns points only on a line that names it.")
    if any(term.parts and not term.is_range for card in model.cards for term in card.terms):
        notes.append('A test of a missing value is false, unless it says "is missing".')
    else:
        asks = any(isinstance(test, IsMissing) for test in tests)
        exception = ', except on a line that says "is missing"' if asks else ""
        notes.append(f"A missing value earns no points{exception}.")
    return (*notes, *_merged_classes(model))


def defining_notes(model: ModelRecord) -> tuple[str, ...]:
    """What this card's words stand for. `pactron.card_text` reads these back, each from a line of its own."""
    wording = Wording(model, importable=True)
    return (*(note for spec in model.columns for note in _column_notes(model, spec, wording)), *_scale(model))


def _column_notes(model: ModelRecord, spec: ColumnSpec, wording: Wording) -> Iterator[str]:
    name, tests = wording.name(spec.name), leaves_on(model.cards, spec.name)
    if spec.name in wording.titles:
        yield f"{name} is the column {name_text(spec.name)}."
    if spec.unit:
        yield f"{name} is measured in {name_text(spec.unit)}."
    codes = special_codes(model.cards, spec.name)
    if codes and spec.kind in ("number", "date", "datetime"):
        texts = tuple(ordered_text(code, spec.kind) for code in sorted(codes))
        yield f"{name} has the special codes {levels_text(texts)}."
    if order := level_order(model, spec.name):
        yield f"{name} has the levels {levels_text(order)}, from lowest to highest."
    tested = {level for test in tests if isinstance(test, InLevels) for level in test.levels}
    alike = {level for level in spec.levels if fold(level) in set(map(fold, tested))} | tested
    if spec.kind == "text" and len(set(map(fold, alike))) < len(alike) and not spec.spelling.folded:
        yield f"{name} is matched letter for letter."
    elif spec.kind == "text" and tested and not order and _look_like_values(tested):
        yield f"{name} holds text."


def _look_like_values(levels: set[str]) -> bool:
    """Whether a reader of the card would take the column for one of yes and no, decimals or dates."""
    numeric = all(re.fullmatch(r"[-+−0-9.,:eET ½¼¾·]*[0-9½¼¾]", level) for level in levels)
    banded = all(re.fullmatch("-?[0-9]+(?: ?- ?[0-9]+)?", level) for level in levels)
    return levels <= set(YES_NO) or (numeric and not banded)


def _scale(model: ModelRecord) -> Iterator[str]:
    scale = model.credit_scale
    if scale is None:
        return
    yield (
        f"Credit scale: steps of {scale.multiplier}, {exact(scale.pdo)} points to double the odds, "
        f"odds of {exact(scale.base_odds)} to 1 at {exact(scale.base_score)}."
    )
    if model.logistic is not None and model.logistic.slope > 0:
        doubling = scale.multiplier * math.log(2) / model.logistic.slope
        even = scale.origin + scale.multiplier * model.logistic.offset / model.logistic.slope
        anchor = even + doubling * math.log2(scale.base_odds)
        if math.isfinite(anchor):
            yield (
                f"With whole points, the odds of {answer(model, 0)} double every "
                f"{amount(doubling, digits=3)} and are {exact(scale.base_odds)} to 1 at {round(anchor)}."
            )


def _merged_classes(model: ModelRecord) -> list[str]:
    """Which of the file's values each class stands for, where its name does not say."""
    notes = []
    for label, members in enumerate(model.target.members):
        named_in_full = str(model.target.classes[label]) == " or ".join(members)
        if len(set(map(fold, members))) > 1 and model.target.column is not None and not named_in_full:
            shown = [*members[:6], f"{len(members) - 6:,} more"] if len(members) > 7 else members
            notes.append(
                f"{class_name(model, label)} stands for {model.target.column} = {listed(shown, 'or')}."
            )
    return notes
