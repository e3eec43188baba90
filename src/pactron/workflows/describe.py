"""Each column of a table against its outcome, for `pactron describe` and `pactron.describe`."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import polars as pl

from pactron import __version__
from pactron.base.errors import UsageError
from pactron.base.events import note_guesses
from pactron.base.files import OutputKind, PathLike, check_output, temporary_space, write_atomically
from pactron.base.messages import listed, shown_path
from pactron.core.description import DescriptionRecord
from pactron.documents.blocks import Document, Paper, Paragraph
from pactron.documents.markdown import as_markdown
from pactron.documents.shown import Shown
from pactron.evaluation.description import description_of
from pactron.export.scored_files import escaped, write_csv
from pactron.options.declaration import check_kinds, from_keywords, rereadable
from pactron.options.describe import DescribeOptions
from pactron.options.reading import ReadOptions
from pactron.tables.left_out import check_some_remain, screen, without
from pactron.tables.screening.cautions import warn_of
from pactron.training.checked_options import CheckedOptions
from pactron.training.constraints import read_constraints
from pactron.training.naming import Naming
from pactron.training.special_codes import announce, found_codes, with_codes
from pactron.wording.description import FOR_MORE, TITLE, first_screen, whole_description
from pactron.workflows.outputs import REPORT, csv_kind
from pactron.workflows.rows import Rows
from pactron.workflows.table_rows import TableRows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STAMP = "Described by pactron"
_FRAME = {
    "column": pl.String,
    "bin": pl.String,
    "kind": pl.String,
    "rows": pl.Int64,
    "share": pl.Float64,
    "events": pl.Int64,
    "risk": pl.Float64,
    "weight_of_evidence": pl.Float64,
    "information_value": pl.Float64,
}


class Description(DescriptionRecord, Shown, frozen=True):
    """What `pactron describe` finds. Its attributes are the keys of that command's JSON."""

    means: bool = False

    def summary(self, *, hint: bool = False) -> Document:
        return [*first_screen(self), *[FOR_MORE] * hint]

    def document(self) -> Document:
        return whole_description(self, means=self.means)

    def as_json(self) -> dict[str, Any]:
        return {
            name: msgspec.to_builtins(getattr(self, name)) for name in DescriptionRecord.__struct_fields__
        }

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame with a row for each bin of each column."""
        rows = [
            (
                *(column.name, each.label, each.kind, each.rows, each.share),
                None if self.risk is None else each.counts[1],
                *(each.risk, each.weight_of_evidence, each.information_value),
            )
            for column in self.columns
            for each in column.bins
        ]
        return pl.DataFrame(rows, _FRAME, orient="row")

    def plot(self, column: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """The risk in each bin of a column, or else all information values, on `ax` or a new figure."""
        from pactron.report.description import plot_bins, plot_information

        return plot_information(self, ax) if column is None else plot_bins(self, column, ax)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the format that the name ends in. Only an earlier description is replaced unasked."""
        form = _form_of(path)
        check_output(path, form.kind, force=force)
        write_atomically(path, form.content(self))


def describe(data: Any, target: str, **options: Any) -> Description:
    """What `pactron describe` gives for `data`: a path, several paths, or a pandas or Polars frame.

    The options are the command's, with underscores for hyphens. Each guess is a `PactronWarning`.

    >>> table = pl.DataFrame({"age": [30, 50, 70, 80] * 5, "ill": ["no", "no", "yes", "no"] * 5})
    >>> [(each.label, each.risk) for each in describe(table, "ill", bins={"age": [60]}).columns[0].bins]
    [('<= 60', 0.0), ('> 60', 0.5)]
    """
    chosen, reading = from_keywords({"target": target, **options}, DescribeOptions, ReadOptions)
    return describe_rows(TableRows(data, reading, example=chosen.example), chosen)


def describe_rows(
    rows: Rows, options: DescribeOptions, output: PathLike | None = None, force: bool = False
) -> Description:
    """`output` is where the caller will save the result; it is checked first."""
    check_kinds(options)
    of_fit = CheckedOptions(
        **rereadable({name: each for name, each in vars(options).items() if name != "means"})
    )
    if output is not None:
        check_output(output, _form_of(output).kind, rows.files(), force=force)
    sample = rows.for_training(of_fit)
    naming, limits = Naming.of(of_fit, sample), read_constraints(of_fit, sample.table, sample.names)
    screening = screen(sample)
    check_some_remain(screening, sample.table)
    note_guesses(*screening.notes)
    warn_of(screening.cautions, sample)
    sample = without(sample, screening.columns)
    declared = msgspec.structs.replace(of_fit.hypothesis(), constraints=limits)
    announce(codes := found_codes(sample, of_fit, declared), of_fit)
    limits = with_codes(declared, codes, sample.table).constraints
    found = description_of(sample, limits, naming.titles, naming.units)
    return Description(**msgspec.structs.asdict(found), means=options.means)


def _paper(found: Description) -> Paper:
    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.report.description import description_paper

    return description_paper(found, means=found.means)


def _html(found: Description) -> str:
    from pactron.documents.page import as_page

    return as_page(_paper(found))


def _word(found: Description) -> bytes:
    paper = _paper(found)
    from pactron.documents.word import as_word

    return as_word(paper)


def _markdown(found: Description) -> str:
    return as_markdown([*found.document(), Paragraph(f"{_STAMP} {__version__}.")])


def _csv(found: Description) -> bytes:
    stream, frame = io.BytesIO(), found.to_frame()
    write_csv(stream, frame.columns, [frame.get_columns()], separator=",", guards=[escaped], bom=True)
    return stream.getvalue()


def _ends_with_stamp(path: Path) -> bool:
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 100, 0))
        return _STAMP.encode() in stream.read()


def _is_paper(path: Path) -> bool:
    """Its title tells it from the report on a model."""
    if not REPORT.recognises(path):
        return False
    if not zipfile.is_zipfile(path):
        return f"<title>{TITLE} ".encode() in path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return f"<dc:title>{TITLE} ".encode() in archive.read("docProps/core.xml")


class _Form(NamedTuple):
    content: Callable[[Description], str | bytes]
    kind: OutputKind


_NOUN = "a description by pactron"
_FORMS = {
    ".html": _Form(_html, OutputKind(_NOUN, _is_paper)),
    ".docx": _Form(_word, OutputKind(_NOUN, _is_paper)),
    ".md": _Form(_markdown, OutputKind(_NOUN, _ends_with_stamp)),
    ".csv": _Form(_csv, csv_kind(_NOUN, lambda headings: headings == list(_FRAME))),
}


def _form_of(path: PathLike) -> _Form:
    if (form := _FORMS.get(Path(path).suffix.lower())) is None:
        raise UsageError(f"Name an output that ends in {listed(_FORMS, 'or')}, not {shown_path(path)}.")
    return form
