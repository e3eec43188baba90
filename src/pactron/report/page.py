"""The report: one HTML file that needs nothing else, with its figures as inline SVG."""

import base64
import hashlib
import io
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import matplotlib.style
from jinja2 import Template
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pactron import __version__
from pactron.base.messages import counted, printable
from pactron.core.objectives import objective_of
from pactron.core.population import Shares
from pactron.core.printed import shown_scale
from pactron.core.record import ModelRecord, training_auc
from pactron.documents.blocks import Claim
from pactron.documents.html import asset, capitalised, environment
from pactron.evaluation.evaluate import Evaluation
from pactron.report import calculator, plots
from pactron.report.recipe import recipe
from pactron.report.tripod import tripod_items
from pactron.report.validation import Validated, validated, validation_parts
from pactron.wording.cards import answer, class_name, headline
from pactron.wording.claims import bound_statement, error_as_second_claim, is_rare, rates_statement
from pactron.wording.evaluation import error_share, holdout_details
from pactron.wording.listings import has_typed_risks
from pactron.wording.model import model_blocks
from pactron.wording.numbers import percent, percent_up
from pactron.wording.population import scope
from pactron.wording.quoting import visible
from pactron.wording.withheld import remedy

Source = TypeVar("Source")

_MUTED = "#565f66"
# Narrow enough that the labels stay legible when a phone shows the figure at 340 pixels.
_INCHES = (4.0, 2.9)
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "text.color": _MUTED,
    "axes.edgecolor": _MUTED,
    "axes.labelcolor": _MUTED,
    "xtick.color": _MUTED,
    "ytick.color": _MUTED,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

_PACKAGE = "pactron.report"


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
    if evaluation is not None and evaluation.overlap == "all":
        evaluation = None
    source = evaluation or model
    blocks, rows = model_blocks(model), validated(source)
    scripts = {name: asset(_PACKAGE, f"{name}.js") for name in ("calculator", "slider")}
    fields = calculator.fields(model)
    # A risk score is not judged by its error, and new rows have replaced the projection.
    projected = [] if model.curve is not None or evaluation is not None else plots.projection(model)
    return _template().render(
        title=title or headline(model),
        subtitle=_subtitle(model, titled=bool(title)),
        version=__version__,
        style=asset(_PACKAGE, "report.css"),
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
        blocks=blocks,
        claims=_claims(model, blocks.claims, evaluation),
        objective=model.proofs[0].objective.kind if model.proofs else None,
        goal=objective_of(model.proofs[0].objective.kind).noun if model.proofs else None,
        typed_risks=has_typed_risks(model),
        scale=shown_scale(model),
        has_curve=model.curve is not None,
        certificate=model.certificate,
        training=model.training,
        training_rates=_rates(model, model.training.confusion) if model.training else [],
        new_rows=None if evaluation is None else _new_rows(model, evaluation),
        area=training_auc(model),
        projection=projected,
        figures=_training_figures(model, bool(projected), rows is not None)
        | _validation_figures(source, rows),
        validation=rows and validation_parts(model, rows, evaluation),
        tripod=tripod_items(model, rows, evaluation, description and " ".join(description.split()))
        if len(model.cards) == 1
        else [],
        recipe=recipe(model),
    )


def _training_figures(model: ModelRecord, projects: bool, is_validated: bool) -> dict[str, Markup]:
    trained = model.training is not None
    wanted = (
        (
            "roc",
            trained and not is_validated and plots.roc_points(model),
            plots.plot_roc,
            "The ROC curve on the training rows",
        ),
        ("risk", model.risk, plots.plot_risk, "Estimated risk by score, as in the table"),
        (
            "sizes",
            trained and model.size_path,
            plots.plot_size_path,
            f"Error{' and bound' * bool(model.certificate)} by size, as in the table",
        ),
        ("more_rows", projects, plots.plot_more_rows, "The projected bound by rows, as in the table"),
    )
    return {
        name: _inline_svg(plot, model, description)
        for name, drawable, plot, description in wanted
        if drawable
    }


def _validation_figures(source: ModelRecord | Evaluation, rows: Validated | None) -> dict[str, Markup]:
    if rows is None:
        return {}
    wanted = (
        ("validation_roc", rows.found.auc is not None, plots.plot_validation_roc, "The ROC curve"),
        ("calibration", plots.predicted_bands(rows.found), plots.plot_calibration, "Calibration"),
        ("decision_curve", True, plots.plot_decision_curve, "The decision curve"),
    )
    return {
        name: _inline_svg(plot, source, f"{what} on {rows.label}")
        for name, drawable, plot, what in wanted
        if drawable
    }


def _inline_svg(plot: Callable[[Source, Axes], Axes], source: Source, description: str) -> Markup:
    """The same bytes every time, whatever the user's Matplotlib settings."""
    text = io.StringIO()
    with matplotlib.style.context(["default", {**_STYLE, "svg.hashsalt": plot.__name__}]):
        figure = Figure(figsize=_INCHES, layout="constrained")
        plot(source, figure.add_subplot())
        figure.savefig(text, format="svg", metadata=_NO_METADATA, transparent=True)
    drawing = text.getvalue().partition("<svg")[2].partition(">")[2]
    # Matplotlib's style sheet would apply to the whole page, and its group ids repeat in every figure.
    drawing = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", drawing, flags=re.DOTALL)
    box = " ".join(f"{72 * side:g}" for side in _INCHES)
    opening = f'<svg viewBox="0 0 {box}" role="img" aria-label="{escape(description)}">'
    return Markup(opening + " ".join(drawing.split()))


def _claims(model: ModelRecord, own: tuple[Claim, ...], evaluation: Evaluation | None) -> list[Claim]:
    """Where only the new rows certify the card, their bound stands in place of its lack of one."""
    found = list(own)
    if model.certificate is None and evaluation is not None and evaluation.certificate is not None:
        certificate, shares = evaluation.certificate, evaluation.shares or evaluation.confusion
        rates = certificate.rates if is_rare(sum(shares[1]) / sum(map(sum, shares))) else None
        cautions = (f"Caution: {caution.message}" for caution in evaluation.cautions)
        details = (
            f"This comes from the {counted(evaluation.rows, 'new row')} below.",
            *([error_as_second_claim(certificate)] if rates else []),
            *cautions,
            *evaluation.notes,
        )
        bound = (
            rates_statement(rates, scope(certificate.population)) if rates else bound_statement(certificate)
        )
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


def _new_rows(model: ModelRecord, evaluation: Evaluation) -> dict[str, Any]:
    if (certificate := evaluation.certificate) is None:
        advice = remedy(evaluation.withheld) if evaluation.withheld else ()
        sentences = [" ".join(["Not certified.", *evaluation.notes, *advice])]
    else:
        bound = f"These rows alone certify {bound_statement(certificate)}."
        *details, assumed = holdout_details(certificate, evaluation.rows)
        sentences = [" ".join([bound, *details]), " ".join([assumed, *evaluation.notes])]
    return {
        "rows": evaluation.rows,
        "confusion": evaluation.confusion,
        "rates": _rates(model, evaluation.shares or evaluation.confusion),
        "sentences": sentences,
        "cautions": [
            caution.message for caution in evaluation.cautions if caution.message not in evaluation.notes
        ],
    }


def _rates(model: ModelRecord, confusion: Shares) -> list[tuple[str, str]]:
    shares = [("Error", error_share(confusion), 1.0)]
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


def _sentence(text: str) -> str:
    return re.sub(r"(?<=points from )-|(?<=start from )-", "−", capitalised(text))


def _code(line: str) -> Markup:
    """A line of code that a narrow page will not break within an option."""
    words = printable(line).split(" ")
    return Markup(" ").join(
        Markup("<span>{}</span>").format(word) if word[:1] == "-" else word for word in words
    )


@cache
def _template() -> Template:
    templates = environment(_PACKAGE)
    templates.filters.update(
        code=_code,
        sentence=_sentence,
        thousands="{:,}".format,
        counted=counted,
        percent=percent,
        percent_up=percent_up,
        level=visible,
    )
    return templates.get_template("report.html")
