"""Plans for a sensitivity, a specificity or a rule-out threshold, and what given rows support of them."""

from typing import Any

from pactron.base.checks import check_rate, whole
from pactron.base.errors import UsageError
from pactron.base.messages import listed, mention
from pactron.base.numbers import as_fraction
from pactron.options.planning import PlanOptions
from pactron.theory import studies
from pactron.theory.checks import check_likely, miss_chance
from pactron.theory.planning import Plan
from pactron.theory.support import rate_chance, supported_rate
from pactron.wording.numbers import percent_exact
from pactron.workflows.planning.questions import Support

RATES = ("min_sensitivity", "true_sensitivity", "min_specificity", "true_specificity", "prevalence")
_CLASSES = {"sensitivity": "positive", "specificity": "negative"}


def given_rates(options: PlanOptions) -> dict[str, float]:
    return {name: rate for name in RATES if (rate := getattr(options, name)) is not None}


def wanted_rates(options: PlanOptions) -> list[str]:
    """Sensitivity, specificity or both."""
    if options.rule_out:
        return ["sensitivity"]
    return [name for name in _CLASSES if any(each.endswith(name) for each in given_rates(options))]


def answer_for_rates(options: PlanOptions) -> tuple[Plan | Support, dict[str, Any]]:
    """The answer, and the goals and suppositions that it rests on."""
    asked: dict[str, Any] = given_rates(options) | {"confidence": options.confidence, "power": options.power}
    if not options.rule_out:
        asked["models"] = options.models
    if options.rows is not None:
        return _support(options, options.rows), asked
    if not options.rule_out:
        return studies.plan_rates(**asked), asked
    if options.min_sensitivity is None or options.true_sensitivity is None:
        raise UsageError(
            f"{mention('rule_out')} needs {mention('min_sensitivity')}, the goal, and "
            f"{mention('true_sensitivity')}, your guess."
        )
    if not options.develop:
        return studies.plan_rule_out(**asked), asked
    if options.columns is None or options.prevalence is None:
        raise UsageError(
            f"{mention('rule_out')} {mention('develop')} needs {mention('columns')} and "
            f"{mention('prevalence')}."
        )
    asked["columns"] = options.columns
    asked |= {name: guess for name in ("auc", "explained") if (guess := getattr(options, name)) is not None}
    return studies.plan_risk_study(**asked), asked


def _support(options: PlanOptions, rows: int) -> Support:
    true_rates, rows = _true_rates(options), whole("rows", rows, 1)
    check_likely("confidence", options.confidence)
    check_likely("power", options.power)
    shares, of_rows = _shares(list(true_rates), options.prevalence)
    # As in the plans, a certificate splits its risk between the two rates, and the plan its own among them.
    claims = 1 if options.rule_out else 2 * whole("models", options.models, 1)
    each, confidence = 1 - miss_chance(options.power) / len(true_rates), options.confidence
    found: dict[str, Any] = {}
    met = []
    for name, true in true_rates.items():
        found[name] = supported_rate(
            rows, shares[name], true, confidence=confidence, power=each, claims=claims
        )
        if (least := getattr(options, f"min_{name}")) is not None:
            check_rate(f"min_{name}", least)
            chance = rate_chance(rows, shares[name], least, true, confidence=confidence, claims=claims)
            met.append(least < true and chance >= each)
    promise = _promise(found, options)
    supported: Any = found | ({"enough": all(met)} if met else {})
    assumptions = (
        studies.rule_out_assumptions(true_rates["sensitivity"])
        if options.rule_out
        else studies.rates_assumptions(true_rates, options.models)
    )
    return Support(rows, supported, promise, (*assumptions, of_rows))


def _true_rates(options: PlanOptions) -> dict[str, float]:
    rates = {name: getattr(options, f"true_{name}") for name in wanted_rates(options)}
    for name, true in rates.items():
        if true is None:
            raise UsageError(
                f"To say what the {mention('rows')} support, give {mention(f'true_{name}')}, your guess, or "
                f"a {mention('pilot')} table."
            )
        check_rate(f"true_{name}", true, one=True)
    return rates


def _shares(names: list[str], prevalence: float | None) -> tuple[dict[str, float], str]:
    """The share of the rows that each rate is measured on, and that in words."""
    if prevalence is None:
        if len(names) > 1:
            raise UsageError(f"For both rates from one number of rows, give the {mention('prevalence')}.")
        return {names[0]: 1.0}, f"No prevalence is given, so every one of the rows is a {_CLASSES[names[0]]}."
    check_rate("prevalence", prevalence)
    shares = {"sensitivity": prevalence, "specificity": float(1 - as_fraction(prevalence))}
    return shares, f"The rows are recruited at random, at a prevalence of {percent_exact(prevalence)}."


def _promise(rates: dict[str, float | None], options: PlanOptions) -> str:
    reached = [f"a {name} of at least {percent_exact(rate)}" for name, rate in rates.items() if rate]
    sentences = [f"So few rows promise no {name}." for name, rate in rates.items() if not rate]
    if reached:
        which = ", for the threshold that you suppose or for one that rules out more" * options.rule_out
        sentences.append(
            f"With probability {percent_exact(options.power)}, the rows certify {listed(reached)}, with "
            f"{percent_exact(options.confidence)} confidence{which}."
        )
    return " ".join(sentences)
