"""A result as headed sentences and tables, which a terminal, a notebook and the report all show."""

import re
from html import escape

from pactron.base.frozen import Frozen
from pactron.base.messages import printable
from pactron.documents.blocks import Figure, Section
from pactron.documents.text import as_text

_LEADING_MINUS = re.compile(r"(?<![^ \[])-(?=\d)")
_NOTEBOOK_STYLE = """
div.pactron-result { max-width: 56em; line-height: 1.45; overflow-x: auto; }
div.pactron-result h3 { margin: 1em 0 0.3em; font-size: 1.05em; }
div.pactron-result p { margin: 0.3em 0; }
div.pactron-result table { margin: 0.5em 0; border-collapse: collapse; table-layout: auto; }
div.pactron-result :is(th, td) { padding: 0.2em 0.7em; text-align: left; vertical-align: top; }
div.pactron-result .figure { font-variant-numeric: tabular-nums; text-align: right; }
div.pactron-result .bound { font-weight: 600; white-space: nowrap; }
"""


class Shown(Frozen, frozen=True):
    """A result that `print` and Jupyter show."""

    def document(self) -> list[Section]:
        raise NotImplementedError

    def __str__(self) -> str:
        return as_text(self.document())

    def _repr_html_(self) -> str:
        body = "".join(f"<h3>{_text(each.heading)}</h3>{section_html(each)}" for each in self.document())
        # The last two classes keep MathJax from typesetting names that hold dollar signs.
        classes = "pactron-result tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}"><style>{_NOTEBOOK_STYLE}</style>{body}</div>'


def section_html(section: Section) -> str:
    """All but the heading, safe to place in a page."""
    parts = []
    if section.rows:
        head = f"<thead>{_row(section.header, section.named, 'th')}</thead>" if section.header else ""
        body = "".join(_row(row, section.named, "td") for row in section.rows)
        label = _text(section.heading)
        parts.append(
            f'<div class="scroll" tabindex="0" role="group" aria-label="{label}">'
            f'<table class="listing">{head}<tbody>{body}</tbody></table></div>'
        )
    return "\n".join([*parts, *(f"<p>{_text(sentence)}</p>" for sentence in section.sentences)])


def _text(text: str) -> str:
    return escape(printable(text))


def _row(cells: tuple[str | Figure, ...], named: int, tag: str) -> str:
    found = []
    for place, cell in enumerate(cells):
        estimate, bound = Figure(cell) if isinstance(cell, str) else cell
        content = _text(estimate) + (f' <span class="bound">[{_text(bound)}]</span>' if bound else "")
        if place >= named and tag == "td":  # Names are the user's own, and stay as they were typed.
            content = _LEADING_MINUS.sub("−", content)
        side = ' class="figure"' * (place >= named)
        found.append(f"<{tag}{side}>{content}</{tag}>")
    return f"<tr>{''.join(found)}</tr>"
