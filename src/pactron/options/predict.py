"""The options of `predict`."""

from dataclasses import dataclass

from pactron.options.columns import LENGTH
from pactron.options.declaration import option


@dataclass(kw_only=True)
class PredictOptions:
    risk: bool = option(False, None, "Add the column risk: the estimated chance of the positive class.")
    horizon: float | None = option(None, LENGTH, "Add the risk by this time, up to the model's own horizon.")
    reasons: int | None = option(
        None, "N", "Add the N columns on which each row lost most points against the best value."
    )
    mark_unfamiliar: bool = option(
        False,
        None,
        "Score a row that has a cell for which the card has no rule, and mark it in the column unfamiliar. "
        "Without this, such a row gets no answer.",
    )
    prefix: str = option("", "TEXT", "Start the names of the added columns with this.")
    escape: bool = option(True, None, "Put ' before text that a spreadsheet would run as a formula.")
    excel: bool = option(False, None, "Write CSV for Excel, which then shows accents and columns rightly.")
