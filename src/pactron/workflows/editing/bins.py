"""Changes to the bins of one column, and the terms that give them. No row has a say here."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from msgspec.structs import replace as with_fields

from pactron.base.errors import UsageError
from pactron.base.numbers import EXACT, ordered_text, whole_if_possible
from pactron.core.bins import Bin
from pactron.core.cards import Term
from pactron.core.record import ColumnSpec

Bins = tuple[Bin, ...]


def with_named_levels(bins: Bins, spec: ColumnSpec, order: Sequence[str]) -> Bins:
    """Only rare and unknown levels stay in the bin `other`. Ordered levels go from lowest to highest."""
    named = [replace(each, kind="levels") for each in bins if each.levels]
    if order:
        named.sort(key=lambda each: min([*order, level].index(level) for level in each.levels))
    is_open = spec.kind == "text" and (spec.has_rare_levels or not spec.levels)
    others = (Bin("other", each.points) for each in bins if each.kind == "other" and is_open)
    return (*named, *others, *(each for each in bins if each.kind not in ("levels", "other")))


def as_terms(bins: Bins, spec: ColumnSpec) -> tuple[Term, ...]:
    """A term for each bin. One that holds all that the others leave has none, and counts as 0 points."""
    rest = next((each for each in bins if _is_rest(each)), None)
    base = 0 if rest is None else rest.points
    codes = tuple(cut_text(each.low, spec) for each in bins if each.kind == "code" and each.low is not None)
    return tuple(
        with_fields(
            _condition(each, spec, codes), points=whole_if_possible(EXACT.subtract(each.points, base))
        )
        for each in bins
        if each is not rest
    )


def _is_rest(each: Bin) -> bool:
    return each.kind == "other" or (each.kind == "range" and each.low is None and each.high is None)


def _condition(each: Bin, spec: ColumnSpec, codes: tuple[str, ...]) -> Term:
    name = spec.name
    if each.kind == "missing":
        return Term(name, "missing")
    if each.kind == "levels":
        return Term(name, "in", levels=each.levels) if each.levels[1:] else Term(name, "=", each.levels[0])
    low, high = (None if end is None else cut_text(end, spec) for end in (each.low, each.high))
    if each.kind == "code":
        return Term(name, "==", low)
    above = Term(name, ">=" if each.includes_low else ">", low, excluding=codes)
    below = Term(name, "<=" if each.includes_high else "<", high, excluding=codes)
    return below if low is None else above if high is None else Term(name, "all", parts=(above, below))


def cut_text(cut: Decimal, spec: ColumnSpec) -> str:
    assert spec.kind != "text" and spec.kind != "yesno"
    return ordered_text(cut, spec.kind)


def cuts_of(bins: Bins) -> list[Decimal]:
    return [each.high for each in bins if each.kind == "range" and each.high is not None]


def with_points(bins: Bins, points: dict[int, int | Decimal]) -> Bins:
    return tuple(replace(each, points=points.get(place, each.points)) for place, each in enumerate(bins))


def with_cut_moved(bins: Bins, place: int, cut: Decimal, spec: ColumnSpec) -> Bins:
    """The cut that ends the bin at `place`."""
    below, above = bins[place], bins[place + 1]
    if below.kind != "range" or above.kind != "range":
        raise UsageError("That bin has no cut to move.")
    _check_between(cut, below.low, above.high, spec)
    return (*bins[:place], replace(below, high=cut), replace(above, low=cut), *bins[place + 2 :])


def with_cut_added(bins: Bins, place: int, cut: Decimal, spec: ColumnSpec) -> Bins:
    whole = bins[place]
    _check_between(cut, whole.low, whole.high, spec)
    parts = replace(whole, high=cut, includes_high=True), replace(whole, low=cut, includes_low=False)
    return (*bins[:place], *parts, *bins[place + 1 :])


def with_levels_apart(bins: Bins, place: int) -> Bins:
    whole = bins[place]
    if len(whole.levels) < 2:
        raise UsageError("That bin has only one value, so it cannot be split.")
    return (*bins[:place], *(replace(whole, levels=(level,)) for level in whole.levels), *bins[place + 1 :])


def merged(bins: Bins, first: int, second: int) -> Bins:
    """Two neighbouring ranges, or any two groups of levels. The result has the place of the `first`."""
    one, other = bins[first], bins[second]
    if one.kind == other.kind == "levels" and first < second:
        joined = replace(one, levels=one.levels + other.levels)
    elif one.kind == other.kind == "range" and second == first + 1:
        joined = replace(one, high=other.high, includes_high=other.includes_high)
    else:
        raise UsageError("Only two neighbouring ranges, or two groups of values, can be merged.")
    if len(bins) == 2:
        raise UsageError("With a single bin the column would say nothing. Drop it instead.")
    return (*bins[:first], joined, *bins[first + 1 : second], *bins[second + 1 :])


def _check_between(cut: Decimal, low: Decimal | None, high: Decimal | None, spec: ColumnSpec) -> None:
    if (low is not None and cut <= low) or (high is not None and cut >= high):
        sides = {"above": low, "below": high}
        ends = (f"{side} {cut_text(end, spec)}" for side, end in sides.items() if end is not None)
        raise UsageError(f"This cut must lie {' and '.join(ends)}. To go further, merge two bins first.")
