"""Templates, in which every string is escaped unless it is `Markup`."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pactron.base.messages import counted, printable
from pactron.documents.blocks import CardLine, Own
from pactron.wording.numbers import percent, percent_up
from pactron.wording.quoting import visible

_LEADING_MINUS = re.compile(r"(?<![^ ])-(?=\d)")
_SIGNS = {"<=": "≤", ">=": "≥", "<": "<", ">": ">"}
_RELATION = re.compile("([<>]=?) ")


def _shown(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _minus(figure: str) -> str:
    """A number of ours with real minus signs. Not for the user's text, which stays as it was typed."""
    return _LEADING_MINUS.sub("−", figure)


def _sentence(text: str) -> str:
    return re.sub(r"(?<=points from )-|(?<=start from )-", "−", text[:1].upper() + text[1:])


def _code(line: str) -> Markup:
    """A line of code that a narrow page will not break within an option."""
    words = printable(line).split(" ")
    return Markup(" ").join(
        Markup("<span>{}</span>").format(word) if word[:1] == "-" else word for word in words
    )


def _condition(line: CardLine) -> Markup:
    """The line's words, with the user's text isolated so that a right-to-left name cannot turn them round."""
    return Markup().join(
        Markup("<bdi>{}</bdi>").format(printable(piece)) if isinstance(piece, Own) else _typeset(piece)
        for piece in line.words
    )


def _typeset(words: str) -> str:
    return _RELATION.sub(lambda found: _SIGNS[found[1]] + "\N{NO-BREAK SPACE}", _minus(words))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pactron.report"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        minus=_minus,
        code=_code,
        sentence=_sentence,
        condition=_condition,
        thousands="{:,}".format,
        counted=counted,
        percent=percent,
        percent_up=percent_up,
        level=visible,
    )
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def asset(name: str) -> Markup:
    """A style sheet or script of ours, to be placed in the page."""
    return Markup(files("pactron.report").joinpath("templates", name).read_text(encoding="utf-8"))
