"""The options of `count` and `plan`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.options.declaration import Section, Syntax, check_kinds, flag_of, option, parsed
from pactron.options.syntax import SECONDS, SHARE, items, items_text, limit, one, pairs, texts

USUAL_WEIGHT = USUAL_TERMS = 5
USUAL_DIGITS = 3
USUAL_CLEARED = 0.25

Range = tuple[int, int]

_GOAL = Section("The goal")
KIND_OF_MODEL = Section("The kind of model")
_TEST = Section("Testing a finished model")
_RECRUITS = Section("Recruiting")
_RILEY = Section("Estimates by Riley's criteria")
_PILOT = Section("A pilot table")
_GENERAL = Section("Options")  # An option with no section would come before the others.


def _range(text: str) -> Range:
    low, high = map(int, text.split(":"))
    return low, high


def _range_text(ends: Range) -> str:
    return ":".join(map(str, ends))


def _range_form(name: str) -> str:
    return f"two whole numbers, as in {mention(name)}=-2:3"


_RANGES = Syntax(
    "LOW:HIGH",
    lambda name, typed: tuple(parsed(name, text, _range, _range_form(name)) for text in typed),
    lambda ranges: list(map(_range_text, ranges)),
    repeatable=True,
)


def _one_guess(name: str, typed: Sequence[str]) -> Any:
    if "," in typed[-1]:
        several = mention("vary", f"{flag_of(name)[2:]}={typed[-1]}")
        raise UsageError(f"{mention(name)} takes one share, such as 0.05 or 5%. For several, give {several}.")
    return SHARE.parse(name, typed)


_GUESS = replace(SHARE, parse=_one_guess)


def _of_class(form: str | Syntax, text: str, default: Any = None, usual: str | None = None) -> partial[Any]:
    """An option that both jobs have. Each lists it in an order of its own."""
    return partial(option, default, form, text, KIND_OF_MODEL, usual=usual)


_features = _of_class("D", "The paper's kind: a whole weight for each of D numbers, as they stand.")
_conditions = _of_class("G", "Cards made of G yes/no conditions, listed beforehand.")
_max_weight = _of_class("K", "Weights, or points, run from -K to K.", usual=str(USUAL_WEIGHT))
_max_terms = _of_class(
    limit("N", int, "a whole number or all", "all"),
    "The most terms.",
    "usual",
    f"all for --features, else {USUAL_TERMS}",
)
_max_intercept = _of_class(
    limit("B", int, "a whole number or any", "any"),
    "The intercept runs from -B to B, or any.",
    "max_weight",
    "K",
)
_signed = _of_class("N", "This many weights have a sign fixed in advance.")
_weight_range = _of_class(_RANGES, "One weight's own range. Repeatable.", ())
_intercept_range = _of_class(
    one("LOW:HIGH", _range, _range_form("intercept_range"), _range_text), "The intercept's own range."
)


@dataclass(frozen=True, kw_only=True)
class CountOptions:
    """None for `max_terms` or `max_intercept` is no limit."""

    features: int | None = _features()
    max_weight: int | None = _max_weight()
    max_terms: int | Literal["usual"] | None = _max_terms()
    max_intercept: int | Literal["max_weight"] | None = _max_intercept()
    signed: int | None = _signed()
    weight_range: tuple[Range, ...] = _weight_range()
    intercept_range: Range | None = _intercept_range()
    conditions: int | None = _conditions()
    listing: bool = option(False, None, "List the hyperplanes of a small class.", _GENERAL, flag="--list")

    def __post_init__(self) -> None:
        check_kinds(self)


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    """None for `max_terms`, `max_intercept` or `time_limit` is no limit."""

    certified_error: float | None = option(
        None, SHARE, "The error on the certificate comes out at most this.", _GOAL
    )
    excess_error: float | None = option(
        None, SHARE, "Or: the model's true error is at most this far above the best.", _GOAL
    )
    best_error: float | None = option(
        None, _GUESS, "Your guess at the best model's true error.", _GOAL, usual="unknown"
    )
    rows: int | None = option(None, "N", "Ask backwards: what error, terms or bits do N rows support?", _GOAL)
    confidence: float = option(0.95, SHARE, "Of the promise or the certificate.", _GOAL)
    power: float = option(0.9, SHARE, "The chance that a certificate comes out as planned.", _GOAL)
    search_gap: float = option(
        0.0, SHARE, "Let the search stop this share of the rows above the fewest errors.", _GOAL
    )
    vary: Mapping[str, Sequence[Any]] | None = option(
        None,
        pairs("OPTION=VALUES", "OPTION=VALUES, as in best-error=8%,10%,12%", items, items_text),
        "A table of plans, as in best-error=8%,10%,12%. Give it once or twice.",
        _GOAL,
    )

    columns: int | None = option(
        None, "N", "Cards as fit makes them, from a table of N columns.", KIND_OF_MODEL
    )
    digits: int | None = option(
        None, "N", "The significant digits of their cuts.", KIND_OF_MODEL, usual=str(USUAL_DIGITS)
    )
    conditions: int | None = _conditions()
    features: int | None = _features()
    cost_nats: float | None = option(
        None, "NATS", "Cards whose certificate states at most this cost_nats.", KIND_OF_MODEL
    )
    max_terms: int | Literal["usual"] | None = _max_terms()
    max_weight: int | None = _max_weight()
    max_intercept: int | Literal["max_weight"] | None = _max_intercept()
    signed: int | None = _signed()
    weight_range: tuple[Range, ...] = _weight_range()
    intercept_range: Range | None = _intercept_range()
    real_weights: bool = option(False, None, "Weights of any size.", KIND_OF_MODEL)

    test_set: bool = option(False, None, "Plan the test rows, not the training rows.", _TEST)
    rule_out: bool = option(False, None, "Plan the test rows for a certified rule-out threshold.", _TEST)
    develop: bool = option(False, None, "Plan the rows to develop a card, and then to test it.", _TEST)
    true_error: float | None = option(None, _GUESS, "Your guess at the model's true error.", _TEST)
    min_sensitivity: float | None = option(None, SHARE, "The sensitivity to certify.", _TEST)
    true_sensitivity: float | None = option(None, _GUESS, "Your guess at the true one.", _TEST)
    min_specificity: float | None = option(None, SHARE, "The specificity to certify.", _TEST)
    true_specificity: float | None = option(None, _GUESS, "Your guess at the true one.", _TEST)
    prevalence: float | None = option(None, _GUESS, "The share of positives among recruits.", _TEST)
    models: int = option(1, "N", "How many models share the test rows.", _TEST)

    dropout: float = option(0.0, _GUESS, "The share of those enrolled who give no complete row.", _RECRUITS)
    rows_per_unit: float | None = option(
        None,
        "N",
        "Related rows, such as a patient's visits: how many a unit has on average.",
        _RECRUITS,
        usual="1, or as in the pilot",
    )

    auc: float | None = option(None, _GUESS, "Your guess at the score's AUC on new rows.", _RILEY)
    explained: float | None = option(
        None, _GUESS, "Or: at its Nagelkerke R-squared.", _RILEY, usual="0.15, to develop"
    )
    decision_risk: float | None = option(
        None, SHARE, "Also measure the net benefit of treating from this risk.", _RILEY
    )
    widths: Mapping[str, float] | None = option(
        None,
        pairs("MEASURE=WIDTH", "MEASURE=WIDTH, as in slope=0.3", float),
        "How wide an interval may be: auc, slope, observed-expected or net-benefit. Repeatable.",
        _RILEY,
        flag="--width",
        usual="0.1 for the AUC, else 0.2",
    )

    pilot: tuple[str, ...] = option(
        (), texts("DATA"), "Estimate the guesses and the kind of card from this table.", _PILOT
    )
    target: str | None = option(None, "COLUMN", "The column to predict.", _PILOT)
    positive: tuple[str, ...] = option((), texts("LABELS"), "The labels of the positive class.", _PILOT)
    ignore: tuple[str, ...] = option((), texts("COLUMNS"), "Do not read these columns at all.", _PILOT)
    clears: float | None = option(
        None,
        SHARE,
        "A rule-out threshold is worth having if it clears this share of the negatives.",
        _PILOT,
        usual=str(USUAL_CLEARED),
    )
    time_limit: float | None = option(30.0, SECONDS, "For all searches together, or none.", _PILOT)
    seed: int = option(0, "N", "For the folds of its cross-validation.", _PILOT)

    def __post_init__(self) -> None:
        check_kinds(self)
