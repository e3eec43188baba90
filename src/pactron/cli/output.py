"""What every command prints with: results on standard output, the rest on standard error."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from pactron.core.errors import UsageError
from pactron.core.files import write_atomically
from pactron.core.progress import clear_status
from pactron.core.wording import printable

INTERRUPTED = 130
MISMATCH = 3
_KNOWN_ENDINGS = {
    *(".arff", ".c", ".csv", ".docx", ".gz", ".h", ".html", ".json", ".jsonl", ".md"),
    *(".onnx", ".parquet", ".pdf", ".png", ".sql", ".tsv", ".xls", ".xlsx", ".zip"),
}


def say(*lines: str) -> None:
    """Print lines of a result."""
    clear_status()
    for line in lines:
        print(printable(line))


def note(message: str) -> None:
    """Print a remark, a warning or an error."""
    clear_status()
    print(printable(message), file=sys.stderr, flush=True)


def print_json(result: Any) -> None:
    """Print one object. Decimals become JSON numbers with all of their digits."""
    encoded = msgspec.json.Encoder(decimal_format="number").encode(result)
    deliver(msgspec.json.format(encoded) + b"\n", "-")


def deliver(content: str | bytes, output: str) -> None:
    """Write a file, or for `-` standard output, as UTF-8 whatever the terminal's encoding."""
    if output != "-":
        write_atomically(output, content)
        note(f"Wrote {output}.")
        return
    clear_status()
    sys.stdout.flush()
    sys.stdout.buffer.write(content.encode() if isinstance(content, str) else content)
    sys.stdout.buffer.flush()


def check_ending(output: str, own: tuple[str, ...], advice: str) -> None:
    """Refuse a name that promises another well-known format than the command writes."""
    ending = Path(output).suffix.lower()
    if ending in _KNOWN_ENDINGS and ending not in own:
        raise UsageError(f"{output!r} would not be a {ending} file. {advice}")


def print_notes(notes: Iterable[str]) -> None:
    """Show the reader's guesses."""
    for text in notes:
        note(f"Note: {text}")
