"""The functions that read a score as a risk, a credit score and a zone."""

import math
import textwrap
from fractions import Fraction

import numpy as np

from pactron.core.scales import CreditScale, Logistic
from pactron.core.zones import zone_limits
from pactron.export.c.layout import Layout
from pactron.export.c.syntax import Lines, comment, define, function, integer, signed_type, string
from pactron.wording.classes import answer

RISK_SCALE = 10_000
_MOST_INTERVALS = 256
_FRACTION_BITS = 12  # Of a score's place between two entries of the table.
_MOST_CURVATURE = math.sqrt(3) / 18  # Of the sigmoid.


def reading_sections(layout: Layout) -> list[Lines]:
    model = layout.model
    return [
        *(_risk(layout, model.logistic) if model.logistic else []),
        *([_credit_score(layout, model.credit_scale)] if model.credit_scale else []),
        *(_zones(layout) if model.zones else []),
    ]


def _table_ends(layout: Layout, curve: Logistic) -> tuple[int, int]:
    """The whole scores beyond which the risk is within one unit of 0 or 1, or which no row can pass."""
    if not curve.slope:
        return 0, 0
    reach, logit = layout.whole.reach, math.log(RISK_SCALE - 1)
    low, high = (
        Fraction(end - curve.offset) / Fraction(curve.slope) * 10**layout.whole.digits
        for end in (-logit, logit)
    )
    return min(max(math.floor(low), -reach), reach), min(max(math.ceil(high), -reach), reach)


def _risk(layout: Layout, curve: Logistic) -> list[Lines]:
    low, high = _table_ends(layout, curve)
    shift = (max(high - low - 1, 0) // _MOST_INTERVALS).bit_length()
    unit = 10**layout.whole.digits
    entries = ((high - low) >> shift) + 1 + bool(shift)
    scores = np.array([(low + (entry << shift)) / unit for entry in range(entries)])
    risks = np.rint(curve.risk(scores) * RISK_SCALE).clip(1, RISK_SCALE - 1).astype(int)
    unsigned = "uint32_t" if layout.whole.reach < 2**31 else "uint64_t"
    body = [
        f"static const uint16_t risks[{entries}] = {{",
        *(f"    {line}" for line in textwrap.wrap(", ".join(map(str, risks)), 96)),
        "};",
        f"{layout.score_type} score = {layout.name}_score(in);",
        *[f"if (score < {low}) score = {low};"] * (low > -layout.whole.reach),
        *[f"if (score > {high}) score = {high};"] * (high < layout.whole.reach),
        f"{unsigned} offset = ({unsigned})score - ({unsigned}){low};",
    ]
    error = 1
    if shift:
        bits = min(shift, _FRACTION_BITS)
        body += [
            f"const uint16_t *entry = risks + (offset >> {shift});",
            f"uint32_t part = (uint32_t)(offset >> {shift - bits}) & {2**bits - 1};",
            f"uint32_t rise = (uint32_t)(entry[1] - entry[0]) * part + {2 ** (bits - 1)};",
            f"return (uint16_t)(entry[0] + (rise >> {bits}));",
        ]
        # A chord strays from a curve by at most width² / 8 times its curvature. Rounding adds under 2.
        error = 2 + math.ceil((curve.slope * 2**shift / unit) ** 2 / 8 * _MOST_CURVATURE * RISK_SCALE)
    else:
        body.append("return risks[offset];")
    remark = (
        f"The estimated risk of {answer(layout.model, 1)} in hundredths of a percent, from 1 to "
        f"{RISK_SCALE - 1}. It is {'interpolated in' if shift else 'read from'} a table, and is within "
        f"{error} of pactron's risk."
    )
    return [
        [define(f"{layout.macro}_RISK_SCALE", RISK_SCALE, "a risk of 100%")],
        function(remark, f"uint16_t {layout.name}_risk({layout.parameter})", body),
    ]


def _credit_score(layout: Layout, scale: CreditScale) -> Lines:
    kind, origin = signed_type(layout.whole.credit_reach).name, scale.origin * 10**layout.whole.digits
    return function(
        f"The credit score, times {layout.macro}_SCORE_SCALE. Higher is safer.",
        f"{kind} {layout.name}_credit_score({layout.parameter})",
        [f"return ({kind})({origin} - {scale.multiplier} * ({kind}){layout.name}_score(in));"],
    )


def _zones(layout: Layout) -> list[Lines]:
    name, macros, whole = layout.name, layout.zone_macros, layout.whole
    names = [zone.name for zone in layout.model.zones]
    limits = [whole.limit(limit) for limit in zone_limits(layout.model.zones)]
    # A limit that every score is on one side of is settled here, as compilers warn of such a comparison.
    tests = [
        f"if (score <= {integer(limit)}) return {macro};"
        for limit, macro in zip(limits, macros, strict=False)
        if -whole.reach <= limit < whole.reach
    ]
    last = macros[sum(limit < whole.reach for limit in limits)]
    opening = f"{layout.score_type} score = {name}_score(in);" if tests else "(void)in;"
    return [
        [comment("The zones, from the lowest scores up."), *map(define, macros, range(len(macros)), names)],
        function(
            f"The zone: one of the constants {layout.macro}_ZONE_...",
            f"int {name}_zone({layout.parameter})",
            [opening, *tests, f"return {last};"],
        ),
        function(
            "A zone as UTF-8 text.",
            f"const char *{name}_zone_name(int zone)",
            [
                *(
                    f"if (zone == {macro}) return {string(text)};"
                    for macro, text in zip(macros, names, strict=True)
                ),
                'return "";',
            ],
        ),
    ]
