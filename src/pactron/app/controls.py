"""An option as a control of a form, and a message as a sentence with the controls that answer it."""

import ast
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, get_args, get_origin

from pactron.app.choices import NO, YES, declared, label_of, labels_in
from pactron.app.study import Words
from pactron.base.messages import Message
from pactron.core.hypothesis import MissingRule, Shape
from pactron.options.declaration import Option
from pactron.options.export import DialectName

# What a message means by an option that has no control here.
_IN_WORDS = {
    "holdout": "a test on the sealed rows",
    "details": "“All figures”",
    "cuts": "A cut",
    "near": "a starting card",
    "false_negative_cost": "The cost",
    "training": "“Data”",
    "objective": "another objective, on the command line",
    "reader": "This report",
    "risk": "A risk",
}
_CHOICES = {"shape": get_args(Shape), "if_missing": get_args(MissingRule), "dialect": get_args(DialectName)}
_FITS_A_FIELD = 26  # Characters.
_PLACEHOLDER = re.compile(r"COLUMN(?:=CODE)?|YEAR")


@dataclass(frozen=True)
class Control:
    """With `adds`, what is typed joins the option's earlier values."""

    scope: str
    option: str
    label: str
    hint: str
    kind: Literal["text", "lines", "switch", "select"]
    values: tuple[str, ...] = ()
    choices: Sequence[str] = ()
    usual: str = ""
    adds: bool = False

    @property
    def name(self) -> str:
        return f"{'+' * self.adds}{self.scope}.{self.option}"

    @property
    def value(self) -> str:
        return "\n".join(self.values)

    @property
    def checked(self) -> bool:
        return self.values == YES


@dataclass(frozen=True)
class Known:
    """What a page knows of its table, so that a control can list it."""

    columns: Sequence[str] = ()
    labels: Sequence[str] = ()
    chosen: Mapping[str, Words] = field(default_factory=dict)

    def control(self, scope: str, name: str) -> Control:
        option = declared(scope, name)
        values, choices = self.chosen.get(scope, {}).get(name, ()), self._choices(scope, option)
        repeats = option.syntax is not None and option.syntax.repeatable
        hint = option.help.removesuffix(" Repeatable.")
        plain = Control(scope, name, labels_in(scope)[name], hint, "text", values, usual=option.usual or "")
        if option.kind is bool:
            return replace(plain, kind="switch", values=values or (YES if option.default else NO))
        if choices and len(values) <= 1:
            return replace(plain, kind="select", choices=[*dict.fromkeys([*choices, *values])])
        if repeats:
            return replace(plain, kind="lines", hint=f"{hint} One to a line.")
        return plain if len(plain.usual) <= _FITS_A_FIELD else replace(plain, usual="")

    def _choices(self, scope: str, option: Option) -> Sequence[str]:
        if get_origin(option.kind) is Literal:
            return get_args(option.kind)
        if option.metavar in ("COLUMN", "COLUMNS") and self.columns:
            return [*self.columns, *["none"] * (option.metavar == "COLUMN" and scope != "table")]
        if option.metavar == "LABELS" and self.labels:
            return [*self.labels, *["none"] * (option.name == "competing")]
        return _CHOICES.get(option.name, ())

    def remedies(
        self, mentions: Sequence[tuple[str, str | None]], scopes: Sequence[str]
    ) -> list[list[Control]]:
        """For each option that a message names, a form. A follow-up time and its horizon share one."""
        forms: dict[object, list[Control]] = {}
        for name, value in dict.fromkeys(mentions):
            scope = next((scope for scope in scopes if name in labels_in(scope)), None)
            if scope is not None and name != "holdout":
                key = "horizon" if name in ("time", "horizon") else (name, value)
                if all(each.option != name for each in forms.setdefault(key, [])):
                    forms[key].append(self._remedy(scope, name, _suggested(value)))
        return list(forms.values())

    def _remedy(self, scope: str, name: str, value: str) -> Control:
        option = declared(scope, name)
        adds = option.syntax is not None and option.syntax.repeatable and name not in ("time", "positive")
        found = (replace(self, chosen={}) if adds else self).control(scope, name)
        if found.kind == "switch":
            return replace(found, values=YES)
        return replace(
            found,
            kind="text" if found.kind == "lines" else found.kind,
            hint=found.hint.removesuffix(" One to a line."),
            values=(value,) if value else found.values[:1],
            choices=[*dict.fromkeys([*found.choices, *[value] * bool(value)])],
            adds=adds,
        )


def _suggested(value: str | None) -> str:
    """A message quotes a value for Python or for a shell."""
    if value is None or _PLACEHOLDER.fullmatch(value):
        return ""
    with suppress(ValueError, SyntaxError):
        if value[:1] in "'\"" and "'\"'\"'" not in value:
            return str(ast.literal_eval(value))
    with suppress(ValueError):
        return " ".join(shlex.split(value))
    return value


class Labelling:
    """Writes the options of messages as the app's labels, and remembers which they were."""

    def __init__(self) -> None:
        self.mentions: list[tuple[str, str | None]] = []

    def __call__(self, option: str, value: str | None) -> str:
        self.mentions.append((option, value))
        if option in _IN_WORDS and (option != "holdout" or value):
            return _IN_WORDS[option]
        if (label := label_of(option)) is None:
            return f"the command line's option {option.replace('_', '-')}"
        shown = _suggested(value)
        return f"“{label}”" if shown in ("", "True") else f"“{label}: {shown}”"

    def text(self, message: str) -> str:
        return Message(message).styled(self)


def options_in(message: str) -> list[str]:
    labelling = Labelling()
    labelling.text(message)
    return [name for name, _ in labelling.mentions]
