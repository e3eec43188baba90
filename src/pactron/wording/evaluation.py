"""A model's record on a labelled table, in words."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pactron.base.messages import counted
from pactron.core.certificate import Certificate
from pactron.core.record import ModelRecord
from pactron.documents.blocks import Section
from pactron.wording.figures import share
from pactron.wording.guarantee import bound_statement, rate_sentences
from pactron.wording.numbers import percent, percent_up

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
    yield _unseen(model, overlap)
    if model.certificate is not None:
        yield (
            f"The model's own bound is {percent_up(model.certificate.error_upper)}. To quote whichever is "
            "lower, add the two chances of failure."
        )


def assumptions(model: ModelRecord, overlap: Overlap, *, grouped: bool) -> Iterator[str]:
    """What a bound on rows that seem new rests on."""
    yield f"Assumed: The {'groups' if grouped else 'rows'} are independent draws from the population of use."
    yield _unseen(model, overlap)


def _unseen(model: ModelRecord, overlap: Overlap) -> str:
    if model.training is None:
        return (
            "The card was typed or edited, so this is certified on the stated "
            "assumption that the card was fixed "
            "before these rows were seen."
        )
    if overlap == "unknown":
        return (
            "pactron could not check these rows against the training rows: that takes a sketch of those in "
            "the model, every column of the fit, and no counts. If they overlap, the bound does not hold."
        )
    return (
        "This is not the training table, but pactron cannot rule out that the two share some rows or "
        "people. If they do, the bound does not hold."
    )


def holdout_details(certificate: Certificate, rows: int) -> Iterator[str]:
    if certificate.rows != rows:
        errors, drawn = counted(certificate.errors, "error"), counted(certificate.rows, "row")
        yield f"This rests on {errors} in {drawn}, one of each group."
    if certificate.rates is not None:
        yield from rate_sentences(certificate.rates, balanced=True)
    yield f"Assumed: {' '.join(certificate.assumptions)}"


def errors_section(names: Sequence[str], confusion: Sequence[Sequence[int]]) -> Section:
    rows = sum(map(sum, confusion))
    errors = rows - sum(row[label] for label, row in enumerate(confusion))
    remarks = (" (specificity)", " (sensitivity)") if len(names) == 2 else ("",) * len(names)
    table = tuple(
        (
            names[label],
            *(f"{count:,}" for count in row),
            share(row[label] / sum(row) if any(row) else None) + remark,
        )
        for label, (row, remark) in enumerate(zip(confusion, remarks, strict=True))
    )
    header = ("Actual", *(f"Predicted {name}" for name in names), "Right")
    return Section(
        f"{counted(errors, 'error')} on {counted(rows, 'row')} ({percent(errors / rows)})", (), header, table
    )


def bound_section(
    certificate: Certificate | None, rows: int, other_claims: Sequence[str], notes: Sequence[str]
) -> Section:
    if certificate is None:
        return Section("No holdout bound", tuple(notes))
    *details, assumed = holdout_details(certificate, rows)
    return Section(f"Certified: {bound_statement(certificate)}", (*details, *other_claims, assumed, *notes))
