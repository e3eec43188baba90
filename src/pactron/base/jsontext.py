"""JSON as text: read with nothing left ambiguous, and laid out for a person to read."""

import json
import math
from collections import Counter
from decimal import Decimal
from functools import cache
from typing import Any

import msgspec
import numpy as np

from pactron.base.numbers import plain

MAX_DEPTH = 16
MAX_INTEGER_DIGITS = 300  # So that every integer converts to a float.

_WIDTH = 110
_INDENT = "  "
_one_line = json.JSONEncoder(ensure_ascii=False).encode


class JsonError(Exception):
    """Why a text is refused, as a clause for the caller's sentence."""


def read_strictly(text: str) -> Any:
    """Parse, refusing repeated keys, numbers that are not finite, deep nesting and broken characters."""
    too_deep = JsonError(f"it is nested more than {MAX_DEPTH} deep")
    try:
        text.encode()
        document = json.loads(
            text, object_pairs_hook=_object, parse_int=_integer, parse_float=_finite, parse_constant=_finite
        )
    except UnicodeEncodeError:
        raise JsonError("it holds text that is not valid UTF-8") from None
    except json.JSONDecodeError as error:
        raise JsonError(f"it is not valid JSON at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise too_deep from None
    level = [document]
    for _ in range(MAX_DEPTH):
        level = [child for value in level for child in _children(value) if isinstance(child, dict | list)]
    if level:
        raise too_deep
    return document


def _children(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise JsonError(f"the key {key!r} appears twice in one object")
    return result


def _integer(text: str) -> int:
    if len(text.lstrip("-")) > MAX_INTEGER_DIGITS:
        raise JsonError(f"a whole number has more than {MAX_INTEGER_DIGITS} digits")
    return int(text)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise JsonError(f"{text} is not a finite number")
    return number


def to_plain(value: Any) -> Any:
    """Dicts, lists and scalars. A field is left out where it is empty and that is its default.

    Decimals become strings, which other programs' JSON readers will not round.
    """
    if isinstance(value, msgspec.Struct):
        fields = {name: to_plain(getattr(value, name)) for name in value.__struct_fields__}
        for name, empty in _empty_defaults(type(value)).items():
            if type(fields[name]) is type(empty) and fields[name] == empty:
                del fields[name]
        config = value.__struct_config__
        return fields if config.tag_field is None else {config.tag_field: config.tag, **fields}
    if isinstance(value, dict):
        return {key: to_plain(value[key]) for key in sorted(value)}
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    if isinstance(value, Decimal):
        return plain(value) if value.is_finite() else str(value)
    return value.item() if isinstance(value, np.generic) else value


@cache
def _empty_defaults(struct: type[msgspec.Struct]) -> dict[str, Any]:
    defaults = {
        field.name: to_plain(field.default_factory() if callable(field.default_factory) else field.default)
        for field in msgspec.structs.fields(struct)
        if not field.required
    }
    return {name: empty for name, empty in defaults.items() if empty is False or empty in (None, "", [], {})}


def readable_json(document: dict[str, Any]) -> str:
    """One line for whatever fits, such as a term, and a line for each part of what does not."""
    return _laid_out(document, "", _WIDTH) + "\n"


def _laid_out(value: Any, indent: str, used: int) -> str:
    line = _one_line(value)
    inner = indent + _INDENT
    children = _children(value)
    if not children:
        return line
    if isinstance(value, list):
        if not any(isinstance(child, dict | list) for child in children):
            if used + len(line) < _WIDTH:
                return line
            parts = _filled([_one_line(child) for child in children], _WIDTH - len(inner))
        elif used + len(line) < _WIDTH and not isinstance(value[0], dict):
            return line
        else:
            parts = [_list_item(child, inner) for child in children]
    elif used + len(line) < _WIDTH and "[{" not in line:
        return line
    else:
        keys = [f"{_one_line(key)}: " for key in value]
        parts = [
            key + _laid_out(child, inner, len(inner + key)) for key, child in zip(keys, children, strict=True)
        ]
    body = f",\n{inner}".join(parts)
    return f"{line[0]}\n{inner}{body}\n{indent}{line[-1]}"


def _list_item(value: Any, indent: str) -> str:
    """Flat objects in a list are the rows of a table, so they keep to one line however long."""
    if isinstance(value, dict) and not any(isinstance(child, dict | list) for child in value.values()):
        return _one_line(value)
    return _laid_out(value, indent, len(indent))


def _filled(items: list[str], room: int) -> list[str]:
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) + 3 <= room:
            lines[-1] += f", {item}"
        else:
            lines.append(item)
    return lines
