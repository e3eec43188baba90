"""The card's threshold: by the costs of errors, by its counts, or certified as a rule-out and a rule-in."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from pactron.app.choices import built
from pactron.app.counts import Counts, counts_of
from pactron.app.editing import edit
from pactron.app.opening import chosen_place, open_rows, opening
from pactron.app.pages import Form
from pactron.app.study import Study
from pactron.app.study_pages import StudyPage
from pactron.app.testing import MINIMUMS, Testing, zoning
from pactron.base.errors import UsageError
from pactron.base.messages import counted
from pactron.base.numbers import PLAIN_NUMBER
from pactron.core.record import ModelRecord
from pactron.options.fit import FitOptions
from pactron.options.for_models import ThresholdOptions
from pactron.wording.cards import decision
from pactron.workflows.editing.effect import Effect
from pactron.workflows.evaluate import Evaluation
from pactron.workflows.sealing import rows_to_certify

_NEAR = 5
_MOST_SINGLE = 60


def view(page: StudyPage) -> dict[str, Any]:
    version, jobs, study = page.current_version(), page.jobs, page.study
    place = study.zones_test
    page.scopes = [Testing(jobs, version, place).scope] if study.tests else []
    testing = zoning(jobs, version)
    zones = testing and page.wait(testing.zones())
    is_met = zones and zones.result and zones.result.met
    settled = study.tests[place].minimums if study.tests else {}
    return {
        "card": version,
        "effect": study.seal and page.wait(jobs.effect(version)),
        "counts": _on_training,
        "near": lambda counts: counts.near_own(_NEAR, 1 + len(counts.rows) // _MOST_SINGLE),
        "decision": decision,
        "minimums": MINIMUMS,
        "needed": dict(_needed(page.study)),
        "zones": zones,
        "settled": settled,
        "pays_for_choice": testing and testing.has_late_minimum,
        "evaluation": page.wait(testing.evaluation()) if testing and is_met else None,
        "model": jobs.model(version).result() if is_met else None,
        "in_use": _in_use,
        **opening(page, place),
    }


def _needed(study: Study) -> Iterator[tuple[str, str]]:
    """While the rows are sealed, whether they are enough for each minimum. Only their numbers have a say."""
    if study.seal is None or study.sealed is None or study.sealed.fixed is not None:
        return
    events, options = study.seal.sealed_events, built(ThresholdOptions, study.chosen("threshold"))
    confidence = built(FitOptions, study.chosen("fit")).confidence
    for name, noun, rows in (
        ("min_sensitivity", "event", events),
        ("min_specificity", "other row", study.seal.sealed_rows - events),
    ):
        if minimum := getattr(options, name):
            least = rows_to_certify(minimum, confidence, len(study.versions))
            verdict = "" if rows >= least else " That is too few, so choose a lower minimum."
            yield (
                name,
                f"This takes at least {counted(least, noun)}, and the sealed rows have {rows:,}.{verdict}",
            )


def _on_training(effect: Effect) -> Counts:
    found = effect.measures
    return counts_of(found.thresholds, found.strategy, found.negatives, found.positives, effect.model)


def _in_use(evaluation: Evaluation, model: ModelRecord) -> Counts | None:
    if (found := evaluation.validation) is None:
        return None
    negatives, positives = map(sum, evaluation.confusion)
    rows = [row for row in found.thresholds if row.in_use]
    return counts_of(rows, found.strategy, negatives, positives, model)


def _number(form: Form, field: str) -> Decimal:
    if not PLAIN_NUMBER.fullmatch(text := form.text(field).strip()):
        raise UsageError("Type a number, such as 5 or 0.5.")
    return Decimal(text)


def by_cost(page: StudyPage, form: Form) -> None:
    cost = _number(form, "cost")
    edit(
        page,
        form,
        f"Set the threshold by a cost of {cost}",
        lambda editor, draft: editor.threshold_by_cost(draft, float(cost)),
    )


def above(page: StudyPage, form: Form) -> None:
    score = _number(form, "score")
    edit(page, form, "Move the threshold", lambda editor, draft: editor.threshold_above(draft, score))


def show(page: StudyPage, form: Form) -> None:
    page.change(lambda study: replace(study, zones_test=chosen_place(study, form)))


ACTIONS = {"show": show, "by_cost": by_cost, "above": above, "open": open_rows}
