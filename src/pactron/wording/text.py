"""A whole model as plain text, for a terminal or `print`."""

from pactron.base.messages import WIDTH
from pactron.core.record import ModelRecord
from pactron.documents.text import text_lines
from pactron.wording.model import model_document


def model_text(model: ModelRecord) -> str:
    return "\n".join(model_lines(model))


def model_lines(model: ModelRecord, *, details: bool = False, width: int = WIDTH) -> list[str]:
    return text_lines(model_document(model, details=details), width)
