"""Users' text and counts, as parts of a message."""

import os
import re
import shlex
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

WIDTH = 88
# Persian and Indic words and many emoji need these two, and nothing obeys them.
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """`text` on one line, with nothing that a terminal would obey or that would reorder the line."""
    return "".join(
        char.encode("unicode_escape").decode()
        if unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") and char not in _JOINERS
        else char
        for char in text
    )


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or nothing."""
    by_fold = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_fold, n=1, cutoff=0.5)
    return f" Did you mean {by_fold[nearest[0]]!r}?" if nearest else ""


def quoted(text: object, most: int = 60) -> str:
    """The user's text for a message, cut short if it is long."""
    whole = str(text)
    return repr(whole if len(whole) <= most else whole[: most - 1] + "…")


def shown_path(path: str | os.PathLike[str]) -> str:
    """A path in quotes for a message. Unlike `repr`, it leaves Windows' backslashes single."""
    text = printable(os.fspath(path))
    return f'"{text}"' if "'" in text and '"' not in text else f"'{text}'"


def shell_command(words: Iterable[str], *, windows: bool = sys.platform == "win32") -> str:
    """A command to paste into this platform's shell."""
    return " ".join(map(_windows_word, words)) if windows else shlex.join(words)


def install_command(package: str) -> str:
    """The command that adds a package to this environment, which may have no pip of its own."""
    python = "python" if sys.platform == "win32" else "python3"
    return shell_command([python, "-m", "pip", "--python", sys.executable, "install", package])


def _windows_word(word: str) -> str:
    """Double quotes suit both cmd and PowerShell. What they cannot hold is quoted for PowerShell."""
    if re.fullmatch(r"--?[a-z][a-z\d-]*|\w[\w./\\:=+-]*", word):
        return word
    if not re.search(r'[$`"“”„]|%.*%|\\$', word):
        return f'"{word}"'
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def quoted_list(texts: Iterable[object], most: int = 6) -> str:
    every = list(texts)
    shown = ", ".join(map(quoted, every[:most]))
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], last: str = "and") -> str:
    *others, final = items
    return f"{', '.join(others)} {last} {final}" if others else final


def paragraph(text: str, first: str = "", later: str = "", width: int = WIDTH) -> list[str]:
    """`text` as printable lines, after `first` and then after `later`. It breaks only at spaces."""
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """`rows` as lines of columns. `sides` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
