"""The card in words. Applied by hand, they give the score and the class that `predict` gives."""

from collections.abc import Iterator
from decimal import Decimal

from pactron.base.messages import counted
from pactron.base.numbers import plain
from pactron.core.cards import Card
from pactron.core.record import ModelRecord
from pactron.documents.blocks import CardLine, CardText, Tallies, Tally
from pactron.wording.bins import bin_lines, reads_as_bins
from pactron.wording.classes import answer, class_name, outcome
from pactron.wording.numbers import percent, signed
from pactron.wording.terms import Wording


def headline(model: ModelRecord) -> str:
    """What the model is and what it predicts."""
    if len(model.cards) > 1:
        classes = f"{len(model.target.classes)} classes"
        of = f" of {model.target.column}" if model.target.column else ""
        return f"{'Perceptron' if model.perceptron else 'Cards'} for {classes}{of}"
    kinds = {"Perceptron": model.perceptron, "Scorecard": model.credit_scale, "Risk score": model.logistic}
    kind = next((kind for kind, mark in kinds.items() if mark), "Card")
    return f"{kind} for {outcome(model, model.cards[0].label)}"


def shown_score(model: ModelRecord, score: int | Decimal) -> int | Decimal:
    """A score as the printed card gives it: on the credit scale, if the model has one."""
    return model.credit_scale.score(score) if model.credit_scale else score


def shown_points(model: ModelRecord, points: int | Decimal) -> str:
    return signed(model.credit_scale.points(points) if model.credit_scale else points)


def is_binned(model: ModelRecord) -> bool:
    """Whether the model's cards are printed as bins."""
    sized = model.hypothesis is not None and model.hypothesis.constraints.max_columns is not None
    return sized or model.credit_scale is not None


def card_texts(
    model: ModelRecord, cards: tuple[Card, ...] | None = None, *, importable: bool = False
) -> tuple[CardText, ...]:
    """The model's cards in the order in which they are applied, or else `cards`, term by term."""
    binned = cards is None and is_binned(model)
    cards = model.cards if cards is None else cards
    return tuple(
        CardText(
            title=f"Card {number}: {class_name(model, card.label)}" if len(cards) > 1 else "",
            label=answer(model, card.label),
            start=signed(shown_score(model, card.intercept)),
            lines=tuple(_lines(model, card, Wording(model, importable=importable), binned)),
        )
        for number, card in enumerate(cards, 1)
    )


def _lines(model: ModelRecord, card: Card, wording: Wording, binned: bool) -> Iterator[CardLine]:
    specs = {spec.name: spec for spec in model.columns}
    done = set()
    for term in card.terms:
        if term.column in done:
            continue
        if not (binned and reads_as_bins(card, specs[term.column])):
            yield CardLine(shown_points(model, term.points), wording.words(term), term.is_condition)
        else:
            done.add(term.column)
            bins = list(bin_lines(model, card, specs[term.column], wording))
            total = sum(rows or 0 for _, _, rows in bins)
            for each, words, rows in bins:
                count = (
                    "" if rows is None or not total else f"{counted(rows, 'row')} ({percent(rows / total)})"
                )
                yield CardLine(shown_points(model, each.points), words, each.is_condition, term.column, count)


def _whole_scores(card: Card) -> bool:
    return isinstance(card.intercept, int) and all(
        isinstance(term.points, int) and term.has_whole_values for term in card.terms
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
    if model.credit_scale is not None:
        enough = f"below {model.credit_scale.origin}"
    elif not card.terms:
        return f"The card has no terms, so it always predicts {name if card.intercept > 0 else other}."
    return f"A score {enough} predicts {name}; any other score predicts {other}."


def tallies(model: ModelRecord) -> Tallies | None:
    """The form that clinicians know, if every card has terms and they are all conditions.

    A risk score and a card in bins have none: each is read on one scale only.
    """
    if model.rule != "first" or model.logistic is not None or is_binned(model):
        return None
    if not all(
        card.terms and _whole_scores(card) and all(term.is_condition for term in card.terms)
        for card in model.cards
    ):
        return None
    wording = Wording(model)
    forms = tuple(
        _tally(card, text, wording) for card, text in zip(model.cards, card_texts(model), strict=True)
    )
    note = "The first card to reach its total gives the class." if len(forms) > 1 else ""
    return Tallies("The same without negative points", forms, note)


def _tally(card: Card, text: CardText, wording: Wording) -> Tally:
    lines = tuple(
        CardLine(
            plain(abs(int(term.points))), wording.negation(term) if term.points < 0 else wording.words(term)
        )
        for term in card.terms
    )
    threshold = 1 - int(card.intercept + sum(min(term.points, 0) for term in card.terms))
    return Tally(
        text.title, text.label, lines, threshold, f"A total of {threshold} or more predicts {text.label}."
    )
