"""The options of `formula`, `bounds`, `shatter`, `trace` and `reproduce`."""

from dataclasses import dataclass
from typing import Literal

from pactron.options.declaration import Section, check_kinds, option
from pactron.options.syntax import SHARE, texts

ImageFormat = Literal["png", "svg", "pdf"]
Across = Literal["epsilon", "features"]

MOST_PASSES = 100

_RARER = Section("For a few formulas")


@dataclass(frozen=True, kw_only=True)
class FormulaOptions:
    """The arguments of all formulas. Each formula takes a few, and refuses the others."""

    features: int | None = option(None, "D", "d, the number of inputs.")
    max_weight: int | None = option(None, "K", "k: weights run from -k to k.")
    rows: int | None = option(None, "N", "n, the number of training rows.")
    epsilon: float | None = option(None, SHARE, "The excess error, or the deviation.")
    delta: float | None = option(None, SHARE, "The chance of failure.", usual="0.05")
    risk: float | None = option(None, SHARE, "R, a true error.")
    c1: float | None = option(None, "C", "The theorem's lower constant.", usual="1")
    c2: float | None = option(None, "C", "The theorem's upper constant.", usual="1")
    confidence: float | None = option(None, SHARE, "1 - delta, in place of --delta.", _RARER)
    vc_dimension: int | None = option(None, "V", "v.", _RARER, usual="d + 1")
    classifiers: int | None = option(None, "M", "|C|.", _RARER, usual="counted from d and k")
    variance: float | None = option(None, "NUMBER", "sigma^2, in (2) and (3).", _RARER)
    bound: float | None = option(None, "NUMBER", "c, the largest size in (2) and (3).", _RARER)
    radius: float | None = option(None, "NUMBER", "The length of the longest row.", _RARER)
    norm: float | None = option(None, "NUMBER", "The length of a separating (w, b).", _RARER)
    margin: float | None = option(None, "NUMBER", "Its least y(w.x + b).", _RARER)


@dataclass(frozen=True, kw_only=True)
class BoundsOptions:
    across: Across = option("epsilon", None, "What varies.")
    curves: tuple[str, ...] = option(
        (), texts("NAMES"), "Only these curves, by their names in the table.", flag="--curve", usual="all"
    )
    features: int | None = option(None, "D", "d, while epsilon varies.", usual="2")
    excess_error: float | None = option(
        None, SHARE, "epsilon, while d varies.", flag="--epsilon", usual="0.05"
    )
    max_weight: int = option(4, "K", "k: integer weights run from -k to k.")
    best_error: float = option(0.1, SHARE, "R, the best true error in the class.")
    confidence: float = option(0.95, SHARE, "1 - delta.")

    def __post_init__(self) -> None:
        check_kinds(self)


@dataclass(frozen=True, kw_only=True)
class ShatterOptions:
    features: int = option(2, "D", "d, the number of inputs.")


@dataclass(frozen=True, kw_only=True)
class TraceOptions:
    target: str | None = option(None, "COLUMN", "The column to predict.")
    positive: tuple[str, ...] = option(
        (), texts("LABELS"), "The labels of the positive class.", usual="1, true, yes or the rarer"
    )
    ignore: tuple[str, ...] = option((), texts("COLUMNS"), "Do not read these columns at all.")
    max_iter: int = option(MOST_PASSES, "N", "The most passes over the rows.")

    def __post_init__(self) -> None:
        check_kinds(self)


@dataclass(frozen=True, kw_only=True)
class ReproduceOptions:
    image_format: ImageFormat = option("png", None, "Of the figures.")
    repeats: int = option(50, "N", "Samples of each size in the simulation; 0 leaves it out.")
    seed: int = option(0, "N", "For the simulation.")

    def __post_init__(self) -> None:
        check_kinds(self)
