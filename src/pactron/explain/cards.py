"""The card in words. Applied by hand, they give the score and the class that `predict` gives."""

import json
from dataclasses import dataclass

from pactron.core.cards import Card, Term
from pactron.core.columns import YES_NO, fold
from pactron.core.decimals import plain
from pactron.core.record import ModelRecord
from pactron.core.wording import listed
from pactron.explain.numbers import signed

_OPPOSITE = {">": "<=", "<=": ">"}


@dataclass(frozen=True)
class CardLine:
    """`+2` and `age > 60`."""

    points: str
    text: str
    term: Term

    @property
    def phrase(self) -> str:
        """What follows the points in a sentence."""
        return f"if {self.text}" if self.term.is_condition else f"for {self.text}"


@dataclass(frozen=True)
class CardText:
    """One card. The score is `start` plus the points of the lines; it speaks for the class `label`."""

    title: str
    label: str
    start: str
    lines: tuple[CardLine, ...]


@dataclass(frozen=True)
class Tally:
    """A card with no negative points and no start: it answers its class from a total of `threshold`.

    The total is the card's score plus `threshold` − 1, on every row.
    """

    lines: tuple[CardLine, ...]
    threshold: int
    highest: int


def visible(text: str) -> str:
    """`text`, in quotes where its ends could not be seen otherwise."""
    return text if text and text == text.strip() else json.dumps(text, ensure_ascii=False)


def term_text(term: Term) -> str:
    return f"{term.column} = {visible(str(term.value))}" if term.op == "=" else term.text


def class_name(model: ModelRecord, label: int) -> str:
    """The class as `predict` writes it."""
    return visible(str(model.target.classes[label]))


def outcome(model: ModelRecord, label: int) -> str:
    """The class with its column: `diagnosis = malignant`."""
    name = class_name(model, label)
    if model.target.column is not None:
        return f"{model.target.column} = {name}"
    return f"class {name}"


def answer(model: ModelRecord, label: int) -> str:
    """The class in a sentence: its name, with the column if the name alone means nothing."""
    name = class_name(model, label)
    worded = any(char.isalpha() for char in name.replace(" or ", ""))
    telling = worded and fold(name) not in ("yes", "no", "true", "false", "y", "n")
    return name if telling else outcome(model, label)


def headline(model: ModelRecord) -> str:
    """What the model is and what it predicts."""
    kind = "Perceptron" if model.perceptron else "Card" if len(model.cards) == 1 else "Cards"
    if len(model.cards) == 1:
        return f"{kind} for {outcome(model, model.cards[0].label)}"
    classes = f"{len(model.target.classes)} classes"
    return f"{kind} for {classes}" + (f" of {model.target.column}" if model.target.column else "")


def card_texts(model: ModelRecord, cards: tuple[Card, ...] | None = None) -> tuple[CardText, ...]:
    """The cards, in the order in which they are applied: the model's own, or those of a variant."""
    cards = model.cards if cards is None else cards
    return tuple(
        CardText(
            title=f"Card {number}: {class_name(model, card.label)}" if len(cards) > 1 else "",
            label=answer(model, card.label),
            start=signed(card.intercept),
            lines=tuple(CardLine(signed(term.points), term_text(term), term) for term in card.terms),
        )
        for number, card in enumerate(cards, 1)
    )


def _whole_scores(card: Card) -> bool:
    return isinstance(card.intercept, int) and all(
        isinstance(term.points, int) and term.op != "times" for term in card.terms
    )


def decision(model: ModelRecord) -> str:
    """How scores become a class."""
    if model.rule == "highest":
        return "The card with the highest score gives the class; on a tie, the earliest."
    other = answer(model, model.default_label)
    enough = "of 1 or more" if all(map(_whole_scores, model.cards)) else "above 0"
    if len(model.cards) > 1:
        return f"The first card with a score {enough} gives the class. If there is none: {other}."
    card = model.cards[0]
    name = answer(model, card.label)
    if not card.terms:
        return f"The card has no terms, so it always predicts {name if card.intercept > 0 else other}."
    return f"A score {enough} predicts {name}; any other score predicts {other}."


def scoring_notes(model: ModelRecord) -> tuple[str, ...]:
    """What else a person must know to get the score that `predict` gets."""
    terms = [term for card in model.cards for term in card.terms]
    if not terms:
        return ()
    ops = {term.op for term in terms}
    kinds = {spec.name: spec.kind for spec in model.columns}
    multiplied = {kinds.get(term.column) for term in terms if not term.is_condition}
    notes = []
    if "times" in ops:
        notes.append('"Per unit": multiply the points by the value.')
    if "per" in ops:
        notes.append(
            '"Per full": divide the value by the step, round down (so -0.3 becomes -1), '
            "and multiply by the points."
        )
    if "date" in multiplied:
        notes.append("There, a date is its number of days since 1970-01-01.")
    if "datetime" in multiplied:
        notes.append("There, a date with a time is its number of seconds since 1970-01-01 00:00:00.")
    if any(kinds.get(term.column) in ("date", "datetime") and term.op in _OPPOSITE for term in terms):
        notes.append('For dates, ">" means "later than".')
    if any(kinds.get(term.column) == "datetime" and term.op != "missing" for term in terms):
        notes.append("If the table's times have a time zone, use UTC.")
    notes.extend(
        f"{spec.name} is in {unit}, without the sign."
        for spec in model.columns
        if (unit := spec.spelling.unit)
    )
    exception = ', except on a line that says "is missing"' if "missing" in ops else ""
    notes.append(f"A missing value earns no points{exception}.")
    return (*notes, *_merged_classes(model))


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


def _negation(model: ModelRecord, term: Term) -> str:
    """True exactly where `term` is false. That takes in missing cells, even if training had none."""
    if term.op == "missing":
        return f"{term.column} is not missing"
    if term.op in _OPPOSITE:
        return f"{term.column} {_OPPOSITE[term.op]} {term.value}, or missing"
    if term.value in YES_NO and any(
        spec.name == term.column and spec.kind == "yesno" for spec in model.columns
    ):
        return f"{term.column} = {YES_NO[term.value == 'no']}, or missing"
    return f"{term.column} is not {visible(str(term.value))}, or missing"


def tally(model: ModelRecord, card: Card) -> Tally | None:
    """The form that clinicians know. None for a card with no terms, or with one that is no condition."""
    if not card.terms or not _whole_scores(card) or not all(term.is_condition for term in card.terms):
        return None
    lines = tuple(
        CardLine(
            plain(abs(int(term.points))), _negation(model, term) if term.points < 0 else term_text(term), term
        )
        for term in card.terms
    )
    least_score = int(card.intercept + sum(min(term.points, 0) for term in card.terms))
    return Tally(lines, 1 - least_score, sum(abs(int(term.points)) for term in card.terms))


def tallies(model: ModelRecord) -> tuple[Tally, ...]:
    """A tally for each card, or none at all if the model cannot be applied by tallies alone."""
    forms = tuple(form for card in model.cards if (form := tally(model, card)))
    return forms if model.rule == "first" and len(forms) == len(model.cards) else ()
