"""A result as headed sentences and tables, which a terminal, a notebook and the report all show."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from pactron.base.frozen import Frozen
from pactron.base.messages import WIDTH, aligned, paragraph, printable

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


class Figure(NamedTuple):
    """An estimate, and the certified `bound` that stands beside it in brackets, if there is one."""

    estimate: str
    bound: str = ""


@dataclass(frozen=True)
class Section:
    """A heading, a table and then sentences. The first `named` columns are words, the rest figures."""

    heading: str
    sentences: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    rows: tuple[tuple[str | Figure, ...], ...] = ()
    named: int = 1


class Shown(Frozen, frozen=True):
    """A result that `print` and Jupyter show."""

    def sections(self) -> list[Section]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join(section_lines(self.sections()))

    def _repr_html_(self) -> str:
        body = "".join(f"<h3>{_text(each.heading)}</h3>{section_html(each)}" for each in self.sections())
        # The last two classes keep MathJax from typesetting names that hold dollar signs.
        classes = "pactron-result tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}"><style>{_NOTEBOOK_STYLE}</style>{body}</div>'


def section_lines(sections: Iterable[Section], width: int = WIDTH) -> list[str]:
    """Ready to print. Headings start at the margin and all else is indented."""
    return [line for section in sections for line in ("", *_lines(section, width))][1:]


def _lines(section: Section, width: int) -> Iterator[str]:
    yield printable(section.heading)
    if section.rows:
        body = list(zip(*map(_column_texts, zip(*section.rows, strict=True)), strict=True))
        table = [tuple(map(printable, section.header)), *body] if section.header else body
        yield from (f"  {line}" for line in aligned(table, ("<" * section.named).ljust(len(body[0]), ">")))
    for sentence in section.sentences:
        yield from paragraph(sentence, "  ", "  ", width)


def _column_texts(cells: tuple[str | Figure, ...]) -> list[str]:
    figures = [Figure(cell) if isinstance(cell, str) else cell for cell in cells]
    bounds = [f" [{figure.bound}]" if figure.bound else "" for figure in figures]
    room = max(map(len, bounds))
    return [
        printable(figure.estimate) + bound.rjust(room) for figure, bound in zip(figures, bounds, strict=True)
    ]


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
