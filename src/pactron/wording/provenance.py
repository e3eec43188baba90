"""What is said of a card beside its proof: that it was typed, or how it differs from the one it came from."""

from collections.abc import Iterator
from typing import assert_never

from pactron.base.messages import counted
from pactron.core.cards import Card
from pactron.core.changes import Added, Change, Dropped, Moved, Rescored, changes_between
from pactron.core.optimum import Optimum
from pactron.core.record import ModelRecord
from pactron.wording.cards import shown_points
from pactron.wording.numbers import amount
from pactron.wording.terms import term_text

_CLOSE = 1e-6  # A smaller share of a log loss is within the precision of the fit.


def change_sentences(model: ModelRecord, start: Card) -> Iterator[str]:
    """The changes that turn `start` into the model's card, one to a sentence."""
    changes = changes_between(start, model.cards[0])
    for number, change in enumerate(changes, 1):
        yield f"Change {number}: {_change(model, change)}."
    if not changes:
        yield "It has the same terms and points as the card that it started from."


def _change(model: ModelRecord, change: Change) -> str:
    term, points = term_text(change.term, model), shown_points(model, change.term.points)
    match change:
        case Added():
            return f"add {points} {'if' if change.term.is_condition else 'for'} {term}"
        case Dropped():
            return f"drop {term}"
        case Moved():
            return f"move {term} to {term_text(change.to, model)}"
        case Rescored():
            return f"give {term} {shown_points(model, change.points)} in place of {points}"
        case _:
            assert_never(change)


def distance_sentences(optimum: Optimum) -> Iterator[str]:
    """How far an edited card is from the proven best one."""
    if optimum.edited is None:
        return
    gap, best = optimum.edited - optimum.best, amount(optimum.best)
    rows = "" if optimum.holdout is None else ", on the rows that its fit did not hold out"
    noun = "log loss" if optimum.objective == "log_loss" else "cost"
    if abs(gap) <= _CLOSE * max(1, optimum.best) * (optimum.objective == "log_loss"):
        yield f"It does as well as the best card of this kind{rows}."
        return
    if optimum.objective == "errors":
        more = counted(int(abs(gap)), "more error" if gap > 0 else "fewer error")
        yield f"It makes {more} than the best card of this kind, which makes {best}{rows}."
    else:
        higher = f"{amount(abs(gap), digits=3)} {'higher' if gap > 0 else 'lower'}"
        yield f"Its {noun} is {higher} than the {best} of the best card of this kind{rows}."
    if gap < 0:
        yield "So the edit took it outside the kind of card, or the constraints, that were searched."
