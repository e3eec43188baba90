"""What a page and a Word file both do to text: real signs, and right-to-left words kept in their place."""

import re
from collections.abc import Iterator

_LEADING_MINUS = re.compile(r"(?<![^ (])-(?=\d)")
_SIGNS = {"<=": "≤", ">=": "≥", "<": "<", ">": ">"}
_RELATION = re.compile("([<>]=?) ")
# The blocks that Unicode keeps for Hebrew, Arabic and the other scripts that run from right to left.
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_BACKWARDS = re.compile(f"({_LETTER}(?:[-'\" _\u200c\u200d\\d]*{_LETTER})*(?:_?\\d+)?)")


def minus(figure: str) -> str:
    """A number of ours with real minus signs. Not for the user's text, which stays as it was typed."""
    return _LEADING_MINUS.sub("−", figure)


def with_signs(words: str) -> str:
    """Our own words of a condition."""
    return _RELATION.sub(lambda found: _SIGNS[found[1]] + "\N{NO-BREAK SPACE}", minus(words))


def by_direction(text: str) -> Iterator[tuple[str, bool]]:
    """The pieces of `text`, and whether each runs from right to left.

    Such a piece must be isolated, or it would take the signs and numbers after it to its other side.
    """
    return ((piece, bool(place % 2)) for place, piece in enumerate(_BACKWARDS.split(text)) if piece)
