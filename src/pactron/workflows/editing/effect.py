"""What a draft does on its training rows, quickly enough to follow each edit. Nothing here is certified."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from msgspec.structs import replace

from pactron.core.bins import Bin, bin_of
from pactron.core.columns import NumberColumn
from pactron.core.description import DescribedBin
from pactron.core.drafts import Draft
from pactron.core.objectives import objective_of
from pactron.core.printed import PrintedColumn, binned_terms, is_binned
from pactron.core.record import ModelRecord, curve_fields
from pactron.core.scales import printed_scale
from pactron.core.scoring import card_scores
from pactron.evaluation.description import described_places
from pactron.evaluation.measures import MainMeasures, main_measures
from pactron.evaluation.risk import score_counts
from pactron.evaluation.scored_rows import rows_by_score
from pactron.training.findings import with_risks
from pactron.wording.bins import bin_words
from pactron.wording.terms import Wording, term_text
from pactron.workflows.editing.bins import cut_text
from pactron.workflows.editing.drafting import Drafting
from pactron.workflows.own_cards import kept_on_scale


@dataclass(frozen=True)
class Effect:
    """`model` has the card that `import` would give, and its risks."""

    model: ModelRecord
    measures: MainMeasures


@dataclass(frozen=True)
class BinView:
    """`cut` ends a range that has another above it, and so many of the column's amounts lie `up_to` it."""

    kind: str
    words: str
    points: int | Decimal  # As they are printed.
    seen: DescribedBin | None
    can_split: bool
    cut: str | None = None
    up_to: float = 1.0


@dataclass(frozen=True)
class ColumnView:
    """`stops` are round cuts, each with the share of the amounts up to it."""

    name: str
    title: str
    bins: list[BinView]
    is_ordered: bool
    stops: list[tuple[str, float]]


def effect_of(on: Drafting, draft: Draft) -> Effect:
    sample, is_source = on.sample, draft.reads_as(on.source.cards[0])
    model = on.source
    if not is_source:
        model = on.as_imported(draft)
        if objective_of(on.sampling).fits_risks or sample.labels.follow_up is not None:
            card, source = model.cards[0], on.source
            kept = model.credit_scale and kept_on_scale(
                model, on.totals(card), source.cards[0], source.logistic
            )
            model = replace(model, **curve_fields(kept or on.rows.best_curve(card)))
        counted = score_counts(card_scores(model.cards[0], sample.table), sample.labels.codes == 1)
        model = replace(model, score_counts=counted)
        model = model if model.curve else with_risks(model, sample, on.sampling)
    return Effect(model, main_measures(model, rows_by_score(model, sample, on.sampling)))


def titles_on(on: Drafting, draft: Draft) -> dict[str, str]:
    """The columns that have bins, by name, in the order of the card."""
    return {name: on.spec(draft, name).title or name for name in binned_terms(draft.card)}


def other_lines(on: Drafting, draft: Draft) -> list[tuple[int, str, int | Decimal]]:
    """The place, words and printed points of each term that joins columns or multiplies one."""
    model = on.as_drafted(draft)
    scale, terms = printed_scale(model.credit_scale, None), enumerate(draft.card.terms)
    return [
        (at, term_text(term, model), scale.points(term.points)) for at, term in terms if not is_binned(term)
    ]


def view_of(on: Drafting, draft: Draft, name: str) -> ColumnView:
    model, spec, column = on.as_drafted(draft), on.spec(draft, name), on.sample.table[name]
    bins, every = on.bins(draft, name), on.all_bins(draft, name)
    scale, printed = printed_scale(model.credit_scale, None), PrintedColumn(spec, every, bins, 0)
    least, wording = min(scale.points(each.points) for each in bins), Wording(model)
    seen = described_places(on.sample, bin_of(every, column).astype(np.float64), len(every))[1]
    amounts = on.amounts(name, bins) if isinstance(column, NumberColumn) else None

    def view(each: Bin, described: DescribedBin | None) -> BinView:
        known = (
            each.kind,
            "".join(bin_words(model, each, printed, wording)),
            scale.points(each.points) - least,
        )
        if amounts is None or each.kind != "range":
            return BinView(*known, described, len(each.levels) > 1)
        end = () if each.high is None else (cut_text(each.high, spec), amounts.share_up_to(each.high))
        return BinView(*known, described, amounts.middle(each) is not None, *end)

    stops = [(cut_text(cut, spec), amounts.share_up_to(cut)) for cut in amounts.stops] if amounts else []
    views = list(map(view, bins, seen))
    return ColumnView(name, spec.title or name, views, amounts is not None or bool(on.order(name)), stops)
