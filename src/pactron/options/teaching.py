"""The options of `formula`, `bounds`, `shatter`, `trace` and `reproduce`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pactron.base.errors import UsageError
from pactron.options.declaration import Section, Syntax, check_kinds, option, parsed
from pactron.options.syntax import SHARE, number_text, one, texts

ImageFormat = Literal["png", "svg", "pdf"]
Across = Literal["epsilon", "features"]
Order = Sequence[int] | Literal["reverse", "random"]

MOST_PASSES = 100

_PAPERS = "the paper's"
_RARER = Section("For a few formulas")


def _joined(values: Any) -> str:
    return values if isinstance(values, str) else ",".join(map(number_text, values))


def _floats(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


def _wholes(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


def _shares(text: str) -> tuple[float, ...]:
    try:
        return tuple(SHARE.parse("share", [item]) for item in text.split(","))
    except UsageError as error:
        raise ValueError(text) from error


def _whole_list(metavar: str) -> Syntax:
    return one(metavar, _wholes, "whole numbers such as 4 or 4,16", _joined)


_SHARES = one("SHARES", _shares, "shares such as 0.1 or 5%,20%", _joined)
_POINTS = Syntax(
    "X,Y",
    lambda name, typed: tuple(parsed(name, text, _floats, "numbers such as 1,-2.5") for text in typed),
    lambda points: list(map(_joined, points)),
    repeatable=True,
)
_ORDER = one(
    "ROWS",
    lambda text: text if text in ("reverse", "random") else _wholes(text),
    "rows such as 3,1,2, or reverse or random",
    _joined,
)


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
    across: Across | None = option(None, None, "What varies.", usual="epsilon; features for --break-even")
    places: tuple[float, ...] | None = option(
        None,
        one("VALUES", _shares, "numbers such as 1,10,100", _joined),
        "The values that it takes, as in 1,10,100.",
        flag="--at",
    )
    break_even: bool = option(False, None, "In place of rows, the k from which (6) asks more than (10).")
    curves: tuple[str, ...] = option(
        (), texts("NAMES"), "Only these curves, by their names in the table.", flag="--curve", usual="all"
    )
    features: int | None = option(None, "D", "d, while epsilon varies.", usual="2")
    excess_error: float | None = option(
        None, SHARE, "epsilon, while d varies.", flag="--epsilon", usual="0.05"
    )
    max_weight: int | None = option(None, "K", "k: integer weights run from -k to k.", usual="4")
    best_error: float = option(0.1, SHARE, "R, the best true error in the class.")
    confidence: float = option(0.95, SHARE, "1 - delta.")

    def __post_init__(self) -> None:
        check_kinds(self)


@dataclass(frozen=True, kw_only=True)
class ShatterOptions:
    features: int | None = option(None, "D", "d, the number of inputs.", usual="2")
    points: tuple[tuple[float, ...], ...] = option(
        (),
        _POINTS,
        "A point of your own, with any number of coordinates. Repeat it for each.",
        flag="--point",
    )


@dataclass(frozen=True, kw_only=True)
class TraceOptions:
    target: str | None = option(None, "COLUMN", "The column to predict.")
    positive: tuple[str, ...] = option(
        (), texts("LABELS"), "The labels of the positive class.", usual="1, true, yes or the rarer"
    )
    ignore: tuple[str, ...] = option((), texts("COLUMNS"), "Do not read these columns at all.")
    max_iter: int = option(MOST_PASSES, "N", "The most passes over the rows.")
    start: tuple[float, ...] | None = option(
        None,
        one("W,B", _floats, "numbers such as 1,-2,0", _joined),
        "The first weights, and then b.",
        usual="all 0",
    )
    order: Order | None = option(
        None,
        _ORDER,
        "The rows to visit first, as in 3,1,2; or reverse; or random, anew in each pass.",
        usual="the table's",
    )
    seed: int | None = option(None, "N", "For --order random.", usual="0")

    def __post_init__(self) -> None:
        check_kinds(self)


@dataclass(frozen=True, kw_only=True)
class ReproduceOptions:
    image_format: ImageFormat = option("png", None, "Of the figures.")
    features: tuple[int, ...] | None = option(
        None, _whole_list("D"), "d in both figures; several give a panel each.", usual=_PAPERS
    )
    max_weight: tuple[int, ...] | None = option(
        None, _whole_list("K"), "k in both figures, likewise.", usual=_PAPERS
    )
    best_error: tuple[float, ...] | None = option(None, _SHARES, "R in figure 2, likewise.", usual=_PAPERS)
    excess_error: tuple[float, ...] | None = option(
        None, _SHARES, "epsilon in figure 1, likewise.", flag="--epsilon", usual=_PAPERS
    )
    sizes: tuple[int, ...] | None = option(
        None,
        _whole_list("ROWS"),
        "The training rows in the simulation, as in 10,100,1000.",
        usual="25 to 6400",
    )
    repeats: int = option(50, "N", "Samples of each size in the simulation; 0 leaves it out.")
    seed: int = option(0, "N", "For the simulation.")

    def __post_init__(self) -> None:
        check_kinds(self)
