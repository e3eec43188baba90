"""The blocks of a document."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Lines:
    """Lines that are laid out already, such as a formula. No renderer wraps them."""

    lines: tuple[str, ...]


Block = Lines
Document = Sequence[Block]
