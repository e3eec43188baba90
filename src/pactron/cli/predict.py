"""`pactron predict`: a table's rows with their scores and predictions."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pactron.cli.output import JsonFlag, note, print_json
from pactron.cli.reading import DataPaths, print_notes, reads_tables_for_model
from pactron.core.errors import UsageError
from pactron.core.files import check_output, replacing
from pactron.tables.options import Reading

if TYPE_CHECKING:
    from pactron.tables.predictions import Predictions

_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".arff", ".gz", ".zip")
_HELD_IN_MEMORY = 2**24


@reads_tables_for_model
def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")],
    data: DataPaths,
    output: Annotated[
        str | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Write CSV here, or TSV to a .tsv. [default: standard output]",
        ),
    ] = None,
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Start the new columns' names with this.")] = "",
    unfamiliar: Annotated[
        Literal["refuse", "score"],
        typer.Option(
            help="For an unseen level, or a missing cell where training had none: stop, or score the row by "
            "the card's rule and mark it in the column unfamiliar."
        ),
    ] = "refuse",
    escape: Annotated[
        bool,
        typer.Option(
            "--escape/--no-escape", help="Put ' before text that a spreadsheet would run as a formula."
        ),
    ] = True,
    as_json: JsonFlag = False,
    *,
    reading: Reading,
) -> None:
    """Add the columns score and prediction to a table.

    Columns match by name, in any order, and only those on the card are needed.

    Example: pactron predict card.json new-patients.csv -o scored.csv
    """
    from pactron.core.modelfile import read_model
    from pactron.core.wording import counted
    from pactron.tables.matching import TOTAL_RULE
    from pactron.tables.predictions import Predictions
    from pactron.tables.sources import expand
    from pactron.tables.spill import temporary_space

    output = None if output == "-" else output
    suffix = Path(output or "").suffix.lower()
    if output is not None:
        check_output(output, [model, *("/dev/stdin" if path == "-" else path for path in expand(data))])
    if suffix in _OTHER_FORMATS:
        raise UsageError(f"predict writes CSV, not {suffix}; name an output that ends in .csv or .tsv.")
    predictions = Predictions(read_model(model), data, reading, score_unfamiliar=unfamiliar == "score")
    print_notes(predictions.notes)
    answers: dict[str, Any] = {}
    if output is not None:
        with replacing(output) as draft, draft.open("wb") as stream:
            predictions.write_csv(
                stream, separator="\t" if suffix == ".tsv" else ",", prefix=prefix, escape=escape
            )
    elif as_json:
        answers = _answers(predictions)
    else:
        # Nothing is printed until every row is scored, so a refusal never leaves half a table in a pipe.
        with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as held:
            with temporary_space():
                predictions.write_csv(held, separator=",", prefix=prefix, escape=escape)
                held.seek(0)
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
        print_json({"rows": rows, "predicted": by_class, "unfamiliar_rows": odd, "output": output, **answers})
    elif output is not None:
        shares = ", ".join(f"{count:,} as {label!r}" for label, count in by_class.items())
        note(f"Wrote {counted(rows, 'row')} to {output!r}, predicting {shares}.")


def _answers(predictions: "Predictions") -> dict[str, Any]:
    """Each row's score (a list, with several cards), prediction and unfamiliar columns."""
    answers: dict[str, list[Any]] = {"scores": [], "predictions": [], "unfamiliar": []}
    classes = predictions.model.target.classes
    for scored in predictions:
        for row, code in enumerate(scored.classes.tolist()):
            scores = [card.decimal(row) for card in scored.scores]
            answers["scores"].append(scores if len(scores) > 1 else scores[0])
            answers["predictions"].append(classes[code])
            answers["unfamiliar"].append([name for name, rows in scored.unfamiliar.items() if rows[row]])
    return answers
