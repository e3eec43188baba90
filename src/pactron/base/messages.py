"""Messages, and their parts: the options that they name, users' text and counts."""

import os
import re
import shlex
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Self

WIDTH = 88
# Persian and Indic words and many emoji need these two, and nothing obeys them.
_JOINERS = "\u200c\u200d"
# Unicode reserves these three for a program's own use, so they can carry an option through any f-string.
_OPEN, _VALUE, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
_MENTION = re.compile(f"{_OPEN}(\\w+)(?:{_VALUE}([^{_CLOSE}]*))?{_CLOSE}")

# How a front end writes an option, from its name and the value, if any, that a message suggests.
OptionStyle = Callable[[str, str | None], str]


def mention(option: str, value: object = None) -> str:
    """An option within the text of a `Message`, under its Python name and perhaps with a value to try."""
    return f"{_OPEN}{option}{'' if value is None else f'{_VALUE}{value}'}{_CLOSE}"


def as_keyword(option: str, value: str | None) -> str:
    return option if value is None else f"{option}={value}"


class Message(str):
    """Text that knows which options it mentions. As a string, it writes them as Python does.

    To build another message around it, use `source`, which still holds the mentions.
    """

    source: str

    def __new__(cls, text: str) -> Self:
        source = text.source if isinstance(text, Message) else text
        message = super().__new__(cls, _styled(source, as_keyword))
        message.source = source
        return message

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(found[1] for found in _MENTION.finditer(self.source)))

    def styled(self, style: OptionStyle) -> str:
        return _styled(self.source, style)


class Aside(Message):
    """Advice that can wait until the user asks for the details."""


def as_message(text: str) -> Message:
    return text if isinstance(text, Message) else Message(text)


def _styled(source: str, style: OptionStyle) -> str:
    return _MENTION.sub(lambda found: style(found[1], found[2]), source)


def printable(text: str) -> str:
    """`text` on one line, with nothing that a terminal would obey or that would reorder the line."""
    if text.isprintable():
        return "".join([text, ""])  # A plain string, even of a subclass.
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
