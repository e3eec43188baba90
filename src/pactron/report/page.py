"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
import re
from typing import Any

from markupsafe import Markup

from pactron import __version__
from pactron.base.messages import counted
from pactron.core.record import ModelRecord
from pactron.documents.blocks import Claim, Section
from pactron.evaluation.confusion import Confusion, rows_and_errors
from pactron.evaluation.evaluate import Evaluation
from pactron.report import calculator, plots, validation_plots
from pactron.report.curves import area_under, projection, roc_points
from pactron.report.markup import asset, render
from pactron.report.recipe import recipe
from pactron.report.svg import inline_svg
from pactron.report.tripod import tripod_items
from pactron.report.validation import RATES, Validated, slider, validated
from pactron.wording import validation as wording
from pactron.wording.cards import card_texts, decision, headline, tallies
from pactron.wording.claims import claims
from pactron.wording.classes import answer, class_name
from pactron.wording.crossvalidation import cross_validation_section
from pactron.wording.evaluation import holdout_details
from pactron.wording.guarantee import bound_statement
from pactron.wording.listings import risk_listing, variant_listings
from pactron.wording.notes import scoring_notes
from pactron.wording.numbers import percent, percent_exact
from pactron.wording.risks import has_typed_risks
from pactron.wording.sections import section_html
from pactron.wording.zones import zone_section


def lacks_size_path(model: ModelRecord) -> bool:
    """Whether the training table would let a search add the best card of each size."""
    searched = model.hypothesis is not None and model.hypothesis.max_terms != 0
    return searched and bool(model.proofs) and model.training is not None and not model.size_path


def render_report(
    model: ModelRecord,
    evaluation: Evaluation | None = None,
    *,
    title: str | None = None,
    authors: str | None = None,
    description: str | None = None,
) -> str:
    """`evaluation` is shown unless it is of the training table. Without it, the model's holdout is."""
    if evaluation is not None and evaluation.certificate is None:
        evaluation = None
    source = evaluation or model
    rows, crossed = validated(source), getattr(model, "cross_validation", None)
    scripts = {name: asset(f"{name}.js") for name in ("calculator", "slider")}
    fields = calculator.fields(model)
    # A risk score is not judged by its error, and new rows have replaced the projection.
    projected = [] if model.logistic is not None or evaluation is not None else projection(model)
    return render(
        "report.html",
        title=title or headline(model),
        subtitle=_subtitle(model, titled=bool(title)),
        version=__version__,
        style=asset("report.css"),
        scripts=scripts,
        script_hashes=[
            base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts.values()
        ],
        authors=authors,
        description=[
            " ".join(part.split()) for part in re.split(r"\n\s*\n", description or "") if part.strip()
        ],
        script_data=calculator.script_data(model, fields),
        fields=fields,
        decimal_points=model.perceptron is not None,
        classes=[class_name(model, label) for label in range(len(model.target.classes))],
        cards=card_texts(model),
        decision=decision(model),
        notes=scoring_notes(model),
        tallies=tallies(model),
        claims=_claims(model, evaluation),
        risks=risk_listing(model),
        variants=variant_listings(model),
        objective=model.proofs[0].objective.kind if model.proofs else None,
        typed_risks=has_typed_risks(model),
        on_credit_scale=model.credit_scale is not None,
        has_curve=model.logistic is not None,
        certificate=model.certificate,
        training=model.training,
        training_rates=_rates(model, model.training.confusion) if model.training else [],
        new_rows=None if evaluation is None else _new_rows(model, evaluation),
        area=area_under(roc_points(model)),
        projection=projected,
        figures=_figures(model, bool(projected), rows is not None) | _validation_figures(source, rows),
        zones=_html(zone_section(model)),
        cross_validation=_html(cross_validation_section(model)),
        validation=rows and _validation(model, rows, evaluation),
        tripod=tripod_items(model, rows, evaluation, crossed, description and " ".join(description.split()))
        if len(model.cards) == 1
        else [],
        recipe=recipe(model),
    )


def _claims(model: ModelRecord, evaluation: Evaluation | None) -> list[Claim]:
    """Where only the new rows certify the card, their bound stands in place of its lack of one."""
    found = list(claims(model))
    if model.certificate is None and evaluation is not None and evaluation.certificate is not None:
        cautions = (f"Caution: {caution.message}" for caution in evaluation.cautions)
        details = (
            f"This comes from the {counted(evaluation.rows, 'new row')} below.",
            *cautions,
            *evaluation.notes,
        )
        bound = bound_statement(evaluation.certificate)
        found[-1] = Claim(not evaluation.cautions, "Certified", bound, details)
    return found


def _subtitle(model: ModelRecord, titled: bool) -> str:
    size = counted(sum(len(card.terms) for card in model.cards), "term")
    text = f"{headline(model)}, with {size}" if titled else f"A point score with {size}"
    if model.training is None:
        return f"{text}."
    return (
        f"{text}, {'fitted' if model.proofs or model.perceptron else 'assessed'} on "
        f"{counted(model.training.rows, 'row')}."
    )


def _html(section: Section | None) -> dict[str, str] | None:
    return None if section is None else {"heading": section.heading, "body": Markup(section_html(section))}


def _validation(model: ModelRecord, rows: Validated, evaluation: Evaluation | None) -> dict[str, Any]:
    found = rows.found
    assert found.confidence is not None
    subgroups, comparison = (evaluation.subgroups, evaluation.comparison) if evaluation else ((), None)
    answers = [answer(model, label) for label in (0, 1)]
    return {
        "label": rows.label,
        "confidence": percent_exact(found.confidence),
        "estimates": _html(wording.estimates_table(found, found.confidence)),
        "certified": list(wording.certified_sentences(found, answers)),
        "slider": slider(found),
        "rate_names": RATES,
        "thresholds": _html(wording.threshold_table(found, model.cards[0].intercept)),
        "bands": _html(wording.band_table(found)),
        "benefit": _html(wording.benefit_table(found)),
        "subgroups": _html(wording.subgroup_table(subgroups) if subgroups else None),
        "comparison": _html(
            wording.comparison_section(comparison, found.rows, found.confidence) if comparison else None
        ),
        "together": _html(wording.joint_claims(found, subgroups, comparison)),
    }


def _new_rows(model: ModelRecord, evaluation: Evaluation) -> dict[str, Any]:
    certificate = evaluation.certificate
    assert certificate is not None
    bound = f"These rows alone certify {bound_statement(certificate)}."
    *details, assumed = holdout_details(certificate, evaluation.rows)
    return {
        "rows": evaluation.rows,
        "confusion": evaluation.confusion,
        "rates": _rates(model, evaluation.confusion),
        "sentences": (" ".join([bound, *details]), " ".join([assumed, *evaluation.notes])),
        "cautions": [caution.message for caution in evaluation.cautions],
    }


def _rates(model: ModelRecord, confusion: Confusion) -> list[tuple[str, str]]:
    rows, errors = rows_and_errors(confusion)
    shares = [("Error", errors, rows)]
    if len(confusion) == 2:
        (true_negatives, false_positives), (false_negatives, true_positives) = confusion
        shares += [
            ("Sensitivity", true_positives, true_positives + false_negatives),
            ("Specificity", true_negatives, true_negatives + false_positives),
            ("Positive predictive value", true_positives, true_positives + false_positives),
            ("Negative predictive value", true_negatives, true_negatives + false_negatives),
        ]
    else:
        shares += [
            (f"Sensitivity for {answer(model, label)}", row[label], sum(row))
            for label, row in enumerate(confusion)
        ]
    return [(name, percent(part / whole) if whole else "no rows") for name, part, whole in shares]


def _figures(model: ModelRecord, projects: bool, is_validated: bool) -> dict[str, Markup]:
    trained = model.training is not None
    wanted = (
        (
            "roc",
            trained and not is_validated and roc_points(model),
            plots.plot_roc,
            "The ROC curve on the training rows",
        ),
        ("risk", model.risk, plots.plot_risk, "Estimated risk by score, as in the table"),
        (
            "sizes",
            trained and model.size_path,
            plots.plot_size_path,
            "Error and bound by size, as in the table",
        ),
        ("more_rows", projects, plots.plot_more_rows, "The projected bound by rows, as in the table"),
    )
    return {
        name: inline_svg(plot, model, description) for name, drawable, plot, description in wanted if drawable
    }


def _validation_figures(source: ModelRecord | Evaluation, rows: Validated | None) -> dict[str, Markup]:
    if rows is None:
        return {}
    wanted = (
        ("validation_roc", rows.found.auc is not None, plots.plot_validation_roc, "The ROC curve"),
        (
            "calibration",
            validation_plots.predicted_bands(rows.found),
            validation_plots.plot_calibration,
            "Calibration",
        ),
        ("decision_curve", True, validation_plots.plot_decision_curve, "The decision curve"),
    )
    return {
        name: inline_svg(plot, source, f"{what} on {rows.label}")
        for name, drawable, plot, what in wanted
        if drawable
    }
