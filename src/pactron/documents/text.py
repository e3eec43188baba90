"""A document as plain text, for a terminal or `print`."""

from pactron.base.messages import WIDTH, Message, OptionStyle, as_keyword, printable
from pactron.documents.blocks import Document


def text_lines(document: Document, width: int = WIDTH, style: OptionStyle = as_keyword) -> list[str]:
    """Ready to print. `style` writes the options that a `Message` mentions."""
    texts = (line for block in document for line in ("", *block.lines))
    return [printable(text.styled(style) if isinstance(text, Message) else text) for text in texts][1:]
