"""`pactron formula`."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pactron.base.errors import UsageError
from pactron.base.messages import aligned, paragraph
from pactron.cli.options import JsonFlag, option, share_option
from pactron.cli.output import print_json, say
from pactron.cli.planning.classes import flag

if TYPE_CHECKING:
    from pactron.theory.standing import FormulaValue

_RARER = "For a few formulas"
_STAND_INS = {
    "vc_dimension": "--features may stand for --vc-dimension.",
    "classifiers": "--features with --max-weight may stand for --classifiers.",
    "confidence": "--delta may stand for --confidence.",
}


def run(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="The formula. Without one, they are all listed.")
    ] = None,
    features: Annotated[int | None, option(None, "D", "d, the number of inputs.")] = None,
    max_weight: Annotated[int | None, option(None, "K", "k: weights run from -k to k.")] = None,
    rows: Annotated[int | None, option(None, "N", "n, the number of training rows.")] = None,
    epsilon: Annotated[float | None, share_option(None, "The excess error, or the deviation.")] = None,
    delta: Annotated[float | None, share_option(None, "The chance of failure. [default: 0.05]")] = None,
    risk: Annotated[float | None, share_option(None, "R, a true error.")] = None,
    c1: Annotated[float | None, option(None, "C", "The theorem's lower constant. [default: 1]")] = None,
    c2: Annotated[float | None, option(None, "C", "The theorem's upper constant. [default: 1]")] = None,
    confidence: Annotated[float | None, share_option(_RARER, "1 - delta, in place of --delta.")] = None,
    vc_dimension: Annotated[int | None, option(_RARER, "V", "v. [default: d + 1]")] = None,
    classifiers: Annotated[int | None, option(_RARER, "M", "|C|. [default: counted from d and k]")] = None,
    variance: Annotated[float | None, option(_RARER, "NUMBER", "sigma^2, in (2) and (3).")] = None,
    bound: Annotated[float | None, option(_RARER, "NUMBER", "c, the largest size in (2) and (3).")] = None,
    radius: Annotated[float | None, option(_RARER, "NUMBER", "The length of the longest row.")] = None,
    norm: Annotated[float | None, option(_RARER, "NUMBER", "The length of a separating (w, b).")] = None,
    margin: Annotated[float | None, option(_RARER, "NUMBER", "Its least y(w.x + b).")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Evaluate a formula of the paper or the slides, and say whether it holds.

    The paper is Marques de Sá and Felgueiras's, and the slides are Aten's. A SHARE is 0.05 or 5%.

    \b
    Examples:
      pactron formula
      pactron formula equation-6 --features 2 --max-weight 4 --epsilon 0.05 --risk 0.1
      pactron formula realizable --features 2 --epsilon 0.1 --delta 0.125 --c2 100
    """
    from pactron.theory.formulas import find_formula, formula

    given = _arguments(context.params)
    if name is None:
        if given:
            raise UsageError("Name the formula; `pactron formula` alone lists them.")
        _print_list(as_json)
        return
    chosen = find_formula(name)
    if not (given or as_json):
        flags = (
            flag(key) if default is None else f"[{flag(key)}]" for key, default in chosen.arguments.items()
        )
        say(chosen.gives, f"  {chosen.expression}", "", f"Options: {' '.join(flags)}")
        say(*(text for key, text in _STAND_INS.items() if key in chosen.arguments))
        return
    values = formula(name, **given)
    used = given | {key: value for key, value in chosen.arguments.items() if key not in given and value}
    if as_json:
        about = {"source": chosen.source, "gives": chosen.gives, "expression": chosen.expression}
        print_json({**about, "arguments": used, "values": [_summary(value) for value in values]})
        return
    at = ", ".join(f"{key} = {_text(value)}" for key, value in used.items())
    say(chosen.gives, f"  {chosen.expression}", *paragraph(at, "  at ", "  "), "")
    say(*(line for value in values for line in _lines(value)))


def _arguments(typed: dict[str, Any]) -> dict[str, Any]:
    from pactron.base.checks import check_rate
    from pactron.base.numbers import as_fraction

    given = {
        key: value for key, value in typed.items() if value is not None and key not in ("name", "as_json")
    }
    if (delta := given.pop("delta", None)) is not None:
        if "confidence" in given:
            raise UsageError("Give --delta or --confidence, not both.")
        check_rate("delta", delta)
        given["confidence"] = float(1 - as_fraction(delta))
    return given


def _print_list(as_json: bool) -> None:
    from pactron.theory.formulas import FORMULAS

    if as_json:
        keys = ("source", "gives", "expression", "arguments")
        print_json({name: {key: getattr(each, key) for key in keys} for name, each in FORMULAS.items()})
        return
    for source in ("paper", "slides"):
        rows = [(f"  {name}", each.gives) for name, each in FORMULAS.items() if each.source == source]
        say(f"The {source}", *aligned(rows, "<<"), "")
    say("Run `pactron formula NAME` to see a formula and its options.")


def _summary(value: "FormulaValue") -> dict[str, Any]:
    return vars(value) | {"rows": getattr(value, "rows", None)}


def _lines(value: "FormulaValue") -> Iterator[str]:
    rows = getattr(value, "rows", None)
    figure = _text(value.value) if rows is None else f"{rows} row{'' if rows == 1 else 's'}"
    yield f"{value.name}: {figure} ({value.standing})"
    if value.printed is not None:
        yield f"  As printed: {_text(value.printed)}"
    yield from paragraph(value.note, "  ", "  ")


def _text(number: float) -> str:
    return str(number) if isinstance(number, int) else "undefined" if math.isnan(number) else f"{number:.7g}"
