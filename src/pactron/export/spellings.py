"""How a table may spell a level or a missing cell, for formats that are given text."""

import unicodedata
from decimal import Decimal

from pactron.base.numbers import PLAIN_NUMBER, plain
from pactron.core.columns import fold
from pactron.core.record import ModelRecord
from pactron.export.inputs import Input
from pactron.options.reading import HEADINGS
from pactron.tables.words import YES_NO_CODES, MissingWords


def spellings(column: Input, level: str) -> list[str]:
    """`level`, and its usual other forms if the model ignores letter case and stray spaces."""
    if not column.spec.spelling.folded:
        return [level]
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    spaced = " ".join(level.split())
    forms = (case(text) for text in (level, spaced, unicodedata.normalize("NFD", spaced)) for case in cases)
    return [form for form in dict.fromkeys(forms) if fold(form) == fold(level)]


def typed_spellings(column: Input) -> dict[str, str]:
    """Levels by the text that they turn into in a column of numbers or truth values: 007 by 7 and 7.0."""
    found: dict[str, str] = {}
    for level in column.levels.values():
        if PLAIN_NUMBER.fullmatch(level):
            found |= dict.fromkeys((plain(Decimal(level)), repr(float(level))), level)
        elif fold(level) in YES_NO_CODES:
            found["true" if YES_NO_CODES[fold(level)] else "false"] = level
    return {typed: level for typed, level in found.items() if typed not in column.levels}


def stored_headings(model: ModelRecord) -> dict[str, str]:
    """By column, the training file's heading, where it had spaces or split accents that the name has not."""
    stored = model.fitted_on.reading.get(HEADINGS) if model.fitted_on else None
    pairs = stored.items() if isinstance(stored, dict) else ()
    return {
        name: heading for name, heading in pairs if isinstance(heading, str) and fold(heading) == fold(name)
    }


def _missing_words(model: ModelRecord, column: Input) -> MissingWords:
    stored = model.fitted_on.reading if model.fitted_on else {}
    return MissingWords.of(stored.get("missing", ()), stored.get("not_missing", ())).of_column(column.name)


def gap_words(model: ModelRecord, column: Input) -> list[str]:
    """The words that `predict` takes for a missing cell in this column, in lower case."""
    gaps = _missing_words(model, column)
    if column.kind == "text":
        return sorted((gaps.in_text if column.spec.spelling.folded else {""}) - set(column.levels))
    words = set(gaps.in_values)
    for code in gap_numbers(model, column):
        # As a column of a floating or decimal type prints it.
        words |= {
            plain(code),
            repr(float(code)),
            *(f"{code:.{n}f}" for n in range(7) if round(code, n) == code),
        }
    return sorted(words)


def gap_numbers(model: ModelRecord, column: Input) -> list[Decimal]:
    """The codes, such as −999, that the model was told stand for a missing number."""
    given = _missing_words(model, column).given
    codes = (Decimal(word) for word in given if PLAIN_NUMBER.fullmatch(word))
    return sorted(code for code in codes if abs(code) < 10**15)
