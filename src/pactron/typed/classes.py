"""What a typed card predicts: the column of labels and its two classes."""

import re

from msgspec.structs import replace

from pactron.core.columns import fold
from pactron.core.labels import Label, Target
from pactron.core.record import ModelRecord
from pactron.core.wording import printable, quoted
from pactron.explain.classes import answer, outcome
from pactron.typed.mark import Mark
from pactron.typed.source import Line
from pactron.typed.statements import Statements

_OPPOSITES = {"1": "0", "yes": "no", "true": "false", "positive": "negative"}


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
        return Target(
            (f"not {positive}", positive), column, (("no", "false", "0"), (positive, "yes", "true", "1"))
        )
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


def _labels(*names: str) -> tuple[Label, ...]:
    numbers = [int(name) for name in names if re.fullmatch("0|-?[1-9][0-9]{0,17}", name)]
    return tuple(numbers) if len(numbers) == len(names) else names


def _heading(said: Statements) -> tuple[str | None, str | None]:
    """The column and the positive class of `Card for outcome = ill`, `… class 1` or `… outcome`."""
    line = said.heading
    if line is None:
        return None, None
    words = re.split(r"(?i)\sfor\s", line.raw if said.printed else line.restored(line.text), maxsplit=1)[
        -1
    ].strip()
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
