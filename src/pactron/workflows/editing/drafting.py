"""What a draft of a card is on its training rows: its bins, its model, and its text for `import`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from dataclasses import replace as changed
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Self

from msgspec.structs import replace

from pactron.base.errors import UsageError
from pactron.base.events import ignore, listening
from pactron.base.messages import quoted
from pactron.base.numbers import EXACT, whole_if_possible
from pactron.card_text.editable import editable_text, mark_lines, mark_of
from pactron.card_text.parser import parse_marked
from pactron.core.bins import bins_of
from pactron.core.cards import Card, Term, columns_of
from pactron.core.claims import without_claims
from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.conditions import IsMissing, leaves_on
from pactron.core.drafts import Draft
from pactron.core.hypothesis import Constraints
from pactron.core.printed import binned_terms
from pactron.core.record import ColumnSpec, ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.core.specs import level_order, stored_columns
from pactron.evaluation.risk import ScoreTotals
from pactron.training.losses import LogLossRows, PersonTimeRows, log_loss_rows
from pactron.workflows.editing.amounts import Amounts
from pactron.workflows.editing.bins import Bins, with_named_levels
from pactron.workflows.rows import Rows


@dataclass(frozen=True, eq=False)
class Drafting:
    """`source` is the model that the drafts come from, which has seen the rows of `sample`."""

    source: ModelRecord
    sample: Sample
    _specs: dict[str, ColumnSpec] = field(default_factory=dict)
    _amounts: dict[tuple[str, tuple[Decimal, ...]], Amounts] = field(default_factory=dict)
    _imported: dict[Hashable, ModelRecord] = field(default_factory=dict)

    @classmethod
    def of(cls, source: ModelRecord, rows: Rows) -> Self:
        if len(source.cards) > 1 or source.dense or source.perceptron:
            raise UsageError("Only a card of points for two classes can be edited bin by bin.")
        sample = rows.for_model(source)
        table = Table(dict(sample.table.columns), sample.table.rows)  # A large file's columns are on disk.
        return cls(source, changed(sample, table=table), {spec.name: spec for spec in source.columns})

    @cached_property
    def sampling(self) -> Sampling:
        fitted = self.source.fitted_on
        return self.sample.described(fitted.sampling if fitted else Sampling())

    @cached_property
    def limits(self) -> Constraints:
        return self.source.hypothesis.constraints if self.source.hypothesis else Constraints()

    @cached_property
    def rows(self) -> LogLossRows:
        return log_loss_rows(self.sample, self.sampling, None)

    @cached_property
    def totals(self) -> Callable[[Card], ScoreTotals]:
        """One edit asks for those of the same few cards several times."""
        return lru_cache(4)(self.rows.totals)

    @property
    def loss_rows(self) -> LogLossRows:
        """Those whose log loss a fit makes least."""
        return self.rows.periods if isinstance(self.rows, PersonTimeRows) else self.rows

    @cached_property
    def _mark(self) -> list[str]:
        return mark_lines(mark_of(self.source))

    def spec(self, draft: Draft, name: str) -> ColumnSpec:
        if name not in self._specs:
            self._specs[name] = self._new_spec(name)
        spec = self._specs[name]
        title, unit = draft.names.get(name, (spec.title, spec.unit))
        return replace(spec, title=title, unit=unit, cuts=() if name in draft.rebinned else spec.cuts)

    def _new_spec(self, name: str) -> ColumnSpec:
        features = (
            {each.name: each for each in self.source.fitted_on.features} if self.source.fitted_on else {}
        )
        if name not in features or name not in self.sample.table.columns:
            raise UsageError(f"The card's fit had no column {quoted(name)} to choose.")
        reading_it = ModelRecord(self.source.target, (Card((Term(name, "missing"),), 0),), (), (name,))
        (spec,) = stored_columns(reading_it, self.sample.table, self.sample.counts)
        return replace(spec, title=features[name].title, unit=features[name].unit)

    def order(self, name: str) -> tuple[str, ...]:
        column = self.sample.table[name]
        own = column.order if isinstance(column, TextColumn) else ()
        return level_order(self.source, name) or self.limits.order.get(name, own)

    def amounts(self, name: str, bins: Bins) -> Amounts:
        column = self.sample.table[name]
        assert isinstance(column, NumberColumn)
        codes = [each.low for each in bins if each.kind == "code" and each.low is not None]
        if (key := (name, tuple(codes))) not in self._amounts:
            self._amounts[key] = Amounts.of(column, codes)
        return self._amounts[key]

    def all_bins(self, draft: Draft, name: str) -> Bins:
        """Every cell is in one, also a cell that gets no answer."""
        if name not in (terms := binned_terms(draft.card)):
            raise UsageError(f"The card has no bins of {quoted(name)}.")
        spec = self.spec(draft, name)
        return with_named_levels(bins_of(Card(tuple(terms[name]), 0), spec), spec, self.order(name))

    def bins(self, draft: Draft, name: str) -> Bins:
        """Those that a row with an answer can fall in. They are the first of `all_bins`."""
        every, spec = self.all_bins(draft, name), self.spec(draft, name)
        return (
            every if spec.scores_missing or IsMissing(name) in leaves_on([draft.card], name) else every[:-1]
        )

    def as_drafted(self, draft: Draft) -> ModelRecord:
        """For wording and scoring. It claims nothing, and has no risks."""
        scale = self.source.credit_scale
        return replace(
            without_claims(self.source, "cards"),
            cards=(draft.card,),
            columns=tuple(self.spec(draft, name) for name in columns_of([draft.card])),
            credit_scale=scale and replace(scale, origin=draft.origin),
            points_from_zero=bool(binned_terms(draft.card)),
        )

    def text(self, draft: Draft) -> str:
        """What `import` makes the edited model of."""
        return editable_text(self.as_drafted(draft), self._mark)

    def as_imported(self, draft: Draft) -> ModelRecord:
        """Without risks or claims, but with the very terms that `import` gives."""
        key = draft.card.terms, draft.rebinned, *draft.names.items()
        if (model := self._imported.get(key)) is None:  # The threshold has no say in the terms.
            unshifted = replace(draft, card=replace(draft.card, intercept=0))
            with listening(ignore):
                model = parse_marked(self.text(unshifted))[0]
            self._imported.clear()
            self._imported[key] = model
        (card,), scale = model.cards, model.credit_scale
        card = replace(card, intercept=whole_if_possible(EXACT.add(card.intercept, draft.card.intercept)))
        scale = scale and replace(scale, origin=draft.origin)
        return replace(model, cards=(card,), credit_scale=scale, logistic=None, cox=None, zones=())
