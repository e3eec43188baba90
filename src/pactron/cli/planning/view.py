"""A plan as text."""

from collections.abc import Iterable, Iterator
from typing import Any

from pactron.base.messages import aligned, counted, paragraph
from pactron.theory.support import MOST_BITS
from pactron.wording.numbers import percent, percent_exact

_METHODS = {
    "binomial": "exact binomial tails, with a union bound over all such models",
    "split": "exact binomial tails for the best model and for all worse ones (split)",
    "pair": "Chernoff's bound for each worse model against the best (pair)",
    "halfspaces": "Cover's count of halfspaces, with a ghost sample",
    "holdout": "the exact binomial (Clopper-Pearson) bound on independent test rows",
    "rule-out": "exact binomial tails for the positives that a threshold misses",
    "study": "a plan for each of the two stages",
}
_LEGEND = {
    "paper": "The paper is Marques de Sá and Felgueiras's.",
    "slides": "The slides are Aten's.",
    "comparison only": "A figure for comparison only is no guarantee.",
}


def plan_lines(summary: dict[str, Any]) -> Iterator[str]:
    noun = "test row" if summary["class"] is None and "development" not in summary else "row"
    rows = f"{summary['rows']} {noun}{'' if summary['rows'] == 1 else 's'}"
    estimated = "pilot" in summary
    if "supported" in summary:
        yield f"What {rows} support{', as estimated from the pilot' if estimated else ''}"
    else:
        yield f"Estimated from the pilot: about {rows}" if estimated else rows
    yield from paragraph(summary["promise"] + " That rests on the estimates below." * estimated)
    yield from _verdict(summary)
    if estimated and summary["pilot"]["warning"]:
        yield from ("", *paragraph(summary["pilot"]["warning"], "Warning: ", "  "))
    yield ""
    if summary["class"] is not None:
        yield from paragraph(summary["class"]["text"], "Kind of model: ", "  ")
    if summary.get("ln_classifiers") is not None:
        yield f"Its complexity: {summary['ln_classifiers']:.2f} nats (ln of the number of such models)"
    if "method" in summary:
        yield from paragraph(_METHODS[summary["method"]], "Method: ", "  ")
    if summary.get("fit_options"):
        yield from paragraph(" ".join(summary["fit_options"]), "Fit with: ", "  ")
    if estimated:
        yield from _section("Estimates, which are not guarantees", _pilot_lines(summary["pilot"]))
    yield from _section("Assumptions", summary["assumptions"])
    yield from _section("Notes", summary["notes"])
    if summary["comparisons"]:
        yield from _comparisons(summary)


def _verdict(summary: dict[str, Any]) -> Iterator[str]:
    supported = summary.get("supported", {})
    if "enough" not in supported:
        return
    excess = summary.get("excess_error")
    goal = (
        f"an excess error of {percent_exact(excess)}"
        if excess
        else f"a certificate of {percent_exact(summary['certified_error'])}"
    )
    yield ""
    yield f"For {goal} these rows are {'enough' if supported['enough'] else 'not enough'}."
    if "max_terms" in supported:
        terms = supported["max_terms"]
        yield f"Most terms: {'not even a constant rule is covered' if terms is None else terms}"
    if "bits" in supported:
        bits = supported["bits"]
        width = f"{bits}{' or more' if bits == MOST_BITS else ''} (--max-weight {supported['max_weight']})"
        yield f"Most bits for a weight: {width if bits else 'not even weights from -1 to 1 are covered'}"


def _pilot_lines(pilot: dict[str, Any]) -> Iterator[str]:
    yield f"A card fitted to the {counted(pilot['rows'], 'row')} errs on {percent(pilot['training_error'])}."
    if pilot["cross_validated_error"] is not None:
        yield (
            f"Cross-validation gives {percent(pilot['cross_validated_error'])}, with a standard error of "
            f"{percent(pilot['standard_error'])}. The plan supposes the larger error, and one mistake more; "
            "a guess of your own overrides it."
        )
    if pilot["cost_nats"] is not None:
        yield (
            f"The card's complexity is {pilot['cost_nats']:.2f} nats. The plan adds what text levels cost "
            "among more rows, and a card from more rows can be more complex still."
        )
    if not pilot["finished"]:
        yield "A search ran out of time; a longer --time-limit may lower the estimate."


def _section(title: str, items: Iterable[str]) -> Iterator[str]:
    lines = [line for item in items for line in paragraph(item, "- ", "  ")]
    if lines:
        yield from ("", title, *lines)


def _comparisons(summary: dict[str, Any]) -> Iterator[str]:
    comparisons = summary["comparisons"]
    in_rows = "rows" in comparisons[0]
    table = [("Other bounds", "Rows" if in_rows else "Excess error", "Standing")]
    if not in_rows and (excess := summary["supported"]["excess_error"]):
        table.append(("this plan", percent_exact(excess), "sound"))
    for found in comparisons:
        standing = found["standing"]
        if found.get("printed", found.get("rows")) != found.get("rows"):
            standing += f"; as printed, {'undefined' if found['printed'] is None else found['printed']}"
        table.append(
            (found["name"], str(found["rows"] if in_rows else percent_exact(found["excess_error"])), standing)
        )
    yield from ("", *aligned(table, "<><"))
    words = " ".join(f"{found['name']} {found['standing']}" for found in comparisons)
    yield from paragraph(" ".join(text for word, text in _LEGEND.items() if word in words))
