"""What a table gives a report beside its evaluation: its held-out rows, and a description."""

from dataclasses import replace
from functools import partial

import numpy as np

from pactron.base.errors import DataError
from pactron.core.bins import bin_of
from pactron.core.columns import NumberColumn, Table, TextColumn
from pactron.core.description import DescribedColumn
from pactron.core.hypothesis import Constraints
from pactron.core.labels import Labels, Target
from pactron.core.printed import PrintedColumn, printed_card
from pactron.core.record import ColumnSpec, Feature, ModelRecord
from pactron.core.sample import Sample
from pactron.evaluation.censoring import plain_weights
from pactron.evaluation.description import description_of
from pactron.evaluation.fingerprint import as_in_training
from pactron.evaluation.measures import validate_holdout
from pactron.evaluation.repairs import as_repaired
from pactron.evaluation.row_keys import with_keys_of
from pactron.evaluation.splits import Part, split
from pactron.report.study import Characteristic, Described, candidates
from pactron.verification.verify import training_of
from pactron.wording.bins import bin_texts

_ENDINGS = ("no event", "event", "competing event", "censored")


def ready_to_split(model: ModelRecord, sample: Sample) -> Sample:
    """The whole training table, grouped and keyed as in the fit."""
    stated = training_of(model)
    sample = as_repaired(sample, stated.sampling.repairs, model.features)
    sample = replace(sample, table=sample.table.select(model.features), table_columns=stated.table_columns)
    as_fitted = replace(sample, table=as_in_training(model, sample.table))
    return replace(sample, keys=with_keys_of(stated.sampling.draw, as_fitted).keys)


def held_out_part(model: ModelRecord, sample: Sample) -> Part:
    """Of the whole training table. The rows that the draw gives must have the model's own figures."""
    sampling, stated = training_of(model).sampling, model.validation
    numbers = TextColumn("row", np.arange(sample.table.rows, dtype=np.int32), ())
    held = split(replace(ready_to_split(model, sample), aside=Table.of([numbers])), sampling)[1]
    assert held is not None and held.aside is not None and stated is not None
    found = validate_holdout(model, held, sampling, certified=False)
    assert found is not None
    if (found.rows, found.positives) != (stated.rows, stated.positives) or not np.isclose(
        found.auc or 0, stated.auc or 0
    ):
        raise DataError(
            "The held-out rows cannot be drawn again: the table is not read as it was in the fit."
        )
    drawn = held.aside["row"]
    assert isinstance(drawn, TextColumn)
    return Part(drawn.codes.astype(np.int64), held.counts)


def described(model: ModelRecord, sample: Sample) -> Described | None:
    """Of the card's columns, and then the fit's other candidates. None where the rows have one class."""
    if not all(sample.class_sizes()):
        return None
    named: list[ColumnSpec | Feature] = [
        *model.columns,
        *(model.fitted_on.features if model.fitted_on else ()),
    ]
    names = dict.fromkeys([*(spec.name for spec in model.columns), *candidates(model)])
    sample = replace(sample, table=sample.table.select(name for name in names if name in sample.table.names))
    describe = partial(
        description_of,
        limits=model.hypothesis.constraints if model.hypothesis else None,
        titles={each.name: each.title for each in named if each.title},
        units={each.name: each.unit for each in named if each.unit},
    )
    weighted, printed = _weighted_for_censoring(sample), printed_card(model)
    columns = describe(weighted)
    return Described(
        columns,
        columns if sample.labels.follow_up is None else describe(_by_ending(sample)),
        tuple(_characteristic(model, column, weighted) for column in (printed.columns if printed else ())),
    )


def _weighted_for_censoring(sample: Sample) -> Sample:
    if (follow_up := sample.labels.follow_up) is None or not follow_up.censored.any():
        return sample
    return replace(sample, weights=plain_weights(follow_up, sample.labels.codes == 1, sample.counts))


def _by_ending(sample: Sample) -> Sample:
    follow_up = sample.labels.follow_up
    assert follow_up is not None
    endings = np.select([follow_up.censored, follow_up.competing], [3, 2], sample.labels.codes)
    seen, codes = np.unique(endings, return_inverse=True)
    target = Target(tuple(_ENDINGS[ending] for ending in seen), "end")
    return replace(sample, labels=Labels(target, codes.astype(np.int32)))


def _characteristic(model: ModelRecord, column: PrintedColumn, sample: Sample) -> Characteristic:
    """The rows are described by the number of their line on the card, with a cut after each."""
    name, lines = column.spec.name, list(bin_texts(model, column))
    line_of = {each: place for place, (_, bins) in enumerate(lines) for each in bins}
    places = np.array([line_of.get(each, np.nan) for each in column.bins], np.float64)
    numbers = NumberColumn(name, places[bin_of(column.bins, sample.table[name])])
    limits = Constraints(cuts={name: tuple(map(str, range(len(lines))))}, bins=(name,))
    found: DescribedColumn = description_of(replace(sample, table=Table.of([numbers])), limits).columns[0]
    by_line = {each.up_to: each for each in found.bins}
    return Characteristic(
        column.spec.title or name,
        found.information_value,
        tuple((text, by_line.get(str(place))) for place, (text, _) in enumerate(lines)),
    )
