"""What every job returns."""

from typing import Any, Protocol

from pactron.documents.blocks import Document


class Result(Protocol):
    def document(self) -> Document:
        """For a person."""

    def as_json(self) -> dict[str, Any]:
        """For a program. It may hold decimals, structs and messages."""
