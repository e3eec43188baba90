"""A model's record on a labelled table, in words."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pactron.core.certificate import Certificate
from pactron.core.labels import Label
from pactron.core.record import ModelRecord
from pactron.core.wording import aligned, counted, paragraph, printable
from pactron.explain.guarantee import bound_statement, rate_sentences
from pactron.explain.numbers import percent, percent_up

Overlap = Literal["all", "many", "none_found", "unknown"]


def cautions(model: ModelRecord, overlap: Overlap) -> Iterator[str]:
    if overlap in ("all", "many"):
        yield (
            "This is the table that the model was made from."
            if overlap == "all"
            else "Many of these rows are in the table that the model was made from."
        )
        yield "Rows that a model has seen flatter it, so give it only others."
        if model.certificate is not None:
            yield f"Its own certificate stands: {bound_statement(model.certificate)}."
        return
    if overlap == "unknown":
        yield (
            "pactron could not check these rows against the training rows: that takes a sketch of those in "
            "the model, every column of the fit, and no counts. If they overlap, the bound does not hold."
        )
    else:
        yield (
            "This is not the training table, but pactron cannot rule out that the two share some rows or "
            "people. If they do, the bound does not hold."
        )
    if model.certificate is not None:
        yield (
            f"The model's own bound is {percent_up(model.certificate.error_upper)}. To quote whichever is "
            "lower, add the two chances of failure."
        )


def holdout_details(certificate: Certificate, rows: int) -> Iterator[str]:
    if certificate.rows != rows:
        errors, drawn = counted(certificate.errors, "error"), counted(certificate.rows, "row")
        yield f"This rests on {errors} in {drawn}, one of each group."
    if certificate.rates is not None:
        yield from rate_sentences(certificate.rates, balanced=True)
    yield f"Assumed: {' '.join(certificate.assumptions)}"


def evaluation_lines(
    classes: Sequence[Label],
    confusion: Sequence[Sequence[int]],
    auc: float | None,
    certificate: Certificate | None,
    notes: Sequence[str],
) -> Iterator[str]:
    rows = sum(map(sum, confusion))
    errors = rows - sum(row[label] for label, row in enumerate(confusion))
    yield from (f"{counted(errors, 'error')} on {counted(rows, 'row')} ({percent(errors / rows)})", "")
    names = [printable(str(name)) for name in classes]
    remarks = ("(specificity)", "(sensitivity)") if len(names) == 2 else ("",) * len(names)
    table = [["Actual", *(f"Predicted {name}" for name in names), "Right", ""]]
    for label, row in enumerate(confusion):
        right = percent(row[label] / sum(row)) if any(row) else "-"
        table.append([names[label], *(f"{count:,}" for count in row), right, remarks[label]])
    yield from (f"  {line}" for line in aligned(table, f"<{'>' * len(names)}><"))
    if auc is not None:
        yield f"  Area under the ROC curve: {auc:.3f}"
    yield ""
    if certificate is None:
        yield "No holdout bound"
    else:
        yield f"Certified: {bound_statement(certificate)}"
        notes = [*holdout_details(certificate, rows), *notes]
    for sentence in notes:
        yield from paragraph(sentence, "  ", "  ")
