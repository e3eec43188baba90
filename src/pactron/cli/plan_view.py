"""A plan as text."""

from collections.abc import Iterable, Iterator
from textwrap import wrap
from typing import Any

from pactron.core.phrases.numbers import percent, percent_exact
from pactron.core.wording import counted
from pactron.theory.support import MOST_BITS

_WIDTH = 88


def plan_lines(summary: dict[str, Any]) -> Iterator[str]:
    noun = "test row" if summary["class"] is None else "row"
    rows = f"{summary['rows']} {noun}{'' if summary['rows'] == 1 else 's'}"
    estimated = "pilot" in summary
    if "supported" in summary:
        yield f"What {rows} support{', as estimated from the pilot' if estimated else ''}"
    else:
        yield f"Estimated from the pilot: about {rows}" if estimated else rows
    yield from wrap(summary["promise"] + " That rests on the estimates below." * estimated, _WIDTH)
    yield from _verdict(summary)
    yield ""
    if summary["class"] is not None:
        yield from wrap(f"Class: {summary['class']['text']}", _WIDTH, subsequent_indent="  ")
    if summary.get("ln_classifiers") is not None:
        yield f"Cost: {summary['ln_classifiers']:.2f} nats"
    if "method" in summary:
        yield f"Method: {summary['method']}"
    if summary.get("fit_options"):
        yield f"Fit with: {' '.join(summary['fit_options'])}"
    if estimated:
        yield from _section("Estimates, which are not guarantees", _pilot_lines(summary["pilot"]))
    yield from _section("Assumptions", summary["assumptions"])
    yield from _section("Notes", summary["notes"])
    if summary["comparisons"]:
        yield from _comparisons(summary["comparisons"])


def _verdict(summary: dict[str, Any]) -> Iterator[str]:
    supported = summary.get("supported", {})
    if "enough" not in supported:
        return
    excess = summary["excess_error"]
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
            "--best-error overrides it."
        )
    if pilot["cost_nats"] is not None:
        yield f"The card costs {pilot['cost_nats']:.2f} nats. One from more rows can cost more."
    if not pilot["finished"]:
        yield "A search ran out of time; a longer --time-limit may lower the estimate."


def _section(title: str, items: Iterable[str]) -> Iterator[str]:
    lines = [
        line
        for item in items
        for line in wrap(item, _WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
    ]
    if lines:
        yield from ("", title, *lines)


def _comparisons(comparisons: list[dict[str, Any]]) -> Iterator[str]:
    in_rows = "rows" in comparisons[0]
    table = [("Beside it", "Rows" if in_rows else "Excess error", "Standing")]
    for found in comparisons:
        standing = found["standing"]
        if found.get("printed", found.get("rows")) != found.get("rows"):
            standing += f"; as printed, {'undefined' if found['printed'] is None else found['printed']}"
        table.append(
            (found["name"], str(found["rows"] if in_rows else percent_exact(found["excess_error"])), standing)
        )
    names, values = (max(len(row[column]) for row in table) for column in (0, 1))
    yield ""
    yield from (f"{name:<{names}}  {value:>{values}}  {standing}" for name, value, standing in table)
    if any(found["standing"] == "comparison only" for found in comparisons):
        yield "A figure for comparison only is no guarantee."
