"""`pactron count`."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pactron.cli.options import JsonFlag
from pactron.cli.output import print_json, say
from pactron.cli.planning import classes

if TYPE_CHECKING:
    from pactron.theory.model_classes import IntegerWeights, ScoreCards


def run(
    context: typer.Context,
    features: classes.Features = None,
    max_weight: classes.MaxWeight = None,
    max_terms: classes.MaxTerms = None,
    max_intercept: classes.MaxIntercept = None,
    signed: classes.Signed = None,
    weight_range: classes.WeightRanges = None,
    intercept_range: classes.InterceptRange = None,
    conditions: classes.Conditions = None,
    listing: Annotated[bool, typer.Option("--list", help="List the hyperplanes of a small class.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Count the hyperplanes and classifiers that integer weights can make.

    Counts are exact up to 4000 digits and weights of about 10^11. A larger class gets its logarithm.

    \b
    Examples:
      pactron count --features 2 --max-weight 4
      pactron count --conditions 100 --max-terms 3
    """
    from pactron.theory.counting import list_hyperplanes

    named = classes.ClassOptions.of(context.params)
    model_class, planes = named.finite_class(), None
    if listing and features is not None:
        named.allow_only("list", "features", "max_weight")
        planes = list_hyperplanes(features, named.weight)
    elif listing:
        named.allow_only("list")
    counts = _counts(model_class)
    if as_json:
        print_json(
            {"class": classes.class_summary(model_class), **counts} | ({"list": planes} if planes else {})
        )
        return
    say(f"Class: {model_class}", *_lines(counts))
    if planes:
        names = [f"w{number}" for number in range(1, len(planes[0]))]
        width = len(str(named.weight)) + 3
        say("", *("".join(f"{cell:>{width}}" for cell in row) for row in [(*names, "b"), *planes]))


def _counts(model_class: "IntegerWeights | ScoreCards") -> dict[str, Any]:
    from pactron.theory.lattice import ln_rounded_up
    from pactron.theory.model_classes import IntegerWeights

    if isinstance(model_class, IntegerWeights) and model_class.is_countable:
        return {
            "exact": True,
            "hyperplanes": str(model_class.hyperplanes),
            "classifiers": str(model_class.classifiers),
            "ln_classifiers": ln_rounded_up(model_class.classifiers),
        }
    return {
        "exact": False,
        "hyperplanes": None,
        "classifiers": None,
        "ln_classifiers": model_class.ln_classifiers,
    }


def _lines(counts: dict[str, Any]) -> list[str]:
    nats = counts["ln_classifiers"]
    cost = f"Complexity:  {nats:.6f} nats (ln of the classifiers), or {nats / math.log(2):.2f} bits"
    if counts["exact"]:
        return [f"Hyperplanes: {counts['hyperplanes']}", f"Classifiers: {counts['classifiers']}", cost]
    power = math.ceil(nats / math.log(10) * 1000) / 1000
    most = f"{math.floor(math.exp(nats))}" if nats < 20 else f"10^{power:.3f}"
    return [f"Classifiers: at most {most}; this class has an upper bound in place of an exact count", cost]
