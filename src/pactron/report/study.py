"""All that a report is made from: a model, and what each table shows of it."""

from dataclasses import dataclass, replace
from functools import cached_property

from pactron.base.errors import UsageError
from pactron.base.messages import counted
from pactron.core.claims import in_force
from pactron.core.description import DescribedBin, DescriptionRecord
from pactron.core.record import ModelRecord, Sampling
from pactron.core.validation import Comparison, Subgroup, ThresholdRates, Validation
from pactron.documents.blocks import BinText
from pactron.evaluation.evaluate import Evaluation
from pactron.evaluation.monitoring import Drift
from pactron.wording.model import ModelBlocks, model_blocks
from pactron.wording.numbers import exact
from pactron.wording.withheld import why_not_certified


@dataclass(frozen=True)
class Validated:
    """The measures of a card for two classes on rows of one `kind`: `held-out` or `new`, say."""

    found: Validation
    kind: str
    confidence: float
    not_certified: str | None
    subgroups: tuple[Subgroup, ...] = ()
    comparison: Comparison | None = None
    other_horizon: str = ""  # Such as ` by time 365`, where that is not the model's own.

    @property
    def label(self) -> str:
        return counted(self.found.rows, f"{self.kind} row") + self.other_horizon

    @property
    def in_use(self) -> ThresholdRates | None:
        """No threshold is that of a card which gives all of these rows one answer."""
        varies = all(test.wins + test.losses for test in self.found.against_constants)
        return next((row for row in reversed(self.found.thresholds) if row.above <= 0 and varies), None)

    def with_breakdowns_of(self, other: "Validated") -> "Validated":
        """`other` is of the same rows."""
        return replace(self, subgroups=other.subgroups, comparison=other.comparison)


Source = ModelRecord | Evaluation | Validated


def validated(source: Source) -> Validated | None:
    """Of a model, these are its held-out rows."""
    if isinstance(source, Validated):
        return source
    if isinstance(source, Evaluation):
        if (found := source.validation) is None:
            return None
        kind = "new" if source.overlap in ("none_found", "unknown") else "reused"
        return Validated(
            found, kind, source.confidence, source.not_certified, source.subgroups, source.comparison
        )
    model = in_force(source)
    if model.validation is None or model.training is None:
        return None
    return Validated(
        model.validation, "held-out", model.training.sampling.confidence, why_not_certified(model)
    )


def required(source: Source, what: str) -> Validated:
    if (rows := validated(source)) is None:
        raise UsageError(f"This model has no {what}: plot what evaluate returns for a model of two classes.")
    return rows


@dataclass(frozen=True)
class Characteristic:
    """A column of a card in bins. Each of its lines has what a table shows of it, if it has rows."""

    title: str
    information_value: float | None
    lines: tuple[tuple[BinText, DescribedBin | None], ...]


@dataclass(frozen=True)
class Described:
    """A table's `columns` against the outcome, in bins of their own and in those of the card.

    Those allow for any censoring by weights, while `by_ending` sets the censored rows apart, for a Table 1.
    """

    columns: DescriptionRecord
    by_ending: DescriptionRecord
    characteristics: tuple[Characteristic, ...]


@dataclass(frozen=True)
class Study:
    """`model` has only the claims in force. `evaluation`, `later` and `drift` are of new rows.

    `development` and `apparent` are of the whole training table, with any rows that were held out.
    `description` is the author's, of the data. `every_threshold` is for a medium with room for them all.
    """

    model: ModelRecord
    held_out: Validated | None = None
    evaluation: Evaluation | None = None
    development: Described | None = None
    later: Described | None = None
    drift: Drift | None = None
    apparent: Validated | None = None
    has_training_table: bool = False
    description: tuple[str, ...] = ()
    every_threshold: bool = True

    @cached_property
    def blocks(self) -> ModelBlocks:
        return model_blocks(self.model)

    @cached_property
    def validations(self) -> list[Validated]:
        new = validated(self.evaluation) if self.evaluation else None
        own, summary = self.model.target.horizon, new.found.follow_up if new else None
        if new and summary and not (own and own.length == summary.horizon):
            new = replace(new, other_horizon=f" by time {exact(summary.horizon)}")
        return [rows for rows in (self.held_out, new) if rows]

    @property
    def main(self) -> Validated | None:
        """New rows say more of a card's use than held-out ones."""
        return self.validations[-1] if self.validations else None

    @property
    def sampling(self) -> Sampling:
        return self.model.training.sampling if self.model.training else Sampling()

    @property
    def lacks_sizes(self) -> bool:
        """Whether the training table would let a search add the best card of each size."""
        model = self.model
        searched = model.hypothesis is not None and model.hypothesis.max_terms != 0
        return searched and bool(model.proofs) and model.training is not None and not model.size_path


def candidates(model: ModelRecord) -> list[str]:
    """The columns of the fit, but for those that the reader or the user kept off the card."""
    forbidden = model.hypothesis.constraints.forbidden if model.hypothesis else ()
    return [name for name in model.features if name not in forbidden]
