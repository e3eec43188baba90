"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
from typing import Any

from markupsafe import Markup

from pactron import __version__, explain
from pactron.assessment.confusion import Confusion, rows_and_errors
from pactron.assessment.evaluation import Evaluation
from pactron.core.record import ModelRecord
from pactron.core.wording import counted
from pactron.explain.evaluation import holdout_details
from pactron.explain.guarantee import bound_statement
from pactron.report import calculator, plots
from pactron.report.curves import area_under, projection, roc_points
from pactron.report.markup import asset, render
from pactron.report.recipe import recipe
from pactron.report.svg import inline_svg


def lacks_size_path(model: ModelRecord) -> bool:
    """Whether the training table would let a search add the best card of each size."""
    searched = model.hypothesis is not None and model.hypothesis.max_terms != 0
    return searched and bool(model.proofs) and model.training is not None and not model.size_path


def render_report(
    model: ModelRecord, evaluation: Evaluation | None = None, *, title: str | None = None
) -> str:
    """`evaluation` gets a section unless it is of the training table."""
    script = asset("calculator.js")
    fields = calculator.fields(model)
    projected = projection(model)
    return render(
        "report.html",
        title=title or explain.headline(model),
        subtitle=_subtitle(model, titled=bool(title)),
        version=__version__,
        style=asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        script_data=calculator.script_data(model, fields),
        fields=fields,
        decimal_points=model.perceptron is not None,
        classes=[explain.class_name(model, label) for label in range(len(model.target.classes))],
        cards=explain.card_texts(model),
        decision=explain.decision(model),
        notes=explain.scoring_notes(model),
        tallies=list(zip(explain.card_texts(model), explain.tallies(model), strict=False)),
        claims=explain.claims(model),
        listings={listing.kind: listing for listing in explain.listings(model)},
        by_cost=any(proof.objective.kind == "cost" for proof in model.proofs),
        certificate=model.certificate,
        training=model.training,
        training_rates=_rates(model, model.training.confusion) if model.training else [],
        new_rows=None if evaluation is None else _new_rows(model, evaluation),
        area=area_under(roc_points(model)),
        projection=projected,
        figures=_figures(model, projects=bool(projected)),
        recipe=recipe(model),
    )


def _subtitle(model: ModelRecord, titled: bool) -> str:
    size = counted(sum(len(card.terms) for card in model.cards), "term")
    text = f"{explain.headline(model)}, with {size}" if titled else f"A point score with {size}"
    if model.training is None:
        return f"{text}."
    return f"{text}, fitted on {counted(model.training.rows, 'row')}."


def _new_rows(model: ModelRecord, evaluation: Evaluation) -> dict[str, Any] | None:
    certificate = evaluation.certificate
    if certificate is None:
        return None
    bound = f"These rows alone certify {bound_statement(certificate)}."
    sentences = " ".join([bound, *holdout_details(certificate, evaluation.rows)])
    area = [] if evaluation.auc is None else [("Area under the ROC curve", f"{evaluation.auc:.3f}")]
    return {
        "rows": evaluation.rows,
        "confusion": evaluation.confusion,
        "rates": _rates(model, evaluation.confusion) + area,
        "sentences": (sentences, " ".join(evaluation.notes)),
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
            (f"Sensitivity for {explain.answer(model, label)}", row[label], sum(row))
            for label, row in enumerate(confusion)
        ]
    return [(name, explain.percent(part / whole) if whole else "no rows") for name, part, whole in shares]


def _figures(model: ModelRecord, projects: bool) -> dict[str, Markup]:
    trained = model.training is not None
    wanted = (
        ("roc", trained and roc_points(model), plots.plot_roc, "The ROC curve on the training rows"),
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
