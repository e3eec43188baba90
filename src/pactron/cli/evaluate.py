"""`pactron evaluate`."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from pactron.cli.labelled import AS_FITTED, CountColumn, GroupColumn, LabelledSource, TargetColumn
from pactron.cli.output import JsonFlag, note, print_json, say
from pactron.cli.reading import DataPaths, reads_tables_for_model
from pactron.core.wording import printable
from pactron.tables.options import Reading

if TYPE_CHECKING:
    from pactron.assessment.evaluation import Evaluation
    from pactron.core.record import ModelRecord

_WIDTH = 88


@reads_tables_for_model
def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")],
    data: DataPaths,
    target: TargetColumn = None,
    group: GroupColumn = None,
    counts: CountColumn = None,
    confidence: Annotated[
        float | None, typer.Option(help=f"How sure the bounds are. {AS_FITTED}", show_default=False)
    ] = None,
    prevalence: Annotated[
        float | None,
        typer.Option(help=f"The share of positives, for predictive values. {AS_FITTED}", show_default=False),
    ] = None,
    models: Annotated[
        int, typer.Option(metavar="N", help="How many models you are choosing among on these rows.")
    ] = 1,
    seed: Annotated[int, typer.Option(help="For the draw of one row of each group.")] = 0,
    as_json: JsonFlag = False,
    *,
    reading: Reading,
) -> None:
    """Count a model's errors on labelled rows that it never saw, and bound its true error from them.

    The table that the model was made from is recognised, and gets no bound.

    Example: pactron evaluate card.json new.csv
    """
    from pactron.assessment.evaluation import evaluation_sampling
    from pactron.core.modelfile import read_model

    record = read_model(model)
    sampling = evaluation_sampling(record, confidence=confidence, prevalence=prevalence, seed=seed)
    result = LabelledSource(data, target, group, counts, reading).evaluate(record, sampling, models)
    if as_json:
        if result.is_training_table:
            note("Note: This is the table that the model was made from, so it gives no holdout bound.")
        print_json(_summary(record, result))
    else:
        say(*_counts(record, result), "", *_claim(record, result))


def _summary(model: "ModelRecord", result: "Evaluation") -> dict[str, Any]:
    binary = len(model.target.classes) == 2
    return {
        "classes": model.target.classes,
        "rows": result.rows,
        "positives": sum(result.confusion[1]) if binary else None,
        "errors": result.errors,
        "error_rate": result.errors / result.rows,
        "sensitivity": result.recall(1) if binary else None,
        "specificity": result.recall(0) if binary else None,
        "confusion": result.confusion,
        "training_table": result.is_training_table or (None if result.match == "unknown" else False),
        "certificate": msgspec.to_builtins(result.certificate),
    }


def _counts(model: "ModelRecord", result: "Evaluation") -> Iterator[str]:
    from pactron.core.phrases import percent
    from pactron.core.wording import counted

    rate = percent(result.errors / result.rows)
    yield f"{counted(result.errors, 'error')} on {counted(result.rows, 'row')} ({rate})"
    yield ""
    names = [printable(str(name)) for name in model.target.classes]
    rates = (" (specificity)", " (sensitivity)") if len(names) == 2 else ("",) * len(names)
    table = [["Actual", *(f"Predicted {name}" for name in names), "Right"]]
    for label, row in enumerate(result.confusion):
        found = result.recall(label)
        table.append([names[label], *(f"{rows:,}" for rows in row), "-" if found is None else percent(found)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for (name, *cells), remark in zip(table, ("", *rates), strict=True):
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        yield "  " + "  ".join([name.ljust(widths[0]), *figures]) + remark


def _claim(model: "ModelRecord", result: "Evaluation") -> Iterator[str]:
    from pactron.core.phrases import percent_up
    from pactron.core.phrases.guarantee import bound_statement, rate_sentences
    from pactron.core.wording import counted

    certificate = result.certificate
    if certificate is None:
        yield "No holdout bound: this is the table that the model was made from"
        sentences = [
            "It gives the same counts as the training table."
            if result.match == "same_counts"
            else "It has the same rows in the labels and in every column that the model reads.",
            "Rows that a model has seen flatter it, so give it others.",
        ]
        if model.certificate is not None:
            sentences.append(f"Its own certificate stands: {bound_statement(model.certificate)}.")
    else:
        yield f"Certified: {bound_statement(certificate)}"
        sentences = []
        if certificate.rows != result.rows:
            errors, rows = counted(certificate.errors, "error"), counted(certificate.rows, "row")
            sentences.append(f"This rests on {errors} in {rows}, one of each group.")
        if certificate.rates is not None:
            sentences.extend(rate_sentences(certificate.rates, balanced=True))
        sentences.append(f"Assumed: {' '.join(certificate.assumptions)}")
        sentences.append(
            "The model has no record of its training table, so pactron cannot tell whether this is it."
            if result.match == "unknown"
            else "This is not the training table, but pactron cannot tell whether the two share rows or "
            "people. If they do, the bound does not hold."
        )
        if model.certificate is not None:
            sentences.append(
                f"The model's own bound is {percent_up(model.certificate.error_upper)}. To quote "
                "whichever is lower, add the two chances of failure."
            )
    for sentence in sentences:
        yield from textwrap.wrap(sentence, _WIDTH, initial_indent="  ", subsequent_indent="  ")
