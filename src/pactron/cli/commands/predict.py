"""`pactron predict`: a table's rows with their scores and predictions."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pactron.cli.options import JsonFlag, ModelPath, Output, option
from pactron.cli.output import check_ending, note, print_json, print_notes
from pactron.cli.reading import DataPaths, reads_tables_for_model
from pactron.core.errors import UsageError
from pactron.core.files import check_output, replacing, temporary_space
from pactron.core.progress import clear_status
from pactron.core.wording import counted
from pactron.tables.options import ReadOptions

if TYPE_CHECKING:
    from pactron.core.arrays import Floats
    from pactron.core.scoring import Scores
    from pactron.tables.predictions import Predictions

_HELD_IN_MEMORY = 2**24


@reads_tables_for_model
def run(
    model: ModelPath,
    data: DataPaths,
    output: Output = "-",
    risk: Annotated[
        bool, option(None, None, "Add the column risk: the estimated chance of the positive class.", "--risk")
    ] = False,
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
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Add the columns score and prediction to a table.

    Columns match by name, in any order, and only those on the card are needed. It writes CSV, or TSV to
    a file that ends in .tsv.

    \b
    Examples:
      pactron predict card.json new.csv -o scored.csv
      pactron predict card.json new.csv --risk --mark-unfamiliar
    """
    from pactron.assessment.risk import risk_of
    from pactron.core.modelfile import read_model
    from pactron.tables.formats.sources import expand
    from pactron.tables.memory.matching import TOTAL_RULE
    from pactron.tables.predictions import Predictions

    path = None if output == "-" else output
    check_ending(output, (".csv", ".tsv"), "predict writes CSV; name an output that ends in .csv or .tsv.")
    if path is not None:
        check_output(path, [model, *("/dev/stdin" if source == "-" else source for source in expand(data))])
    record = read_model(model)
    if risk and not record.risk:
        raise UsageError("--risk needs a model with a risk table, which only a fit on two classes gives.")
    predictions = Predictions(record, data, reading, mark_unfamiliar=mark_unfamiliar)
    print_notes(predictions.notes)
    risks = partial(risk_of, record.risk) if risk else None
    write = partial(predictions.write_csv, prefix=prefix, escape=escape, risk=risks)
    answers: dict[str, Any] = {}
    if path is not None:
        with replacing(path) as draft, draft.open("wb") as stream:
            write(stream, separator="\t" if path.lower().endswith(".tsv") else ",")
    elif as_json:
        answers = _answers(predictions, risks)
    else:
        # Nothing is printed until every row is scored, so a refusal never leaves half a table in a pipe.
        with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as held:
            with temporary_space():
                write(held, separator=",")
                held.seek(0)
            clear_status()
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
        note(f"Wrote {counted(rows, 'row')} to {output!r}, predicting {shares}.")


def _answers(predictions: "Predictions", risks: "Callable[[Scores], Floats] | None") -> dict[str, Any]:
    """Each row's score (a list, with several cards), prediction and unfamiliar columns."""
    answers: dict[str, list[Any]] = {"scores": [], "predictions": [], "unfamiliar": []}
    classes = predictions.model.target.classes
    for scored in predictions:
        if risks is not None:
            answers.setdefault("risks", []).extend(risks(scored.scores[0]).tolist())
        for row, code in enumerate(scored.classes.tolist()):
            scores = [card.decimal(row) for card in scored.scores]
            answers["scores"].append(scores if len(scores) > 1 else scores[0])
            answers["predictions"].append(classes[code])
            answers["unfamiliar"].append([name for name, rows in scored.unfamiliar.items() if rows[row]])
    return answers
