"""Flags, made from the declared options, and the options that a message mentions, written as flags."""

import dataclasses
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer

from pactron.options.declaration import Option, flag_of, options_of

Command = Callable[..., Any]

_flags: ContextVar[Mapping[str, str]] = ContextVar("flags")


@dataclasses.dataclass(frozen=True)
class Without:
    """In `Annotated` beside a class of options: the command lacks those with this tag."""

    tag: str


def with_flags(command: Command) -> Command:
    """`command`, with a flag for each option in place of each parameter that is a class of options."""
    signature = inspect.signature(command, eval_str=True)
    groups = {
        name: found for name, each in signature.parameters.items() if (found := _group(each.annotation))
    }

    @wraps(command)
    def run(**typed: Any) -> Any:
        for name, (declaring, options) in groups.items():
            values = ((each, typed.pop(each.name)) for each in options)
            typed[name] = declaring(**{each.name: _value(each, value) for each, value in values})
        return command(**typed)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in signature.parameters.items()
        for parameter in (map(_parameter, groups[name][1]) if name in groups else [each])
    ]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _group(annotation: Any) -> tuple[type, list[Option]] | None:
    declaring, *marks = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    if not (isinstance(declaring, type) and dataclasses.is_dataclass(declaring)):
        return None
    return declaring, [
        each for each in options_of(declaring) if not any(mark.tag in each.tags for mark in marks)
    ]


def _parameter(option: Option) -> inspect.Parameter:
    """Typer reads a plain value. One with a syntax comes as words, and as None if it was not given."""
    syntax = option.syntax
    kind = option.kind if syntax is None else list[str] if syntax.repeatable else str
    flags = "/".join(filter(None, (option.flag, option.negative_flag)))
    text = f"{option.help} [default: {option.default_text}]" if option.default_text else option.help
    panel = option.section.title if option.section else None
    declared = typer.Option(
        flags, metavar=option.metavar, help=text, rich_help_panel=panel, show_default=False
    )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if syntax else option.default,
        annotation=Annotated[kind | None, declared],
    )


def _value(option: Option, typed: Any) -> Any:
    if option.syntax is None:
        return typed
    if typed in (None, [], ()):
        return option.default
    return option.read([typed] if isinstance(typed, str) else typed)


@contextmanager
def flags_of(command: Any, typed: Collection[str] = ()) -> Iterator[None]:
    """While `command` runs, `as_flag` knows its flags. Of an option's two names it takes the `typed` one."""
    words = {word.partition("=")[0] if word.startswith("--") else word[:2] for word in typed}
    options = (each for each in command.params if each.opts[0].startswith("-"))
    token = _flags.set({each.name: max(each.opts, key=words.__contains__) for each in options})
    try:
        yield
    finally:
        _flags.reset(token)


def as_flag(option: str, value: str | None) -> str:
    flag = _flags.get({}).get(option) or flag_of(option)
    return flag if value in (None, "True") else f"{flag} {value}"
