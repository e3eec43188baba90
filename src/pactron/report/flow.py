"""The flow of rows through a study, as a diagram."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from pactron.base.messages import counted
from pactron.core.record import ModelRecord
from pactron.documents.blocks import FULL_WIDTH, Chart
from pactron.evaluation.evaluate import Evaluation
from pactron.report.axes import GUIDE, MEASURED
from pactron.report.study import Study

# In inches.
_BOX, _GAP, _LINE, _MARGIN = 1.85, 0.2, 0.17, 0.16


@dataclass(frozen=True)
class Part:
    """The rows that had one `use`. `events` is None where the model does not say."""

    use: str
    rows: int
    events: int | None = None
    unanswered: int = 0
    censored: int = 0

    @property
    def lines(self) -> list[str]:
        counts = {"censored": self.censored, "without an answer": self.unanswered}
        events = [] if self.events is None else [f"{self.events:,} with the outcome"]
        others = (f"{count:,} {words}" for words, count in counts.items() if count)
        return [self.use, counted(self.rows, "row"), *events, *others]


@dataclass(frozen=True)
class Flow:
    """One table. `unlabelled` is None where such rows were not counted."""

    table: str
    unlabelled: int | None
    parts: tuple[Part, ...]

    @property
    def read(self) -> int:
        return sum(part.rows for part in self.parts) + (self.unlabelled or 0)


def flows(study: Study) -> list[Flow]:
    return [flow for flow in (development_flow(study.model), new_flow(study.evaluation)) if flow]


def development_flow(model: ModelRecord) -> Flow | None:
    if (training := model.training) is None:
        return None
    use = "Trained on" if model.was_trained else "Assessed on"
    own = Part(use, training.rows, sum(training.confusion[1]), censored=training.censored or 0)
    return Flow("Development table", training.unlabelled, (own, *_held_out(model)))


def _held_out(model: ModelRecord) -> Iterator[Part]:
    if (found := model.validation) is not None:
        censored = found.follow_up.censored if found.follow_up else 0
        yield Part("Held out", found.rows, found.positives, found.unanswered or 0, censored)
    elif model.withheld is not None and (held := model.withheld.held_out):
        yield Part("Held out", sum(map(sum, held)), sum(held[1]), model.withheld.unanswered or 0)
    elif (certificate := model.certificate) is not None and certificate.method == "holdout":
        yield Part("Held out and certified on", certificate.rows)


def new_flow(evaluation: Evaluation | None) -> Flow | None:
    if evaluation is None:
        return None
    part = Part(
        "Evaluated on",
        evaluation.rows,
        sum(evaluation.confusion[1]),
        evaluation.unanswered,
        evaluation.censored,
    )
    return Flow("Evaluation table", evaluation.unlabelled, (part,))


def flow_chart(study: Study) -> Chart | None:
    if not (tables := flows(study)):
        return None
    parts = [part for flow in tables for part in flow.parts]
    note = (
        "A row without an answer has a cell that the card has no rule for, and counts as an error."
        if any(part.unanswered for part in parts)
        else ""
    )
    if any(part.censored for part in parts):
        note = f"A censored row left before the horizon, with no event so far. {note}"
    height = _top(tables) + _height(max(len(part.lines) for part in parts)) + 0.1
    return Chart("flow", "The flow of rows", partial(_draw, tables), note, (FULL_WIDTH, height))


def _height(lines: int) -> float:
    return lines * _LINE + _MARGIN


def _top(tables: list[Flow]) -> float:
    """Where the last boxes start."""
    return 1.6 if any(flow.unlabelled for flow in tables) else 1.0


def _draw(tables: list[Flow], figure: Figure) -> None:
    figure.set_layout_engine("none")
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, FULL_WIDTH), ylim=(figure.get_figheight() - 0.05, -0.05))
    ax.set_axis_off()
    top, step = _top(tables), _BOX + _GAP
    centre = (FULL_WIDTH - step * (sum(len(flow.parts) for flow in tables) - 1)) / 2
    for flow in tables:
        places = [centre + step * place for place in range(len(flow.parts))]
        stem, centre = sum(places) / len(places), places[-1] + step
        _box(ax, stem, 0, [flow.table, f"{counted(flow.read, 'row')} read"])
        ax.plot(
            [stem, stem],
            [_height(2), top - 0.25],
            places,
            [top - 0.25] * len(places),
            color=GUIDE,
            linewidth=1,
        )
        if flow.unlabelled:
            side = -1 if flow is tables[0] and len(tables) > 1 else 1
            width = min(1.3, FULL_WIDTH - stem - 0.22)
            lines = ["No label", counted(flow.unlabelled, "row")]
            _box(ax, stem + side * (0.2 + width / 2), 0.68, lines, width, GUIDE)
            _arrow(ax, (stem, 0.93), (stem + side * 0.2, 0.93))
        for place, part in zip(places, flow.parts, strict=True):
            _arrow(ax, (place, top - 0.25), (place, top))
            _box(ax, place, top, part.lines)


def _box(
    ax: Axes, middle: float, top: float, lines: list[str], width: float = _BOX, colour: str = MEASURED
) -> None:
    ax.add_patch(Rectangle((middle - width / 2, top), width, _height(len(lines)), fill=False, color=colour))
    for place, line in enumerate(lines):
        down = top + _MARGIN / 2 + (place + 0.5) * _LINE
        ax.text(middle, down, line, ha="center", va="center", weight="normal" if place else "bold")


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": GUIDE, "shrinkA": 0, "shrinkB": 0})
