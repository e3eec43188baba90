"""Files read as a fitted model expects them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from pactron.core.columns import Column, LazyColumns, Table
from pactron.core.errors import DataError, UsageError
from pactron.core.record import ModelRecord
from pactron.core.wording import quoted_list
from pactron.tables import limits
from pactron.tables.binding import Binding
from pactron.tables.datasets import ColumnRoles, Dataset, assemble, label_column, set_aside, wanted_columns
from pactron.tables.formats.files import open_sources
from pactron.tables.formats.sources import Paths
from pactron.tables.memory.matching import conform, warn_of_unfamiliar
from pactron.tables.memory.targets import assign_classes
from pactron.tables.names import find_name
from pactron.tables.options import NO_OPTIONS, ReadOptions
from pactron.tables.parsing.inference import Wanted
from pactron.tables.reader import Typed, read_columns
from pactron.tables.words import names_an_identifier


def read_labelled(
    paths: Paths,
    model: ModelRecord,
    *,
    target: str | None = None,
    group: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    strict: bool = False,
    reading: ReadOptions = NO_OPTIONS,
) -> Dataset:
    """Read files in the model's kinds and classes, with all of its features and the weights.

    Unless `strict`, it does without the weights, and then without the columns that no card reads, if the
    table lacks them or has faults in them.
    """
    sources = open_sources(paths)

    def read(columns: Sequence[str], weights: str | None) -> Dataset:
        binding = Binding.open(sources, model, reading, columns)
        return _labelled(binding, target, group, counts, weights, warn=not strict)

    if strict:
        return read(model.features, weights)
    for tried in dict.fromkeys([weights, None]):
        with suppress(DataError, UsageError):
            return read(model.features, tried)
    return read([spec.name for spec in model.columns], None)


def _labelled(
    binding: Binding,
    target: str | None,
    group: str | None,
    counts: str | None,
    weights: str | None,
    warn: bool,
) -> Dataset:
    model, files = binding.model, binding.files
    if target is None:
        if model.target.column is None:
            raise UsageError(
                "The model does not say which column holds the label; name it with the option target."
            )
        target = find_name(model.target.column, files.names)
        if target is None or binding.lacks_label:
            raise DataError(
                f"There is no label column {model.target.column!r} in {files.name}; "
                "name it with the option target."
            )
    sides = ColumnRoles.find(files.names, target, group, counts, weights)
    if clash := set(sides.wanted) & set(binding.names.values()):
        raise UsageError(
            f"The model reads {quoted_list(sorted(clash))}, which cannot also describe the rows."
        )
    wanted = wanted_columns(files, sorted(set(files.names) - set(binding.names.values()))) | binding.wanted
    named = [name for name in files.names if names_an_identifier(name) and name not in wanted | sides.wanted]
    typed = read_columns(files, wanted | sides.wanted | dict.fromkeys(named, Wanted("text")))
    codes = assign_classes(label_column(typed, sides.target), model.target, files.gaps, files.place)
    table = _for_model(binding, typed, warn)
    dataset = assemble(files, typed, table, sides, model.target, codes, [], {})
    return replace(dataset, identifiers=set_aside(typed, named).take(codes >= 0))


def read_unlabelled(
    paths: Paths,
    model: ModelRecord,
    *,
    reading: ReadOptions = NO_OPTIONS,
    warn: bool = True,
    on_notes: Callable[[Sequence[str]], None] | None = None,
) -> Table:
    """Read the columns that the model uses. `on_notes` is given the guesses that the reader made."""
    binding = Binding.open(open_sources(paths), model, reading, [spec.name for spec in model.columns])
    typed = read_columns(binding.files, binding.wanted)
    if on_notes is not None:
        on_notes(typed.notes)
    return _for_model(binding, typed, warn)


def _for_model(binding: Binding, typed: Typed, warn: bool) -> Table:
    specs, gaps = {spec.name: spec for spec in binding.specs}, binding.files.gaps
    if too_many := [name for name in binding.names.values() if name in typed.keys]:
        raise DataError(f"Column {too_many[0]!r} has more levels than the limit of {limits.LEVELS:,}.")

    def load(name: str) -> Column:
        column = typed.table[binding.names[name]]
        return (
            conform(column, specs[name], gaps, from_file=True)
            if name in specs
            else replace(column, name=name)
        )

    table = Table(LazyColumns(binding.names, load), typed.table.rows)
    binding.warn_of_other_units(typed.types)
    if warn:
        warn_of_unfamiliar(binding.model, table, binding.files.place)
    return table
