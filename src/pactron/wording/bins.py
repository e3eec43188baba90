"""A column's bins as the conditions that describe them, with their training rows."""

from bisect import bisect_left
from collections.abc import Iterator
from decimal import Decimal
from typing import assert_never

from pactron.base.numbers import ordered_text
from pactron.core.bins import Bin, bins_of, has_bins
from pactron.core.cards import Card, Term
from pactron.core.columns import YES_NO
from pactron.core.profile import LevelProfile, NumberProfile
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.core.specs import level_order, special_codes
from pactron.documents.blocks import Words
from pactron.wording.terms import Wording

_MOST_NAMED = 6  # Other levels beyond so many are not listed.


def reads_as_bins(card: Card, spec: ColumnSpec) -> bool:
    """Whether the column has bins, and no range of them seems to hold a value that has its own."""
    if not has_bins(card, spec.name):
        return False
    bins = bins_of(card, spec)
    if any(each.kind == "range" and each.low is each.high is None and each.points for each in bins):
        return False  # Such a range prints as "anything else", which stands for no points.
    codes = {each.low for each in bins if each.kind == "code"}
    uncut = all(
        each.low is None and each.high is None and not each.points for each in bins if each.kind == "range"
    )
    return uncut or codes <= special_codes([card], spec.name)


def bin_lines(
    model: ModelRecord, card: Card, spec: ColumnSpec, wording: Wording
) -> Iterator[tuple[Term, Words, int | None]]:
    """Each bin as a term with the bin's points, its words, and its training rows if they are known."""
    bins = bins_of(card, spec)
    profile = model.profile
    seen = next((each for each in profile.columns if each.name == spec.name), None) if profile else None
    counts = [None if seen is None else _rows(each, bins, spec, seen) for each in bins]
    if None in counts:
        counts = [None] * len(bins)
    order = level_order(model, spec.name)
    lines = list(zip(bins, counts, strict=True))
    if order:
        lines.sort(key=lambda line: min(map([*order, *line[0].levels].index, line[0].levels), default=1e9))
    for each, rows in lines:
        if each.kind == "missing" and not (each.points or spec.had_missing):
            continue
        if each.kind == "other" and spec.kind == "yesno" and len(bins) > len(YES_NO) + 1:
            continue
        term = _term(each, spec, order)
        unbounded = each.kind == "range" and each.low is None and each.high is None
        if unbounded or (each.kind == "other" and not 0 < len(each.levels) <= _MOST_NAMED):
            yield term, (wording.name(spec.name), " is anything else"), rows
        else:
            yield term, wording.words(term), rows


def _term(each: Bin, spec: ColumnSpec, order: tuple[str, ...]) -> Term:
    name, points = spec.name, each.points

    def text(number: Decimal | None) -> str:
        assert number is not None and spec.kind in ("number", "date", "datetime")
        return ordered_text(number, spec.kind)

    match each.kind:
        case "missing":
            return Term(name, "missing", None, points)
        case "code":
            return Term(name, "==", text(each.low), points)
        case "levels" | "other":
            levels = tuple(sorted(each.levels, key=[*order, *each.levels].index))
            if len(levels) == 1:
                return Term(name, "=", levels[0], points)
            return Term(name, "in", None, points, levels)
        case "range":
            ends = []
            if each.low is not None:
                ends.append(Term(name, ">=" if each.includes_low else ">", text(each.low)))
            if each.high is not None:
                ends.append(Term(name, "<=" if each.includes_high else "<", text(each.high)))
            if len(ends) == 2:
                return Term(name, "all", None, points, parts=tuple(ends))
            return Term(name, ends[0].op, ends[0].value, points) if ends else Term(name, "missing")
        case _:
            assert_never(each.kind)


def _rows(
    each: Bin, bins: tuple[Bin, ...], spec: ColumnSpec, seen: NumberProfile | LevelProfile
) -> int | None:
    if each.kind == "missing":
        return seen.missing
    if isinstance(seen, LevelProfile):
        key = spec.spelling.key
        named = {key(level) for other in bins if other.kind == "levels" for level in other.levels}
        inside = {key(level) for level in each.levels}
        return sum(
            rows
            for level, rows in seen.levels.items()
            if (key(level) not in named if each.kind == "other" else key(level) in inside)
        )
    codes = dict(seen.codes)
    if each.kind == "code":
        return codes.get(float(each.low or 0))
    # The profile counts the rows up to and including each cut, so it cannot place a value on a `>=`.
    if each.includes_low or (each.high is not None and not each.includes_high):
        return None
    own = {float(other.low or 0) for other in bins if other.kind == "code"}
    low, high = (
        float("-inf" if each.low is None else each.low),
        float("inf" if each.high is None else each.high),
    )
    unnamed = sum(rows for code, rows in codes.items() if code not in own and low < code <= high)
    return _rows_up_to(high, seen) - _rows_up_to(low, seen) + unnamed


def _rows_up_to(cut: float, seen: NumberProfile) -> int:
    """For a cut of the card: the histogram has it, or a later one with no value in between."""
    if seen.low is None or cut < seen.low:
        return 0
    return sum(seen.histogram.counts[: bisect_left(seen.histogram.cuts, cut) + 1])
