"""Whether anything may be called certified. Every producer of a certified figure asks `judge`, and obeys.

`verify` does not ask: it works out again what a stored model claims.
"""

from dataclasses import dataclass, replace
from typing import Literal, assert_never

from pactron.base.errors import UsageError
from pactron.core.cards import columns_of
from pactron.core.columns import Table
from pactron.core.hypothesis import Near
from pactron.core.record import Caution, ModelRecord, Sampling, Withheld
from pactron.core.sample import Sample
from pactron.evaluation.fingerprint import match_training
from pactron.evaluation.overlap import overlap_with_training
from pactron.tables.screening.cautions import find_cautions, screened, warn_of
from pactron.tables.screening.leaks import leaks
from pactron.wording.evaluation import Overlap

OTHER_TABLE = "other_table"

_SEEN = {
    "all": "This is the table that the model was made from.",
    "many": "Many of these rows are in the table that the model was made from.",
}
_GIVE_OTHERS = "Rows that a model has seen flatter it, so give it only others."
_NO_THRESHOLD = (
    "The model was fitted on these rows, or on many of them, so they cannot certify a threshold. Give rows "
    "that it never saw, or fit again with a holdout."
)
_OTHER_TABLE = (
    "This is not the table that the card's model was fitted on, so it gives the card risks and no claim. "
    "The card will not recognise these rows later, so evaluate it only on others."
)


@dataclass(frozen=True)
class Fitting:
    """Bounds for a card or a perceptron that is to be fitted on the rows, or on all but a holdout.

    It is asked before the rows are split. `start` is the card that the search starts from.
    """

    start: Near | None = None


@dataclass(frozen=True)
class Importing:
    """Bounds for a typed or edited card, on rows that its author may have seen."""

    model: ModelRecord


@dataclass(frozen=True)
class Evaluating:
    """Bounds for a finished model on rows that should be new to it: its `measures`, or its `zones`."""

    model: ModelRecord
    figures: Literal["measures", "zones"] = "measures"


@dataclass(frozen=True)
class Comparing:
    """Bounds on the gain over another card, on rows that have passed for the model that is evaluated."""

    rival: ModelRecord


Purpose = Fitting | Importing | Evaluating | Comparing


@dataclass(frozen=True, eq=False)
class Verdict:
    """`rows` are those that any bound must rest on. `not_certified` has the reason, if there may be none.

    `overlap` is with the training rows of a finished model, where the rows should be new to it. The reason
    may be stored, so it names no option: `cause` is the key of its remedy in `wording/withheld.py`.
    """

    rows: Sample
    not_certified: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()
    overlap: Overlap = "unknown"
    cause: str = ""

    @property
    def certifies(self) -> bool:
        return not self.not_certified

    @property
    def reason(self) -> str:
        return " ".join(self.not_certified)

    @property
    def withheld(self) -> Withheld | None:
        return None if self.certifies else Withheld(self.cause, self.reason)

    def withholding(self, cause: str, *reason: str) -> "Verdict":
        """This verdict with one more reason against any bound. The remedy is that of the first."""
        return replace(self, not_certified=(*self.not_certified, *reason), cause=self.cause or cause)


def judge(purpose: Purpose, rows: Sample, sampling: Sampling) -> Verdict:
    """A caution withholds nothing: it is warned of, and shown beside the bound."""
    match purpose:
        case Fitting():
            return Verdict(rows, cautions=screened(rows).cautions or ())
        case Importing(model):
            # A reader of files has seen to the groups and counts, and the card will show its cautions.
            cautions = _checked_units(model, rows, sampling) if rows.cautions is None else rows.cautions
            verdict = Verdict(rows, cautions=cautions)
            if _has_other_table(model, rows):
                return verdict.withholding(OTHER_TABLE, _OTHER_TABLE)
            return verdict
        case Evaluating(model, figures):
            overlap = overlap_with_training(model, rows)
            if overlap not in _SEEN:
                return Verdict(rows, (), _checked_units(model, rows, sampling), overlap)
            reason = (_NO_THRESHOLD,) if figures == "zones" else (_SEEN[overlap], _GIVE_OTHERS)
            return Verdict(rows, reason, overlap=overlap)
        case Comparing(rival):
            overlap = overlap_with_training(rival, rows)
            return Verdict(rows, (_SEEN[overlap],) if overlap in _SEEN else (), overlap=overlap)
        case _:
            assert_never(purpose)


def cautions_for(model: ModelRecord, sample: Sample, aside: Table | None = None) -> tuple[Caution, ...]:
    """Signs of related rows in any column, or else of a leak in a column that the cards read."""
    read = replace(sample, table=sample.table.select(columns_of(model.cards)))
    return find_cautions(sample, aside, with_leaks=False) or tuple(leaks(read))


def _has_other_table(model: ModelRecord, sample: Sample) -> bool:
    """A model remembers one table, and a card must not forget the one that it was fitted on."""
    if model.fitted_on is None or not model.fitted_on.fingerprint:
        return False
    return match_training(model, sample.table, sample.labels, sample.counts) in ("different", "unknown")


def _checked_units(model: ModelRecord, sample: Sample, sampling: Sampling) -> tuple[Caution, ...]:
    """New rows need groups or counts if the fit had them, or their bound would rest on the wrong unit.

    It warns of their cautions, and returns them.
    """
    for option, fitted, given, otherwise in (
        (
            "groups",
            sampling.group_column,
            sample.groups,
            "If they are independent, give groups=range(len(y))",
        ),
        ("counts", sampling.count_column, sample.counts, "If each stands for one, give counts=[1] * len(y)"),
    ):
        if fitted is not None and given is None:
            raise UsageError(
                f"The model was fitted with {option}; give {option} for these rows too. {otherwise}."
            )
    return warn_of(cautions_for(model, sample) if sample.cautions is None else sample.cautions, sample)
