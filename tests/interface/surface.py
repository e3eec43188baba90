"""The public interface as it is now. `python -m tests.interface.surface` adds what is new to the pin."""

import contextlib
import dataclasses
import inspect
import io
import json
import tempfile
from pathlib import Path

import typer

import pactron
from pactron import DiscretePerceptron, Perceptron
from pactron.cli.main import build_app, run
from pactron.export.options import ExportOptions

HERE = Path(__file__).parent
PINNED = HERE / "pinned.json"
TABLE, CARD = str(HERE / "fixtures" / "clinic.csv"), str(HERE / "fixtures" / "model-v1-card.json")
GOAL = ["--features", "2", "--max-weight", "4", "--best-error", "0.1"]
KEYED_BY_THE_USER = ("predicted", "points", "cuts", "levels", "steps")
JSON_COMMANDS = {
    "fit": ["fit", TABLE, "--target", "ill", "--max-terms", "2"],
    "show": ["show", CARD],
    "inspect": ["inspect", TABLE, "--target", "ill"],
    "predict": ["predict", CARD, TABLE, "-o", "{folder}/scored.csv"],
    "evaluate": ["evaluate", CARD, TABLE],
    "monitor": ["monitor", CARD, TABLE, "--training", TABLE],
    "verify": ["verify", CARD, TABLE],
    "count": ["count", "--features", "2", "--max-weight", "4"],
    "plan": ["plan", *GOAL, "--excess-error", "0.05"],
    "plan --test-set": ["plan", "--test-set", "--true-error", "0.1", "--certified-error", "0.2"],
    "plan --min-sensitivity": ["plan", "--test-set", "--true-sensitivity", "0.9", "--min-sensitivity", "0.8"],
    "plan --pilot": [
        "plan",
        "--pilot",
        TABLE,
        "--target",
        "ill",
        "--max-terms",
        "1",
        "--certified-error",
        "0.5",
    ],
    "predict --risk": ["predict", CARD, TABLE, "--risk"],
    "reproduce": ["reproduce", "-o", "{folder}", "--repeats", "1"],
    "plan --rows": ["plan", *GOAL, "--rows", "2000", "--excess-error", "0.05"],
}


def _arguments(name, function):
    """Each with its default, and its place if it may be given by position."""
    for place, argument in enumerate(inspect.signature(function).parameters.values()):
        if argument.name != "self":
            where = f" at {place}" if argument.kind is argument.POSITIONAL_OR_KEYWORD else ""
            simple = isinstance(argument.default, bool | int | float | str | None)
            yield f"{name}({argument.name}{f'={argument.default!r}' if simple else ''}){where}"


def _describe(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from _arguments(name, thing)
    elif inspect.ismodule(thing):
        for member in thing.__all__:
            yield from _describe(f"{name}.{member}", getattr(thing, member))
    elif inspect.isclass(thing):
        if inspect.isfunction(vars(thing).get("__init__")):
            yield from _arguments(name, thing.__init__)
        fields = (
            [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        )
        yield from (f"{name}.{field}" for field in (*fields, *getattr(thing, "__struct_fields__", ())))
        ours = [base for base in reversed(thing.__mro__) if base.__module__.startswith("pactron.estimators")]
        for member, value in {k: v for base in (*ours, thing) for k, v in vars(base).items()}.items():
            # scikit-learn adds the set_*_request methods itself.
            if not member.startswith("_") and not member.endswith("_request"):
                yield from _describe(f"{name}.{member}", value)


def python_names():
    yield from _describe("pactron", pactron)
    yield from (f"pactron.Model.export({option})" for option in ExportOptions.__annotations__)
    for estimator in (DiscretePerceptron(), Perceptron()):
        fitted = vars(estimator.fit([[0], [1]], [0, 1]))
        yield from (
            f"pactron.{type(estimator).__name__}.{name}" for name in fitted if name[0] != "_" == name[-1]
        )


def flags():
    for name, command in typer.main.get_command(build_app()).commands.items():
        yield name
        yield from (f"{name} {flag}" for option in command.params for flag in option.opts if flag[0] == "-")


def _keys(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if key in KEYED_BY_THE_USER:
                continue
            yield from _keys(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(f"{path}[]", inner)


def json_keys():
    for name, arguments in JSON_COMMANDS.items():
        printed = io.TextIOWrapper(io.BytesIO())
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(printed):
            assert run([*(word.replace("{folder}", folder) for word in arguments), "--json"]) == 0
        yield from _keys(name, json.loads(printed.buffer.getvalue()))


PARTS = {"python": python_names, "flags": flags, "json": json_keys}

if __name__ == "__main__":
    before = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    pinned = {part: sorted({*before.get(part, ()), *listing()}) for part, listing in PARTS.items()}
    PINNED.write_text(json.dumps(pinned, indent=1) + "\n")
