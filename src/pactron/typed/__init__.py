"""Cards as text that people write and edit. docs/own-cards.md gives the form."""

from pactron.typed.parser import parse, parse_marked
from pactron.typed.source import CardTextError, read_text
from pactron.typed.writing import editable_text

__all__ = ["CardTextError", "editable_text", "parse", "parse_marked", "read_text"]
