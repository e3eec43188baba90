"""The two controls of a page: the calculator, and the slider through the thresholds."""

from functools import cache
from typing import Any

from jinja2 import Environment

from pactron.base.messages import counted
from pactron.core.printed import shown_scale
from pactron.core.record import ModelRecord
from pactron.core.validation import ThresholdRates, Validation
from pactron.documents.blocks import Widget
from pactron.documents.html import asset, environment
from pactron.report.calculator import fields, script_data
from pactron.wording.cards import card_texts
from pactron.wording.numbers import score_range, share, share_down
from pactron.wording.quoting import visible

_PACKAGE = "pactron.report"
_RATES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "positive_predictive": "Positive predictive value",
    "negative_predictive": "Negative predictive value",
}


def calculator(model: ModelRecord) -> Widget | None:
    if not (inputs := fields(model)):
        return None
    return _widget(
        "calculator",
        fields=inputs,
        script_data=script_data(model, inputs),
        cards=card_texts(model),
        scale=shown_scale(model),
        decimal_points=model.perceptron is not None,
    )


def slider(found: Validation) -> Widget | None:
    """It has text for each threshold, so that the script does no arithmetic, and starts at the card's own."""
    rows = found.thresholds
    if not rows or rows[0].sensitivity_lower is None:
        return None
    start = max(sum(row.above <= 0 for row in rows) - 1, 0)
    return _widget("slider", start=start, steps=[_step(found, row) for row in rows], rates=_RATES)


def _step(found: Validation, row: ThresholdRates) -> dict[str, str]:
    flagged = row.true_positives + row.false_positives
    censored = found.follow_up.censored if found.follow_up else 0
    rows = counted(found.rows - censored, "row") + " of known outcome" * bool(censored)
    step = {
        "rule": f"A {found.scale.noun} {score_range(row.above, None, found.scale)} is positive",
        "flagged": f"That flags {flagged:,} of {rows}, and misses "
        f"{found.positives - row.true_positives:,} of {counted(found.positives, 'positive')}.",
    }
    for rate in _RATES:
        step[rate] = share(getattr(row, rate))
        step[f"{rate}_lower"] = f"at least {share_down(getattr(row, f'{rate}_lower'))}"
    return step


def _widget(name: str, **values: Any) -> Widget:
    return Widget(_templates().get_template(f"{name}.html").render(values), asset(_PACKAGE, f"{name}.js"))


@cache
def _templates() -> Environment:
    templates = environment(_PACKAGE)
    templates.filters["level"] = visible
    return templates
