"""Numbers as people write them: either decimal mark, thousands separators, percent and currency signs."""

from decimal import Decimal

import polars as pl

from pactron.core.decimals import EXACT, places, plain
from pactron.tables.words import HOUR_DIGITS, HOURS

_UNIT = r"[$€£¥₹₩₽₺%]|US\$|R\$|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł"
_SAME_UNIT = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_WRITTEN = (
    rf"^'?(?:(?P<limit>[<>]=?|[≤≥]) ?)?(?P<open>\()?(?P<sign>[+-])? ?(?P<before>{_UNIT})? ?(?P<inner>[+\-(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<power>[eE][+-]?[0-9]{1,3})?"
    rf"(?P<trailing>-)? ?(?P<after>{_UNIT})?(?P<close>\))?$"
)
_CLOCK = r"^(?P<minus>-)?(?P<h>[0-9]{1,9}):(?P<m>[0-5][0-9])(?::(?P<s>[0-5][0-9](?:\.[0-9]+)?))?$"
LONGEST_NUMERAL = 400


def _canonical(digits: pl.Expr, mark: str, group: str) -> pl.Expr:
    """`digits` with a point for `mark` and no grouping; null where they do not read that way."""
    western = rf"[1-9][0-9]{{0,2}}(?:(?:[{group}][0-9]{{3}})+|(?:[ '][0-9]{{3}})+)"
    indian = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}" if group == "," else western
    fits = digits.str.contains(rf"^(?:[0-9]*|{western}|{indian})(?:[{mark}][0-9]*)?$")
    return pl.when(fits).then(digits.str.replace_all(f"[{group} ']", "").str.replace(mark, ".", literal=True))


def parse_numerals(texts: pl.Series) -> pl.DataFrame:
    """Each stripped text's plain spelling if the decimal mark is "." and if it is ",", and its unit.

    `limit` has the sign of a laboratory value such as <0.01. A duration such as 36:30 is in hours.
    """
    tidy = (
        pl.when(pl.col("text").str.len_bytes() <= LONGEST_NUMERAL)
        .then(pl.col("text"))
        .str.replace_many(["−", "–", "’", "\u00a0", "\u202f", "\u2009"], ["-", "-", "'", " ", " ", " "])
    )
    parts = (
        texts.to_frame("text").select(tidy.str.extract_groups(_WRITTEN), hours=_hours(tidy)).unnest("text")
    )
    bracketed = pl.col("open").is_not_null() | (pl.col("inner") == "(")
    minuses = pl.sum_horizontal(bracketed, *(pl.col(name) == "-" for name in ("sign", "inner", "trailing")))
    sound = (bracketed == pl.col("close").is_not_null()) & (minuses <= 1)
    sign = pl.when(sound).then(pl.when(minuses == 1).then(pl.lit("-")).otherwise(pl.lit("")))

    def spelled(mark: str, group: str) -> pl.Expr:
        number = sign + _canonical(pl.col("digits"), mark, group) + pl.col("power").fill_null("")
        return (
            pl.when(number.cast(pl.Float64, strict=False).is_finite())
            .then(number)
            .otherwise("hours")
            .alias(mark)
        )

    unit = pl.coalesce(
        "before", "after", pl.when(pl.col("hours").is_not_null()).then(pl.lit(HOURS)), pl.lit("")
    )
    return parts.select(spelled(".", ","), spelled(",", "."), "limit", unit=unit.replace(_SAME_UNIT))


def _hours(texts: pl.Expr) -> pl.Expr:
    clock = texts.str.extract_groups(_CLOCK)
    hours, minutes, seconds = (clock.struct.field(name).cast(pl.Float64) for name in "hms")
    length = ((hours * 3600 + minutes * 60 + seconds.fill_null(0)) / 3600).round(HOUR_DIGITS)
    return clock.struct.field("minus").fill_null("") + length.cast(pl.String)


def beyond(limit: str, number: str) -> str:
    """A laboratory value as a number: <0.01 is 0.009, >90 is 90.1, and ≥90 is 90.

    It depends on the cell alone, so every file is read alike.
    """
    value = Decimal(number)
    step = Decimal({"<": -1, ">": 1}.get(limit, 0)).scaleb(-places(value) - 1)
    return plain(EXACT.add(value, step))
