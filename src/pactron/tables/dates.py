"""A column that says when each row was recorded, as numbers that rise with time."""

import re
from datetime import date

import numpy as np

from pactron.base.errors import DataError
from pactron.base.messages import mention, quoted
from pactron.base.numbers import EPOCH
from pactron.core.columns import Column, NumberColumn

_PART = r"(?P<unit>[qhm]?)(?P<part>\d\d?)"
_PERIODS = (rf"(?P<year>\d{{4}})[-/ ]?{_PART}", rf"{_PART}[-/ ]?(?P<year>\d{{4}})")
_MONTHS_IN = {"": 1, "m": 1, "q": 3, "h": 6}


def as_dates(column: Column) -> NumberColumn:
    """Dates and numbers stay as they are. Periods such as 2024-03 or 2024Q1 become their first days."""
    if column.missing.all():
        raise DataError(f"Column {quoted(column.name)} has no dates at all.")
    if isinstance(column, NumberColumn):
        return column
    present = column.rows_by_level() > 0
    days = [
        _first_day(level, column.name) if has else np.nan
        for level, has in zip(column.levels, present, strict=True)
    ]
    return NumberColumn(column.name, np.array([*days, np.nan])[column.codes], "date")


def _first_day(period: str, name: str) -> float:
    for form in _PERIODS:
        if found := re.fullmatch(form, period.lower()):
            year, month = int(found["year"]), (int(found["part"]) - 1) * _MONTHS_IN[found["unit"]] + 1
            if year and 1 <= month <= 12:
                return (date(year, month, 1) - EPOCH.date()).days
    raise DataError(
        f"Column {quoted(name)} holds {quoted(period)}, but {mention('date')} needs dates, numbers that rise "
        "with time, or periods such as 2024-03 and 2024Q1."
    )
