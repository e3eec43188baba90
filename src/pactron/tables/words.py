"""The words that people write for yes, no and missing. All are in the form that `fold` gives."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pactron.core.columns import fold

_YES = ("yes", "y", "true", "t", "1", "1.0", "on", "ja", "wahr", "oui", "vrai", "si", "sí", "sì", "sim")
_NO = ("no", "n", "false", "f", "0", "0.0", "off", "nein", "nee", "falsch", "non", "faux", "não", "falso")
YES_NO_CODES = {**dict.fromkeys(_NO, 0), **dict.fromkeys((*_YES, "verdadero", "vero"), 1)}

_MISSING = frozenset(("", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "(null)", "\\n"))
# Real levels in a column of text, but not among numbers, dates or yes and no.
_MISSING_VALUE = _MISSING | {
    *("none", "nil", "missing", "nat", "-nan", "(blank)", ".", "..", "-", "--", "---", "–", "—"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?", "#nv"),
}


@dataclass(frozen=True)
class MissingWords:
    """The spellings of a missing cell."""

    in_text: frozenset[str] = _MISSING
    in_values: frozenset[str] = _MISSING_VALUE
    given: frozenset[str] = frozenset()

    @classmethod
    def of(cls, missing: Collection[str], not_missing: Collection[str]) -> "MissingWords":
        given, real = frozenset(map(fold, missing)), {fold(word) for word in not_missing} - {""}
        return cls((_MISSING | given) - real, (_MISSING_VALUE | given) - real, given - real)


def are_yes_no(words: Collection[str]) -> bool:
    """Whether a column with just these words says yes or no. Noughts and ones alone are numbers."""
    if not all(word in YES_NO_CODES for word in words) or not any(word.isalpha() for word in words):
        return False
    # Single letters are as often codes (f for female), so they need their opposite and no rival pair.
    letters = {word for word in words if len(word) == 1 and word.isalpha()}
    both_answers = len({YES_NO_CODES[word] for word in words}) == 2
    return not letters or (both_answers and (letters <= {"y", "n"} or letters <= {"t", "f"}))


_IDENTIFIER = re.compile(
    r"(?:.* )?(?:id|uuid|guid|mrn|identifier)|id .*|index|idx|row|rownames?|nr|#|unnamed 0"
    r"|(?:row|record|case|sample|serial|patient|subject|participant|customer|client|account|user)"
    r" ?(?:id|no|nr|num|number)"
)


def name_words(name: str) -> str:
    """A column's name as lower-case words: `customerID` and `customer_id` are both `customer id`."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def names_an_identifier(name: str) -> bool:
    return _IDENTIFIER.fullmatch(name_words(name)) is not None
