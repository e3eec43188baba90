"""What each column that `predict` adds to a row means."""

from collections.abc import Iterator

from pactron.base.messages import listed
from pactron.base.numbers import plain
from pactron.core.answers import Outputs
from pactron.core.printed import shown_scale, total_scale
from pactron.core.record import ModelRecord
from pactron.documents.blocks import Section
from pactron.wording.cards import answer, decision, event


def added_columns(model: ModelRecord, outputs: Outputs) -> Section:
    """The figure that the printed card gives comes first."""
    return Section("The added columns", (), ("Column", "Meaning"), tuple(_meanings(model, outputs)), named=2)


def _meanings(model: ModelRecord, outputs: Outputs) -> Iterator[tuple[str, str]]:
    scores = ", ".join(outputs.scores)
    if outputs.total is None:
        yield scores, "The score of each card."
    elif outputs.credit_score is not None:
        yield outputs.credit_score, "The credit score, as the printed card adds it up. Higher is safer."
        yield outputs.total, f"The same number as {outputs.credit_score}."
        yield scores, _from_total(model, outputs.total)
    elif shown_scale(model).noun == "total":
        yield outputs.total, "The sum of the row's points on the printed card."
        yield scores, _from_total(model, outputs.total)
    else:
        yield scores, "The card's start plus the row's points."
        yield outputs.total, "The row's points without the start."
    yield outputs.prediction, decision(model)
    if outputs.risk is not None:
        yield outputs.risk, f"The estimated chance of {event(model)}, from 0 to 1. It is not certified."
    if outputs.zone is not None:
        yield outputs.zone, f"The row's zone: {listed((zone.name for zone in model.zones), 'or')}."
    if outputs.reasons:
        yield (
            " to ".join(dict.fromkeys((outputs.reasons[0], outputs.reasons[-1]))),
            f"The columns whose values count most towards {answer(model, model.cards[0].label)}, each "
            "against its safest bin, and the strongest first. A column in its safest bin is no reason, so "
            "some may be empty.",
        )
    if outputs.flag is not None:
        yield outputs.flag, "Marks a row with a value that the card does not know."


def _from_total(model: ModelRecord, total: str) -> str:
    scale = total_scale(model)
    origin = plain(scale.origin)
    how = f"{origin} less {total}" if scale.factor < 0 else f"{total} less {origin}"
    how += f", divided by {abs(scale.factor)}" * (abs(scale.factor) != 1)
    return (
        f"For programs: the score on a scale whose threshold is 0, which is {how}. Above 0, it predicts "
        f"{answer(model, model.cards[0].label)}."
    )
