"""How the values of a fit's options are typed on the command line, and written into a recipe."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from pactron.base.messages import listed
from pactron.core.objectives import OBJECTIVES
from pactron.options.declaration import Syntax, parsed, several
from pactron.options.syntax import items, items_text, limit, number_text, one, pairs

NEAR_WORD = "STARTING_CARD"  # In a recipe, for a starting card that had no file.


def _objective(text: str) -> str:
    if (name := text.replace("-", "_")) not in OBJECTIVES:
        raise ValueError(text)
    return name


def _objective_word(name: str) -> str:
    return name.replace("_", "-")


def _range_text(given: Any) -> str:
    if isinstance(given, str):
        return given
    return ":".join("" if end is None else str(end) for end in several(given))


_LIMIT_PAIRS = pairs("COLUMNS=N", "columns, = and a whole number, as in a,b=1", int)
_WEIGHT_PAIRS = pairs("LABEL=COST", "LABEL=COST, or balanced alone", float, number_text)


def _term_limits(name: str, typed: Sequence[str]) -> dict[tuple[str, ...], int]:
    return {items(columns): most for columns, most in _LIMIT_PAIRS.parse(name, typed).items()}


def _term_limit_words(given: Mapping[Any, int]) -> list[str]:
    return [f"{items_text(columns)}={most}" for columns, most in given.items()]


def _class_weight(name: str, typed: Sequence[str]) -> Any:
    return "balanced" if list(typed) == ["balanced"] else _WEIGHT_PAIRS.parse(name, typed)


def _class_weight_words(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else _WEIGHT_PAIRS.write(given)


def _model_word(given: Any) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else NEAR_WORD


def _folds(name: str, typed: Sequence[str]) -> int | bool:
    if typed[-1].casefold() in ("", "none"):
        return not typed[-1]
    return parsed(name, typed[-1], int, "a whole number, or none")


def _folds_words(given: Any) -> list[str]:
    if not given:
        return ["none"]
    return ["" if str(given) == "True" else str(given)]


_OBJECTIVE_WORDS = list(map(_objective_word, OBJECTIVES))
OBJECTIVE = one(
    f"<{'|'.join(_OBJECTIVE_WORDS)}>", _objective, listed(_OBJECTIVE_WORDS, "or"), _objective_word
)
TERMS = limit("N", int, "a whole number, all or auto", "all", "auto", "usual")
INTERCEPT = limit("B", int, "a whole number or any", "any")
CUTS = pairs("[COLUMN=]CUTS", "COLUMN=CUT,CUT", items, items_text, for_all=True)
BINS = pairs("COLUMN=CUTS", "COLUMN=CUT,CUT", items, items_text)
SHAPES = pairs("[COLUMN=]SHAPE", "COLUMN=SHAPE", for_all=True)
STEPS = pairs("[COLUMN=]STEP", "COLUMN=STEP", for_all=True)
LEVELS = pairs("COLUMN=LEVELS", "COLUMN=LEVEL,LEVEL", items, items_text, at_first=True)
ORDER = pairs("COLUMN=LEVELS", "COLUMN=LOWEST,...,HIGHEST", items, items_text, at_first=True)
CODES = pairs("[COLUMN=]CODES", "COLUMN=CODE,CODE", items, items_text, for_all=True)
POINTS = pairs("COLUMN=RANGE", "COLUMN=+, COLUMN=- or COLUMN=LOW:HIGH", write=_range_text)
TERM_LIMITS = Syntax(_LIMIT_PAIRS.metavar, _term_limits, _term_limit_words, repeatable=True)
CLASS_WEIGHT = Syntax(_WEIGHT_PAIRS.metavar, _class_weight, _class_weight_words, repeatable=True)
FOLDS = Syntax("[K]", _folds, _folds_words)
MODEL = one("MODEL", str, "a model file", _model_word)
