"""A document as HTML, to stand within a page or a notebook."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any, Literal, assert_never

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pactron.base.messages import printable
from pactron.documents.blocks import (
    FULL_WIDTH,
    Beside,
    BinText,
    Block,
    Bullets,
    CardLine,
    Cards,
    Cell,
    Chapter,
    Chart,
    Claim,
    Document,
    Group,
    Lines,
    Listing,
    Own,
    Paragraph,
    Section,
    Table,
    Tallies,
    Widget,
    as_figure,
)
from pactron.documents.typesetting import by_direction, minus, with_signs

_PACKAGE = "pactron.documents"


def fragment(document: Document, look: Literal["card", "result"]) -> str:
    """With its own style sheet, for a notebook or another's page."""
    # The last two classes keep MathJax from typesetting names that hold dollar signs.
    classes = f"pactron-{look} tex2jax_ignore mathjax_ignore"
    return (
        f'<div class="{classes}"><style>\n{asset(_PACKAGE, f"{look}.css")}</style>{as_html(document)}</div>'
    )


def as_html(document: Document) -> Markup:
    return Markup("\n".join(map(_block, document)))


def _block(block: Block) -> str:
    match block:
        case Lines():
            return "<pre>\n" + "\n".join(map(_code, block.lines)) + "</pre>"
        case Paragraph():
            lead = f"<strong>{_text(block.lead)}</strong>" if block.lead.strip() else ""
            return f"<p>{lead}{_text(block.text)}</p>"
        case Bullets():
            items = "".join(f"<li>{_text(item)}</li>" for item in block.items)
            title = f"<p>{_text(block.title)}</p>" if block.title else ""
            return f"{title}<ul>{items}</ul>" if items else ""
        case Table():
            return _table(block, "Table")
        case Section():
            kind = ' class="exhibit"' if block.rows else ' class="remark"'
            return f"<div{kind}><h3>{_text(block.heading)}</h3>{_section_body(block)}</div>"
        case Cards():
            return str(_macros().cards_block(block))
        case Tallies():
            return str(_macros().tallies_block(block))
        case Claim():
            return str(_macros().claim_block(block))
        case Listing():
            return str(_macros().listing_block(block))
        case Group():
            return f"<div>{as_html(block.blocks)}</div>"
        case Beside():
            return f'<div class="pair">{as_html(block.blocks)}</div>'
        case Chapter():
            heading = f"<h2>{_text(block.heading)}</h2>" if block.heading else ""
            return f'<section id="{escape(block.name)}">{heading}{as_html(block.blocks)}</section>'
        case Chart():
            return _chart(block)
        case Widget():
            return str(block.html)
        case _:
            assert_never(block)


def _text(text: str) -> str:
    return "".join(
        f"<bdi>{escape(piece)}</bdi>" if backwards else escape(piece)
        for piece, backwards in by_direction(printable(text))
    )


def _code(line: str) -> str:
    """A narrow page must not break the line within an option."""
    return re.sub(r"(?<![^ ])--[a-z][-a-z]*", r"<span>\g<0></span>", _text(line))


def _chart(chart: Chart) -> str:
    from pactron.documents.images import image  # Only a document with a figure loads Matplotlib.

    drawing = image(chart, "svg").decode().partition("</metadata>")[2]
    # Matplotlib's style sheet would apply to the whole page, and its group ids repeat in every figure.
    drawing = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", drawing, flags=re.DOTALL)
    box = " ".join(f"{72 * side:g}" for side in chart.inches)
    kind = ' class="wide"' if chart.inches[0] >= FULL_WIDTH else ""
    return (
        f'<figure{kind}><svg viewBox="0 0 {box}" role="img" aria-label="{escape(printable(chart.title))}">'
        f"{' '.join(drawing.split())}<figcaption>{_text(chart.caption)}</figcaption></figure>"
    )


def _section_body(section: Section) -> Markup:
    """All but the heading."""
    table = [_table(section.table, section.heading)] if section.table else []
    return Markup("\n".join([*table, *(f"<p>{_text(sentence)}</p>" for sentence in section.sentences)]))


def _table(table: Table, label: str) -> str:
    head = f"<thead>{_row(table.header, table.figures, 'th')}</thead>" if table.header else ""
    body = "".join(
        _row(row, table.figures, "td", continued=table.continues(place + 1))
        for place, row in enumerate(table.rows)
    )
    return (
        f'<div class="scroll" tabindex="0" role="group" aria-label="{escape(printable(label))}">'
        f'<table class="listing">{head}<tbody>{body}</tbody></table></div>'
    )


def _row(cells: Iterable[Cell], figures: Sequence[int], tag: str, *, continued: bool = False) -> str:
    found = []
    for place, cell in enumerate(cells):
        estimate, bound = as_figure(cell)
        if place in figures and tag == "td":
            estimate, bound = minus(estimate), minus(bound)
        content = _text(estimate) + (f' <span class="bound">[{_text(bound)}]</span>' if bound else "")
        side = ' class="figure"' if place in figures else ""
        found.append(f"<{tag}{side}>{content}</{tag}>")
    kind = ' class="continued"' if continued else ""
    return f"<tr{kind}>{''.join(found)}</tr>"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _condition(line: CardLine | BinText) -> Markup:
    """The line's words, with the user's text isolated so that a right-to-left name cannot turn them round."""
    return Markup().join(
        Markup("<bdi>{}</bdi>").format(printable(piece))
        if isinstance(piece, Own)
        else with_signs(printable(piece))
        for piece in line.words
    )


def _shown(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def environment(*packages: str) -> Environment:
    """For `blocks.html` and the templates of `packages`. It escapes every string that is not `Markup`."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, _PACKAGE)]),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        minus=minus, capitalised=capitalised, condition=_condition, isolated=lambda text: Markup(_text(text))
    )
    return templates


@cache
def _macros() -> Any:
    return environment().get_template("blocks.html").module


def asset(package: str, name: str) -> Markup:
    """A style sheet or script of ours, to be placed in a page."""
    return Markup(files(package).joinpath("templates", name).read_text(encoding="utf-8"))
