"""Dates as days since 1970 and times as seconds, so that they are cut as numbers are."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal

from pactron.core.decimals import plain

OrderedKind = Literal["number", "date", "datetime"]
EPOCH = datetime(1970, 1, 1)
DAY = 86_400
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# For Polars and the databases. The group of the time is left open, for a zone to follow.
ISO_TIME = "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"


def parse_ordered(text: str) -> Decimal:
    """A decimal as it stands, an ISO date as days, or an ISO date and time as seconds."""
    if not ISO_DATE.match(text):
        return Decimal(text)
    unit = timedelta(days=1) if ISO_DATE.fullmatch(text) else timedelta(seconds=1)
    return Decimal((datetime.fromisoformat(text) - EPOCH) // unit)


def ordered_text(value: Decimal, kind: OrderedKind) -> str:
    """What `parse_ordered` reads back as `value`."""
    if kind == "number":
        return plain(value)
    if kind == "date":
        return (EPOCH + timedelta(days=int(value))).date().isoformat()
    return (EPOCH + timedelta(seconds=int(value))).isoformat(sep=" ")
