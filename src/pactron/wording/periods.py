"""The rows and a card's results by period, in words and a table."""

from collections.abc import Iterator
from itertools import groupby

from pactron.base.messages import counted, listed, quoted, quoted_list
from pactron.core.periods import Period, Periods
from pactron.documents.blocks import Section
from pactron.wording.numbers import fixed
from pactron.wording.performance import HEADINGS, cells, table_notes, without_empty


def period_table(found: Periods, rows_are: str = "") -> Section:
    """`rows_are` starts the heading, as in `Held-out rows`."""
    periods = found.periods
    header, rows = without_empty(
        ("Period", *HEADINGS, "PSI"), [(each.name, *cells(each), fixed(each.psi)) for each in periods]
    )
    sentences = [*_drift(found), *table_notes(periods, found.confidence)]
    if any(each.psi is not None for each in periods):
        sentences.append(
            "PSI is the population stability index of the score against the training rows. An empty bin "
            "counts as half a row."
        )
    if unlabelled := sum(each.unlabelled for each in periods):
        sentences.append(
            f"The results leave out {counted(unlabelled, 'row')} without a label, most of them in "
            f"{max(periods, key=lambda each: each.unlabelled).name}."
        )
    if found.undated:
        sentences.append(f"The table leaves out {counted(found.undated, 'row')} without a date.")
    heading = f"{rows_are} by" if rows_are else "By"
    return Section(f"{heading} {found.length} ({quoted(found.column)})", tuple(sentences), header, rows)


def _drift(found: Periods) -> Iterator[str]:
    """One sentence for each run of periods with the same drift."""
    for what, same in groupby(found.periods, _drifted):
        first, *later = (each.name for each in same)
        if what:
            when = f"{first} and the next {len(later)} periods" if len(later) > 1 else listed([first, *later])
            yield f"Drift in {what}: {when}."


def _drifted(period: Period) -> str:
    columns = [quoted_list(period.drifted_columns)] if period.drifted_columns else []
    return " and ".join(["the score"] * period.score_drifted + columns)
