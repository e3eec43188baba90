"""Patterns mean the same on every supported Python."""

import re
from pathlib import Path

SOURCES = sorted((Path(__file__).parents[2] / "src").rglob("*.py"))
_BRACKET = re.compile(r"\\.|\(\?.|\(|\)(?:[*+?]|\{[\d,]+\})\+|\)")


def loosely_repeated(text):
    """Where each group starts that is repeated possessively and is not atomic."""
    opened = []
    for found in _BRACKET.finditer(text):
        if found[0].startswith("("):
            opened.append(found)
        elif found[0].startswith(")") and opened:
            start = opened.pop()
            if found[0] != ")" and start[0] != "(?>":
                yield start.start()


def test_a_group_that_is_repeated_possessively_is_atomic():
    """Before Python 3.11.5, any other group keeps the characters of a last repeat that failed halfway."""
    assert list(loosely_repeated(r"x(?:a(b)?\)c)*+(?>ab)++(?:ab)+")) == [1]
    texts = {path: path.read_text(encoding="utf-8") for path in SOURCES}
    found = [(path.name, text[at : at + 30]) for path, text in texts.items() for at in loosely_repeated(text)]
    assert texts and not found
