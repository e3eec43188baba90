"""`pactron predict`: a table's rows with their scores and predictions."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from pactron.base.errors import DataError, UsageError
from pactron.base.files import check_output, replacing, temporary_space
from pactron.base.messages import counted, shown_path
from pactron.cli.options import JsonFlag, ModelPath, Output, option
from pactron.cli.output import check_ending, note, print_json, print_notes
from pactron.cli.reading import DataPaths, reads_tables_for_model
from pactron.options.reading import ReadOptions
from pactron.terminal import clear_progress

if TYPE_CHECKING:
    from pactron.tables.predictions import Predictions

_HELD_IN_MEMORY = 2**24
_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet")


@reads_tables_for_model
def run(
    model: ModelPath,
    data: DataPaths,
    output: Output = "-",
    risk: Annotated[
        bool, option(None, None, "Add the column risk: the estimated chance of the positive class.", "--risk")
    ] = False,
    reasons: Annotated[
        int | None,
        option(None, "N", "Add the N columns on which each row lost most points against the best bin."),
    ] = None,
    mark_unfamiliar: Annotated[
        bool,
        option(
            None,
            None,
            "Score a row with an unseen level, or a missing cell where training had none, and mark it in the "
            "column unfamiliar. Without this, such a row is refused.",
            "--mark-unfamiliar",
        ),
    ] = False,
    prefix: Annotated[str, option(None, "TEXT", "Start the names of the added columns with this.")] = "",
    escape: Annotated[
        bool,
        typer.Option(
            "--escape/--no-escape", help="Put ' before text that a spreadsheet would run as a formula."
        ),
    ] = True,
    excel: Annotated[
        bool,
        option(None, None, "Write CSV for Excel, which then shows accents and columns rightly.", "--excel"),
    ] = False,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Add the columns score and prediction to a table.

    Columns match by name, in any order, and only those on the card are needed. It writes CSV, or the
    format that the output's name ends in: .tsv, .xlsx or .parquet.

    \b
    Examples:
      pactron predict card.json new.csv -o scored.csv
      pactron predict card.json new.csv --risk --reasons 3 -o scored.xlsx
    """
    from pactron.core.answers import Outputs, check_reason_count
    from pactron.core.modelfile import read_model
    from pactron.evaluation.risk import has_risks, model_risks
    from pactron.tables.formats.sources import expand
    from pactron.tables.memory.matching import TOTAL_RULE
    from pactron.tables.predictions import Predictions

    path = None if output == "-" else output
    check_ending(output, _ENDINGS, "Name an output that ends in .csv, .tsv, .xlsx or .parquet.")
    if reasons is not None:
        check_reason_count(reasons)
    if path is not None:
        check_output(path, [model, *("/dev/stdin" if source == "-" else source for source in expand(data))])
    record = read_model(model)
    if risk and not has_risks(record):
        raise UsageError("--risk needs a model with risks, which only a fit on two classes gives.")
    outputs = Outputs.of(record, prefix, risk=risk, reasons=reasons or 0, flag=mark_unfamiliar)
    predictions = Predictions(record, data, reading, outputs, partial(model_risks, record))
    print_notes(predictions.notes)
    answers: dict[str, Any] = {}
    if path is not None:
        with replacing(path) as draft:
            _write_file(predictions, draft, Path(path).suffix.lower(), escape=escape, excel=excel)
    elif as_json:
        answers = _answers(predictions)
    else:
        # Nothing is printed until every row is scored, so a refusal never leaves half a table in a pipe.
        with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as held:
            with temporary_space():
                _write_csv(predictions, held, ",", escape=escape, excel=excel, terminal=sys.stdout.isatty())
                held.seek(0)
            clear_progress()
            sys.stdout.flush()
            shutil.copyfileobj(held, sys.stdout.buffer)
            sys.stdout.buffer.flush()

    rows, odd = predictions.files.rows, predictions.unfamiliar_rows
    by_class = dict(
        zip(map(str, predictions.model.target.classes), predictions.rows_by_class.tolist(), strict=True)
    )
    if odd:
        note(f"Warning: Scored and marked {counted(odd, 'row')} with unfamiliar cells: {TOTAL_RULE}.")
    if as_json:
        print_json({"rows": rows, "predicted": by_class, "unfamiliar_rows": odd, "output": path, **answers})
    elif path is not None:
        shares = ", ".join(f"{count:,} as {label!r}" for label, count in by_class.items())
        note(f"Wrote {counted(rows, 'row')} to {shown_path(output)}, predicting {shares}.")


def _write_file(predictions: "Predictions", path: Path, ending: str, *, escape: bool, excel: bool) -> None:
    from pactron.export.scored_files import SHEET_ROWS, write_parquet, write_workbook

    text, rows = predictions.text_places(), predictions.files.rows
    if ending == ".parquet":
        names = [*predictions.files.names, *predictions.added_names()]
        write_parquet(path, names, predictions.batches(typed=True), text=text)
    elif ending == ".xlsx":
        if rows > SHEET_ROWS:
            raise DataError(
                f"A worksheet holds {SHEET_ROWS:,} rows, not {rows:,}. Write .csv or .parquet instead."
            )
        write_workbook(path, predictions.headings(), predictions.batches(typed=True), text=text)
    else:
        with path.open("wb") as stream:
            separator = "\t" if ending == ".tsv" else ","
            _write_csv(predictions, stream, separator, escape=escape, excel=excel, terminal=stream.isatty())


def _write_csv(
    predictions: "Predictions",
    stream: IO[bytes],
    separator: str,
    *,
    escape: bool,
    excel: bool,
    terminal: bool,
) -> None:
    from pactron.export.scored_files import escaped, visible, write_csv

    # Excel writes semicolons where decimals have a comma, and there it reads nothing else.
    if excel and separator == "," and getattr(predictions.files.first, "separator", None) == ";":
        separator = ";"
    write_csv(
        stream,
        predictions.headings(),
        predictions.batches(decimal_mark="," if separator == ";" else "."),
        separator=separator,
        guards=[*[escaped] * escape, *[visible] * terminal],
        bom=excel and not terminal,
    )


def _answers(predictions: "Predictions") -> dict[str, Any]:
    """Each added column as a list by row. With several cards, a row's score is a list."""
    answers: dict[str, list[Any]] = {"scores": [], "predictions": [], "unfamiliar": []}
    model, names = predictions.model, predictions.reason_names
    for scored in predictions:
        for row, code in enumerate(scored.classes.tolist()):
            scores = [card.decimal(row) for card in scored.scores]
            answers["scores"].append(scores if len(scores) > 1 else scores[0])
            answers["predictions"].append(model.target.classes[code])
            answers["unfamiliar"].append([name for name, rows in scored.unfamiliar.items() if rows[row]])
        if scored.risks is not None:
            answers.setdefault("risks", []).extend(scored.risks.tolist())
        if scored.credit_scores is not None:
            answers.setdefault("credit_scores", []).extend(
                map(scored.credit_scores.decimal, range(scored.rows.count))
            )
        if scored.zones is not None:
            answers.setdefault("zones", []).extend(model.zones[place].name for place in scored.zones)
        if predictions.outputs.reasons:
            reasons = ([names[place] for place in row if place >= 0] for row in scored.reasons.tolist())
            answers.setdefault("reasons", []).extend(reasons)
    return answers
