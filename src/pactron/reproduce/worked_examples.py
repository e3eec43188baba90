"""The worked examples of the paper and the slides: what was printed, beside what the formulas give."""

import math
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context
from typing import Literal

from pactron.theory import paper, slides
from pactron.theory.counting import count_hyperplanes

Verdict = Literal["reproduced", "not reproduced", "corrected"]

# Transcribed from the paper. Every other number below is computed.
_PRINTED_ROWS = 45083
_PRINTED_HYPERPLANES = 5.58e16
_PRINTED_COUNTS = {220000: 3.54e16, 260000: 5.84e16}
_PRINTED_BITS = 19


@dataclass(frozen=True)
class Finding:
    example: str
    quantity: str
    printed: str
    recomputed: str
    verdict: Verdict
    note: str


def paper_example() -> list[Finding]:
    example = "paper: d = 2, delta = 0.05, epsilon = 0.025, R = 0.1"
    rows = paper.equation_10_rows(slides.vc_dimension(2), 0.025, 0.1)
    even = paper.break_even(2, 0.025, 0.1)
    allowed = math.exp(even.ln_hyperplanes)
    printed_weight = paper.least_weight_beyond(2, math.log(_PRINTED_HYPERPLANES))
    assert printed_weight is not None

    def finding(quantity: str, printed: float, value: float | None, agrees: bool, note: str) -> Finding:
        verdict: Verdict = "reproduced" if agrees else "not reproduced"
        return Finding(example, quantity, _text(printed), _text(value), verdict, note)

    counts = {weight: count_hyperplanes(2, weight) for weight in _PRINTED_COUNTS}
    return [
        finding(
            "rows by the corrected (10)",
            _PRINTED_ROWS,
            rows.rows,
            rows.rows == _PRINTED_ROWS,
            f"The paper's figure is right, though its (10) as printed gives {rows.printed}.",
        ),
        finding(
            "hyperplanes that (6) allows",
            _PRINTED_HYPERPLANES,
            allowed,
            _starts_as(allowed, _PRINTED_HYPERPLANES),
            f"(6) gives {_text(allowed)} at {even.rows} rows.",
        ),
        *(
            finding(
                f"N_2({weight})",
                printed,
                counts[weight],
                _starts_as(counts[weight], printed),
                "The print keeps the first three digits.",
            )
            for weight, printed in _PRINTED_COUNTS.items()
        ),
        finding(
            "bits at the break-even",
            _PRINTED_BITS,
            even.bits,
            even.bits == _PRINTED_BITS,
            f"k = {even.max_weight}. The printed {_text(_PRINTED_HYPERPLANES)} would give "
            f"k = {printed_weight} and {paper.weight_bits(printed_weight).value} bits.",
        ),
    ]


def slides_example(features: int = 2) -> list[Finding]:
    """The slides leave d open, so their side is the printed expression at `features`."""
    example = f"slides: d = {features}, delta = 1/8, epsilon = 0.1"
    upper = slides.example_upper_bound(features)
    lower = slides.lower_bound(slides.vc_dimension(features), 0.1, confidence=0.875)
    assert upper.printed is not None and lower.printed is not None
    false = "8v/epsilon^2 is false. v/(512 epsilon^2) is proved, for epsilon below 0.088 only."
    return [
        Finding(
            example,
            "upper bound on the rows",
            str(math.ceil(upper.printed)),
            str(upper.rows),
            "corrected",
            upper.note,
        ),
        Finding(
            example, "lower bound on the rows", f"{lower.printed:.0f}", _text(lower.value), "corrected", false
        ),
    ]


def _starts_as(value: float, printed: float) -> bool:
    return float(Context(prec=3, rounding=ROUND_DOWN).create_decimal(value)) == printed


def _text(value: float | None) -> str:
    return f"{value:.3g}".replace("e+", "e") if isinstance(value, float) else str(value)
