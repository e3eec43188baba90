"""Drift from the training rows, in words."""

from collections.abc import Iterator, Sequence

from pactron.base.messages import counted, listed, quoted, quoted_list
from pactron.core.drift import ColumnDrift
from pactron.documents.blocks import Section
from pactron.wording.figures import fixed
from pactron.wording.numbers import amount, percent


def drift_sections(
    rows: int,
    training_rows: int,
    psi: float,
    score_drifted: bool,
    columns: Sequence[ColumnDrift],
    max_psi: float,
) -> list[Section]:
    drifted = ["the score"] * score_drifted + [quoted(column.name) for column in columns if column.drifted]
    table = (
        ("The score", "drifted" * score_drifted, fixed(psi), "", ""),
        *(
            (
                column.name,
                "drifted" * column.drifted,
                fixed(column.psi),
                f"{percent(column.training_missing_share)} to {percent(column.missing_share)}",
                percent(column.new_level_share + column.out_of_range_share),
            )
            for column in columns
        ),
    )
    meaning = (
        f"This compares {counted(rows, 'row')} with "
        f"{counted(training_rows, 'training row')}. PSI is the population "
        f"stability index: 0 for no change, and drift above {max_psi:g} unless "
        "so few rows could give that by "
        "chance. Unseen cells are new levels, or values outside the training range."
    )
    advice = ["Certified bounds hold only for the population that they were made on."] * bool(drifted)
    return [
        Section(
            f"Drift in {listed(drifted)}" if drifted else "No drift found",
            (*(finding for column in columns for finding in _findings(column)), meaning, *advice),
            ("", "", "PSI", "Missing, then to now", "Unseen"),
            table,
            named=2,
        )
    ]


def _findings(column: ColumnDrift) -> Iterator[str]:
    name = quoted(column.name)
    if "unit" in column.reasons and column.size_factor is not None:
        factor = amount(column.size_factor, digits=2)
        yield f"The numbers in {name} are typically {factor} times those of training. Has the unit changed?"
    if "missing" in column.reasons:
        now, then = percent(column.missing_share), percent(column.training_missing_share)
        yield f"{name} is missing in {now} of the rows, against {then} in training."
    elif column.missing_share and not column.training_missing_share:
        yield f"{name} is missing in {percent(column.missing_share)} of the rows, and never was in training."
    if column.new_levels:
        levels = quoted_list(column.new_levels)
        yield (
            f"{name} has levels that training never saw in "
            f"{percent(column.new_level_share)} of the rows: {levels}."
        )
    if "out_of_range" in column.reasons:
        yield f"{name} is outside its training range in {percent(column.out_of_range_share)} of the rows."
