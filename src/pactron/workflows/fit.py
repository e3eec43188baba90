"""A fit from files, in three steps: `check_outputs`, `read` and `learn`.

They are apart so that a front end can show the reader's notes before the search starts.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pactron.base.errors import UsageError
from pactron.base.files import PathLike, check_output
from pactron.base.messages import mention
from pactron.core.cards import columns_of
from pactron.core.sample import Sample
from pactron.options.reading import NO_OPTIONS, ReadOptions
from pactron.options.syntax import OTHER_NUMBERS
from pactron.perceptron.settings import Settings
from pactron.search.cluster import executors_for
from pactron.search.problem import SearchSettings
from pactron.tables.datasets import Dataset
from pactron.tables.for_training import read_training
from pactron.tables.formats.sources import expand
from pactron.tables.names import resolve_columns
from pactron.training.checked_options import CheckedOptions
from pactron.training.near import starting_model
from pactron.training.train import Fit, train


@dataclass(frozen=True)
class TableRequest:
    """How to read a training table. A column is a name, a position from 1, or `last`."""

    target: str
    positive: Sequence[str] = ()
    ignore: Sequence[str] = ()
    groups: str | None = None
    counts: str | None = None
    sample_weight: str | None = None
    reading: ReadOptions = NO_OPTIONS


@dataclass(frozen=True)
class FitRequest:
    """`perceptron` asks for Rosenblatt's algorithm in place of the search. The model keeps `command`."""

    options: CheckedOptions
    search: SearchSettings
    checkpoint: PathLike | None = None
    scheduler: str | None = None
    perceptron: Settings | None = None
    command: tuple[str, ...] = ()


def check_outputs(paths: Sequence[str], output: PathLike | None, checkpoint: PathLike | None) -> None:
    """Refuse a model file or checkpoint that could not be written, or that would replace another file."""
    outputs = [path for path in (output, checkpoint) if path is not None]
    for path in outputs:
        check_output(path, expand(paths))
    if len({Path(path).resolve() for path in outputs}) < len(outputs):
        raise UsageError(
            f"{mention('checkpoint')} and the option {mention('output')} name the same file; give each its "
            "own."
        )


def read(paths: Sequence[str], table: TableRequest, options: CheckedOptions) -> Dataset:
    """The labelled rows, with the number of columns that a certificate must pay for."""
    special = options.special if isinstance(options.special, Mapping) else None
    started = options.near and columns_of(starting_model(options.near).cards)
    named = (
        options.required,
        options.points,
        options.cuts,
        options.levels,
        options.steps,
        options.order,
        special,
        started,
    )
    dataset = read_training(
        paths,
        table.target,
        positive=table.positive,
        ignore=table.ignore,
        group=table.groups,
        counts=table.counts,
        weights=table.sample_weight,
        keep=[name for names in named for name in names or () if name != OTHER_NUMBERS],
        reading=table.reading,
    )
    if not options.prespecified:
        return dataset
    # The user's own choice of columns was made beforehand; the reader's screening was not.
    ignored = resolve_columns(table.ignore, dataset.names)
    aside = {*ignored, *dataset.side_columns, dataset.labels.target.column}
    return dataclasses.replace(dataset, table_columns=len(set(dataset.names) - aside))


def learn(sample: Sample, request: FitRequest) -> Fit:
    fit = _train(sample, request)
    assert fit.model.training is not None
    training = replace(fit.model.training, command=request.command)
    return dataclasses.replace(fit, model=replace(fit.model, training=training))


def _train(sample: Sample, request: FitRequest) -> Fit:
    # These two imports load Numba, which a fit that is refused early can do without.
    if request.perceptron is not None:
        from pactron.training.rosenblatt import train_perceptron

        return train_perceptron(sample, request.options, request.perceptron)
    from pactron.search.checkpoint import Checkpoint

    checkpoint = None if request.checkpoint is None else Checkpoint(request.checkpoint)
    with executors_for(request.scheduler) as make_executor:
        settings = dataclasses.replace(request.search, checkpoint=checkpoint, make_executor=make_executor)
        return train(sample, request.options, settings)
