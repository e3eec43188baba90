"""Reading more of a table than a model needs: the columns of subgroups, of a rival or of counts."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from msgspec.structs import replace

from pactron.base.errors import DataError
from pactron.base.files import temporary_space
from pactron.base.messages import mention
from pactron.core.cards import Card
from pactron.core.columns import Column
from pactron.core.modelfile import read_model
from pactron.core.record import ColumnSpec, ModelRecord, Sampling
from pactron.core.sample import Sample
from pactron.evaluation.breakdowns import Rival, card_rival
from pactron.evaluation.evaluate import Evaluation, validate
from pactron.options.reading import ReadOptions
from pactron.tables.for_model import read_labelled
from pactron.workflows.evaluate import named_rival, named_subgroups, names_a_model


@contextmanager
def rereadable(paths: Sequence[str], wanted: bool) -> Iterator[list[str]]:
    """If `wanted`, the paths with standard input and pipes, which can be read only once, copied to files."""
    streams = [path for path in paths if (path == "-" and not sys.stdin.isatty()) or Path(path).is_fifo()]
    if not (wanted and streams):
        yield list(paths)
        return
    with temporary_space():
        temporary = TemporaryDirectory()
    with temporary as folder:
        copies = {path: str(Path(folder) / f"stream {place}") for place, path in enumerate(streams, 1)}
        for path, copy in copies.items():
            with temporary_space(), Path(copy).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer if path == "-" else Path(path).open("rb"), file)  # noqa: SIM115
        yield [copies.get(path, path) for path in paths]


@dataclass(frozen=True, eq=False)
class LabelledFiles:
    """The files from which `sample` was read for `model`, with the label in the column `target`."""

    paths: Sequence[str]
    reading: ReadOptions
    model: ModelRecord
    target: str | None
    sample: Sample

    def evaluate(self, sampling: Sampling, models: int, by: Sequence[str], against: str | None) -> Evaluation:
        subgroups, rival = named_subgroups(by, self.sample.names, self._column), self._rival(against)
        return validate(self.model, self.sample, self.sample.described(sampling), models, subgroups, rival)

    def _rival(self, against: str | None) -> Rival | None:
        """`against` is a model file, or a column of scores."""
        if against is None:
            return None
        if not names_a_model(against, self.sample.names):
            return named_rival(against, self.sample.names, self._column)
        other = read_model(against)
        return card_rival(Path(against).name, other, self._read_for(other, strict=False), self.sample)

    def _column(self, name: str, kind: Literal["text", "number"]) -> Column:
        if name in self.sample.table.names:
            return self.sample.table[name]
        wanting = replace(
            self.model, cards=(Card((), 0),), columns=(ColumnSpec(name, kind),), features=(name,)
        )
        return self._read_for(wanting, strict=True).table[name]

    def _read_for(self, model: ModelRecord, *, strict: bool) -> Sample:
        target = self.target or self.model.target.column
        rows = read_labelled(self.paths, model, target=target, strict=strict, reading=self.reading)
        if rows.table.rows != self.sample.table.rows:
            raise DataError(
                f"The table gave other rows when it was read again; give {mention('header_rows')} and "
                f"{mention('skip_rows')}."
            )
        return rows
