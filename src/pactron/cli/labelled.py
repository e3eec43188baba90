"""Labelled rows for a finished model, as `evaluate`, `report` and `verify` take them."""

from collections.abc import Sequence
from dataclasses import replace

from pactron.base.errors import DataError
from pactron.cli.output import print_notes
from pactron.core.record import ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.evaluation.gate import cautions_for
from pactron.options.reading import ReadOptions
from pactron.tables.for_model import read_labelled
from pactron.tables.names import NoSuchColumn


def read_sample(
    paths: Sequence[str],
    model: ModelRecord,
    reading: ReadOptions,
    target: str | None,
    groups: str | None,
    counts: str | None,
    sample_weight: str | None = None,
    *,
    strict: bool = False,
) -> Sample:
    """The options are as they were typed: None for the fit's own column, and `none` for no column."""
    fitted = Sampling() if model.fitted_on is None else model.fitted_on.sampling
    try:
        dataset = read_labelled(
            paths,
            model,
            target=target,
            group=_side_column(groups, fitted.group_column),
            counts=_side_column(counts, fitted.count_column),
            weights=_side_column(sample_weight, fitted.weight_column),
            strict=strict,
            reading=reading,
        )
    except NoSuchColumn as error:
        for flag, name in (("--group", fitted.group_column), ("--counts", fitted.count_column)):
            if name == error.column:
                advice = "name another" if strict else f"name another, or give {flag} none"
                raise DataError(f"{error} The fit used it for {flag}; {advice}.") from None
        raise
    print_notes(dataset.notes)
    return dataset if strict else replace(dataset, cautions=cautions_for(model, dataset, dataset.identifiers))


def _side_column(given: str | None, fitted: str | None) -> str | None:
    return fitted if given is None else None if given == "none" else given
