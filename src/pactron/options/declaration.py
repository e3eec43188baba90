"""How an option is declared: as a field of a dataclass, made by `option`."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pactron.base.checks import check_switch
from pactron.base.errors import UsageError
from pactron.base.messages import listed, mention, suggestion


@dataclass(frozen=True)
class Section:
    """A heading of the help. Sections come in the order in which they were made."""

    title: str
    rank: int = field(default_factory=count(1).__next__)


@dataclass(frozen=True)
class Syntax:
    """How a value is typed. `parse` gets the option's name and a word for each time that it was given."""

    metavar: str
    parse: Callable[[str, Sequence[str]], Any]
    write: Callable[[Any], list[str]]
    repeatable: bool = False


@dataclass(frozen=True, eq=False)
class Option:
    """`kind` is the type of a value, less None. Without a `syntax`, the value is typed as that type prints.

    `usual` says in words what the default is, and `python` what form the value has there.
    """

    name: str
    kind: Any
    default: Any
    help: str
    metavar: str | None
    syntax: Syntax | None
    section: Section | None
    flag: str
    usual: str | None
    python: str | None
    tags: frozenset[str]

    @property
    def negative_flag(self) -> str | None:
        """A switch that is not simply off by default can be turned off."""
        return f"--no-{self.flag[2:]}" if self.kind is bool and self.default is not False else None

    @property
    def default_text(self) -> str | None:
        """The default as the help gives it. None where it is off, empty or absent."""
        if self.usual or self.default in (None, (), "") or self.default is False:
            return self.usual
        return self.words(self.default)[-1].removeprefix("--")

    def is_default(self, value: Any) -> bool:
        if isinstance(value, Collection) and not isinstance(value, str):
            return len(value) == 0
        return value is self.default or (isinstance(value, str | Real) and bool(value == self.default))

    def words(self, value: Any) -> list[str]:
        """The option as it is typed."""
        if self.kind is bool:
            return [self.flag if value else str(self.negative_flag)]
        texts = (
            self.syntax.write(value) if self.syntax else [str(float(value) if self.kind is float else value)]
        )
        return [word for text in texts for word in ((self.flag, text) if text else (self.flag,))]

    def read(self, texts: Sequence[str]) -> Any:
        if self.syntax is not None:
            return self.syntax.parse(self.name, texts)
        return self.kind(texts[-1]) if self.kind in (int, float) else texts[-1]


def option(
    default: Any,
    form: str | Syntax | None,
    text: str,
    section: Section | None = None,
    *,
    flag: str | None = None,
    usual: str | None = None,
    python: str | None = None,
    tags: Collection[str] = (),
) -> Any:
    """A field that is an option. `form` is its syntax, or what the help calls a plain value.

    The flag is the field's name with hyphens, unless `flag` gives another. `tags` are for the code that
    checks which options go together.
    """
    syntax, metavar = (form, form.metavar) if isinstance(form, Syntax) else (None, form)

    def declared(name: str, kind: Any) -> Option:
        named = flag or flag_of(name)
        return Option(
            name, kind, default, text, metavar, syntax, section, named, usual, python, frozenset(tags)
        )

    return field(default=default, metadata={Option: declared})


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def options_of(declaring: type) -> tuple[Option, ...]:
    """In the order of the help."""
    fields = (each for each in dataclasses.fields(declaring) if Option in each.metadata)
    found = (each.metadata[Option](each.name, _without_none(each.type)) for each in fields)
    return tuple(sorted(found, key=lambda each: each.section.rank if each.section else 0))


def _without_none(kind: Any) -> Any:
    kinds = [each for each in get_args(kind) if each is not NoneType]
    return kinds[0] if get_origin(kind) in (Union, UnionType) and len(kinds) == 1 else kind


def given(options: Any) -> Iterator[tuple[Option, Any]]:
    """Each option that is not at its default, with its value."""
    pairs = ((each, getattr(options, each.name)) for each in options_of(type(options)))
    return ((each, value) for each, value in pairs if not each.is_default(value))


def check_kinds(options: Any) -> None:
    """Refuse a value from Python that is not the text, switch or word that its option takes."""
    for each, value in given(options):
        if each.syntax is None and each.kind is bool:
            check_switch(each.name, value)
        elif each.syntax is None and each.kind is str and not isinstance(value, str):
            raise UsageError(f"{mention(each.name)} must be text, not {value!r}.")
        elif get_origin(each.kind) is Literal and not (
            isinstance(value, str) and value in get_args(each.kind)
        ):
            raise UsageError(
                f"{mention(each.name)} must be {listed(get_args(each.kind), 'or')}, not {value!r}."
            )


def from_keywords(keywords: Mapping[str, Any], *declaring: type) -> list[Any]:
    """One object of each class in `declaring`, from a Python call.

    An option may go by its flag's name too, and take its value as it is typed, as in `holdout="30%"`.
    """
    known = {
        name: (owner, each)
        for owner in declaring
        for each in options_of(owner)
        for name in (each.name, each.flag[2:].replace("-", "_"))
    }
    values: dict[type, dict[str, Any]] = {owner: {} for owner in declaring}
    for name, value in keywords.items():
        if name not in known:
            raise UsageError(f"There is no option {name!r}.{suggestion(name, known)}")
        owner, each = known[name]
        if each.name in values[owner]:
            raise UsageError(f"{mention(each.name)} is given twice, under two names.")
        values[owner][each.name] = _as_value(each, value)
    return [owner(**own) for owner, own in values.items()]


def _as_value(declared: Option, value: Any) -> Any:
    if declared.syntax is None or declared.is_default(value):
        return declared.default if declared.is_default(value) else value
    if isinstance(value, str):
        return declared.read([value])
    if get_origin(declared.kind) is tuple:  # Of texts. Python may have a label as a number.
        return declared.default if value is None else declared.read(declared.syntax.write(value))
    return value


def words_of(options: Any, without: str | None = None) -> list[str]:
    """The options that were given, as they are typed, but for those with the tag `without`."""
    return [word for each, value in given(options) if without not in each.tags for word in each.words(value)]


def from_words(words: Sequence[str], declaring: type) -> dict[str, Any]:
    """The values in the words that `words_of` wrote. Flags that `declaring` lacks are passed over."""
    known = {flag: each for each in options_of(declaring) for flag in (each.flag, each.negative_flag)}
    texts: dict[Option, list[str]] = {}
    for word, after in zip(words, [*words[1:], ""], strict=False):
        if each := known.get(word):
            texts.setdefault(each, []).append(word if each.kind is bool else "" if after in known else after)
    return {
        each.name: typed[-1] == each.flag if each.kind is bool else each.read(typed)
        for each, typed in texts.items()
    }
