"""What every command prints with: results on standard output, the rest on standard error."""

import sys
from typing import Annotated, Any

import msgspec
import typer

from pactron.core.wording import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def say(*lines: str) -> None:
    """Print lines of a result."""
    for line in lines:
        print(printable(line))


def note(message: str) -> None:
    """Print a remark, a warning or an error."""
    print(printable(message), file=sys.stderr, flush=True)


def print_json(result: Any) -> None:
    """Print one object. Decimals become JSON numbers with all of their digits."""
    encoded = msgspec.json.Encoder(decimal_format="number").encode(result)
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(encoded) + b"\n")
    sys.stdout.buffer.flush()
