"""Files to fit a model on: their columns are typed and screened, and their labels made classes."""

from collections.abc import Sequence
from dataclasses import replace

from pactron.base.errors import DataError, UsageError
from pactron.base.messages import mention, quoted_list
from pactron.options.reading import NO_OPTIONS, ReadOptions
from pactron.tables import limits
from pactron.tables.datasets import (
    ColumnRoles,
    Dataset,
    assemble,
    label_column,
    set_aside,
    wanted_columns,
)
from pactron.tables.formats.files import Files, open_sources
from pactron.tables.formats.headers import Expected
from pactron.tables.formats.sources import Paths
from pactron.tables.memory.targets import make_classes
from pactron.tables.names import resolve_columns
from pactron.tables.parsing.inference import Wanted
from pactron.tables.reader import Typed, read_columns
from pactron.tables.screening.cautions import find_cautions, warn_of
from pactron.tables.screening.columns import IDENTIFIER, doubt_about, reason_to_leave_out
from pactron.tables.words import names_an_identifier

_MOST_IGNORED_EXAMINED = 20


def read_training(
    paths: Paths,
    target: str,
    *,
    positive: Sequence[str] = (),
    ignore: Sequence[str] = (),
    group: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    keep: Sequence[str] = (),
    reading: ReadOptions = NO_OPTIONS,
) -> Dataset:
    """Read files to fit on. Columns are named as on the command line; those in `keep` are never left out."""
    files = open_training(paths, target, reading)
    return training_set(files, target, positive, ignore, group, counts, weights, keep)


def open_training(paths: Paths, target: str | None, reading: ReadOptions) -> Files:
    by_name = target is not None and not target.isdigit() and target != "last"
    return Files(open_sources(paths), reading, Expected([str(target)] if by_name else ()))


def training_set(
    files: Files,
    target: str,
    positive: Sequence[str] = (),
    ignore: Sequence[str] = (),
    group: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    keep: Sequence[str] = (),
) -> Dataset:
    sides = ColumnRoles.find(files.names, target, group, counts, weights)
    ignored = resolve_columns(ignore, files.names)
    if sides.target in ignored:
        raise UsageError(f"The target {sides.target!r} cannot be ignored.")
    features = wanted_columns(files, [*ignored, *sides.wanted])
    kept = resolve_columns((*keep, *files.reading.keep), files.names)
    # An ignored column may be the one that shows related rows.
    unused = [name for name in ignored if name not in sides.wanted]
    examined = sorted(unused, key=names_an_identifier, reverse=True)[:_MOST_IGNORED_EXAMINED]
    typed = read_columns(files, features | sides.wanted | dict.fromkeys(examined, Wanted("text")))
    classes, codes, notes = make_classes(label_column(typed, sides.target), positive, files.gaps, files.place)
    left_out = screen(files, typed, list(features), kept)
    offered = [name for name in typed.table.names if name not in examined]
    usable = [name for name in features if name not in left_out]
    if not usable:
        why = (
            f": left out {quoted_list(left_out)} ({mention('keep')})"
            if left_out
            else f"; check {mention('separator')} and {mention('ignore')}"
        )
        raise DataError(f"There is no column to predict {sides.target!r} from in {files.name}{why}.")
    notes += notes_on_screening(replace(typed, table=typed.table.select(offered)), left_out)
    dataset = assemble(files, typed, typed.table.select(usable), sides, classes, codes, notes, left_out)
    aside = set_aside(typed, [*examined, *left_out]).take(codes >= 0)
    return replace(dataset, cautions=warn_of(find_cautions(dataset, aside), dataset))


def screen(files: Files, typed: Typed, names: Sequence[str], kept: Sequence[str]) -> dict[str, str]:
    """The columns to leave out, and why."""
    first = files.first
    unnamed = first.names[0] if first.has_header and not first.headings[0].strip() else None
    reasons = {}
    for name in names:
        if name in typed.keys and name in kept:
            raise DataError(
                f"Column {name!r} has more levels than the limit of {limits.LEVELS:,}; it cannot be kept."
            )
        if name in typed.keys:
            reasons[name] = IDENTIFIER
        elif name not in kept and (reason := reason_to_leave_out(typed.table[name], unnamed=name == unnamed)):
            reasons[name] = reason
    return reasons


def notes_on_screening(typed: Typed, left_out: dict[str, str]) -> list[str]:
    notes = [note for column in typed.table if (note := doubt_about(column))]
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == reason]
        notes.append(f"Left out as {reason}: {quoted_list(names, 12)} ({mention('keep')}).")
    return notes
