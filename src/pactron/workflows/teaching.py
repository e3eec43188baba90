"""The jobs `bounds`, `shatter` and `trace`. Given an `image_format`, each result has its `figure` in it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pactron.base.errors import UsageError
from pactron.base.files import temporary_space
from pactron.base.messages import Message, aligned, counted, mention
from pactron.documents.blocks import Block, Document, Group, Lines, Paragraph, Table
from pactron.options.declaration import given
from pactron.options.fit import FitOptions
from pactron.options.reading import NO_OPTIONS, ReadOptions
from pactron.options.teaching import BoundsOptions, ShatterOptions, TraceOptions
from pactron.reproduce.sample_sizes import CURVES, Bounds, BreakEvens, Verdict, break_evens, compare_bounds
from pactron.theory import halfspaces
from pactron.workflows.table_rows import TableRows

if TYPE_CHECKING:
    from pactron.reproduce.shattering import Labellings
    from pactron.reproduce.updates import Walk

_MOST_LINES, _MOST_COLUMNS = 100, 8
_SLOW, _LARGE = 10**7, 100  # A mistake bound, and a cell.


@dataclass(frozen=True)
class BoundCurve:
    """`rows` has None at each place where the bound is not proved."""

    title: str
    verdict: Verdict
    rows: dict[float, float | None]


@dataclass(frozen=True)
class BoundsResult:
    bounds: Bounds
    figure: bytes | None = None

    @property
    def curves(self) -> dict[str, BoundCurve]:
        return {
            name: BoundCurve(
                CURVES[name].label.partition(":")[0],
                CURVES[name].verdict,
                dict(zip(self.bounds.places, rows, strict=True)),
            )
            for name, rows in self.bounds.rows.items()
        }

    def document(self) -> Document:
        found = self.bounds
        count = len(found.places)
        shown = range(count) if count <= _MOST_COLUMNS else [0, *range(1, count, 2)]
        header = ("Curve", "Verdict", *(f"{found.places[place]:g}" for place in shown))
        table = [
            (name, CURVES[name].verdict, *(_rows_text(rows[place]) for place in shown))
            for name, rows in found.rows.items()
        ]
        has_dash = any(None in rows for rows in found.rows.values())
        return [
            Paragraph(f"Rows against {found.across}, at {_in_words(found.fixed)}"),
            Table(header, table, range(2, len(header))),
            *[Paragraph("A dash is where the bound is not proved.")] * has_dash,
        ]

    def as_json(self) -> dict[str, Any]:
        return asdict(self.bounds) | {"verdicts": {name: CURVES[name].verdict for name in self.bounds.rows}}


@dataclass(frozen=True)
class BreakEvenResult:
    found: BreakEvens
    figure: bytes | None = None

    def document(self) -> Document:
        found = self.found
        header = ("d" if found.across == "features" else "epsilon", "Rows by (10)", "ln N", "Least k", "Bits")
        table = [
            (
                f"{place:.12g}",
                str(each.rows),
                f"{each.ln_hyperplanes:.1f}",
                str(each.max_weight or "-"),
                str(each.bits or "-"),
            )
            for place, each in zip(found.places, found.values, strict=True)
        ]
        meaning = "From that k on, (6) asks more rows for integer weights than (10) does for real ones."
        return [
            Paragraph(f"The break-even against {found.across}, at {_in_words(found.fixed)}"),
            Table(header, table, range(len(header))),
            Paragraph(f"{meaning} Both are unproven, so this is a comparison only."),
            *[Paragraph("A dash is where k would pass 10^18.")]
            * any(each.bits is None for each in found.values),
        ]

    def as_json(self) -> dict[str, Any]:
        facts = asdict(self.found)
        del facts["setting"]["max_weight"]
        return facts


def bounds(options: BoundsOptions, image_format: str | None = None) -> BoundsResult | BreakEvenResult:
    across = options.across or ("features" if options.break_even else "epsilon")
    varied = "excess_error" if across == "epsilon" else "features"
    if getattr(options, varied) is not None:
        other = "features" if across == "epsilon" else "epsilon"
        raise UsageError(
            f"This varies {mention(varied)} itself. List its values with {mention('places')}, or hold it "
            f"fixed with {mention('across', other)}."
        )
    arguments = {each.name: value for each, value in given(options) if each.name != "break_even"}
    arguments["across"] = across
    if options.break_even:
        if unused := [name for name in ("curves", "max_weight") if name in arguments]:
            raise UsageError(f"{mention('break_even')} has no use for the option {mention(unused[0])}.")
        evens = break_evens(**arguments)
        return BreakEvenResult(evens, _image(lambda drawing: drawing.draw_break_evens(evens), image_format))
    arguments["curves"] = [name.strip() for names in options.curves for name in names.split(",")] or None
    found = compare_bounds(**arguments)
    return BoundsResult(found, _image(lambda drawing: drawing.draw_bounds(found), image_format))


def _image(draw: Callable[[ModuleType], Any], image_format: str | None) -> bytes | None:
    """`draw` gets the module that draws, which is loaded only if a figure is wanted."""
    if image_format is None:
        return None
    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.reproduce import drawing
    drawn = draw(drawing)
    return drawing.gif_of(drawn) if image_format == "gif" else drawing.image_of(drawn, image_format)


def _in_words(symbols: str) -> str:
    return symbols.replace("ε", "epsilon").replace("δ", "delta")


def _rows_text(rows: float | None) -> str:
    return "-" if rows is None else f"{rows:.0f}" if rows >= 100 else f"{rows:.3g}"


@dataclass(frozen=True)
class ShatterResult:
    shattering: halfspaces.Shattering
    figure: bytes | None = None

    def document(self) -> Document:
        found = self.shattering
        *points, last = map(_vector, found.impossible.points)
        rows = [
            (_signs(each.labels), " ".join(f"{w:2}" for w in each.weights or ()), str(each.intercept))
            for each in found.labellings
        ]
        refusal = (
            f"Add the point {last}, and no halfspace gives the labels {_signs(found.impossible.labels)}."
        )
        return [
            Paragraph(
                f"Halfspaces label the {len(points)} points {', '.join(points)} in all {len(rows)} ways:"
            ),
            Table(("Labels", "w", "b"), rows, (1, 2)),
            Group([Paragraph(refusal), Paragraph("For any score s(x) = w.x + b,")]),
            Lines((f"  {_zero_sum(found.impossible)}",)),
            Paragraph("but those labels would make this sum positive."),
        ]

    def as_json(self) -> dict[str, Any]:
        return asdict(self.shattering)


@dataclass(frozen=True)
class PointsResult:
    found: "Labellings"
    figure: bytes | None = None

    def document(self) -> Document:
        found = self.found
        rows = [
            (_signs(each.labels), "none", "")
            if each.weights is None
            else (_signs(each.labels), _vector(each.weights), str(each.intercept))
            for each in found.labellings
        ]
        blocks: list[Block] = [
            Paragraph(f"The points are {', '.join(map(_vector, found.points))}."),
            Table(("Labels", "w", "b"), rows, (1, 2)),
            Paragraph(f"{found.summary}, so they {'' if found.shattered else 'do not '}shatter them."),
        ]
        if first := next((each for each in found.labellings if each.weights is None), None):
            blocks += [
                Paragraph(
                    f"No halfspace gives the labels {_signs(first.labels)}. For any score s(x) = w.x + b,"
                ),
                Lines((f"  {_zero_sum(first)}",)),
                Paragraph("but those labels would make this sum positive."),
            ]
        return blocks

    def as_json(self) -> dict[str, Any]:
        return asdict(self.found) | {"possible": self.found.possible, "shattered": self.found.shattered}


def shatter(options: ShatterOptions, image_format: str | None = None) -> ShatterResult | PointsResult:
    if options.points:
        from pactron.reproduce.shattering import shatter_points

        if options.features is not None:
            raise UsageError(f"Give {mention('features')} or {mention('points')}, not both.")
        if image_format and {len(point) for point in options.points} != {2}:
            raise UsageError(
                f"The figure is drawn in the plane, so each {mention('points')} needs two numbers."
            )
        own = shatter_points(options.points)
        return PointsResult(own, _image(lambda drawing: drawing.draw_labellings(own), image_format))
    found = halfspaces.shatter(2 if options.features is None else options.features)
    if image_format and options.features not in (None, 2):
        raise UsageError(f"The figure is drawn in the plane, so it needs {mention('features', 2)}.")
    return ShatterResult(found, _image(lambda drawing: drawing.draw_shattering(), image_format))


def _zero_sum(impossible: halfspaces.Labelling) -> str:
    terms = (
        f"{'+' if times > 0 else '-'} {f'{abs(times)} ' * (abs(times) > 1)}s{_vector(point)}"
        for times, point in zip(impossible.multipliers or (), impossible.points, strict=True)
        if times
    )
    return f"{' '.join(terms).removeprefix('+ ')} = 0"


def _signs(labels: tuple[int, ...]) -> str:
    return " ".join("+" if label > 0 else "-" for label in labels)


def _vector(numbers: Iterable[float]) -> str:
    return f"({', '.join(str(each) if isinstance(each, int) else f'{each:.12g}' for each in numbers)})"


@dataclass(frozen=True)
class TraceResult:
    """`positive` is the label for which y is +1."""

    walk: "Walk"
    positive: str
    figure: bytes | None = None

    def document(self) -> Document:
        walk = self.walk
        names = f"x is ({', '.join(walk.names)}), and y is +1 for the label {self.positive!r}."
        weights, intercept = walk.after(0)
        start = f"w = {_vector(weights) if any(weights) else 0} and b = {intercept:.12g}"
        rule = f"From {start}, each row with y(w.x + b) <= 0 adds yx to w and y to b."
        return [
            Group([Paragraph(names), Paragraph(rule)]),
            *[self._updates()] * bool(walk.updates),
            Lines((f"{walk.summary}.", *self._ending())),
        ]

    def as_json(self) -> dict[str, Any]:
        walk = self.walk
        keys = ("names", "start", "converged", "errors", "separable", "separator", "mistake_bound")
        facts = {key: getattr(walk, key) for key in keys}
        updates = [vars(update) | {"row": update.row + 1} for update in walk.updates]
        return {"rows": len(walk.points), "positive": self.positive, **facts, "updates": updates}

    def _updates(self) -> Lines:
        """The first updates and the last, with a line in place of those between."""
        walk = self.walk
        table: list[tuple[str, ...]] = [("Update", "Pass", "Row", "x", "y", "New w", "New b")]
        for number, update in enumerate(walk.updates, 1):
            if number < _MOST_LINES or number == len(walk.updates):
                place = map(str, (number, update.pass_number, update.row + 1))
                row = _vector(walk.points[update.row].tolist()), f"{walk.signs[update.row]:+}"
                table.append((*place, *row, _vector(update.weights), f"{update.intercept:.12g}"))
        lines = aligned(table, ">" * 7)
        if (skipped := len(walk.updates) - _MOST_LINES) > 0:
            lines.insert(-1, Message(f"... and {skipped:,} more, which {mention('as_json')} lists ..."))
        return Lines(tuple(lines))

    def _ending(self) -> list[str]:
        walk = self.walk
        if walk.converged:
            return ["The last pass made no update, so every row is on its own side."]
        stopped = f"The run was stopped, with {counted(walk.errors, 'row')} on the wrong side."
        if walk.separable is None:
            return [stopped, "There are too many columns to decide whether a separator exists."]
        if walk.separator is None:
            return [f"{stopped} Without a separator it never ends."]
        *weights, intercept = walk.separator
        lines = [
            Message(f"{stopped} Raise {mention('max_iter')}."),
            f"It must end, as w = {_vector(weights)} and b = {intercept} separate the rows.",
        ]
        if (walk.mistake_bound or 0) > _SLOW and abs(walk.points).max() > _LARGE:
            lines.append("That can take very long on large numbers; centre and scale the columns.")
        return lines


def trace(
    data: Sequence[str],
    options: TraceOptions,
    reading: ReadOptions = NO_OPTIONS,
    image_format: str | None = None,
) -> TraceResult:
    """With no `data` the rows are the built-in points. The format `gif` gives an animation."""
    walk, positive = _walk(data, options, reading)
    figure = _image(
        lambda drawing: (drawing.animate_updates if image_format == "gif" else drawing.draw_updates)(walk),
        image_format,
    )
    return TraceResult(walk, positive, figure)


def trace_points(points: Sequence[Sequence[int]], signs: Sequence[int]) -> "Walk":
    """For a few small whole points. Where a line separates them, the run goes on to its end."""
    from pactron.reproduce.updates import trace_updates

    walk = trace_updates(points, signs)
    if walk.converged or walk.mistake_bound is None:
        return walk
    return trace_updates(points, signs, max_iter=walk.mistake_bound + 1)  # Only the last pass has no update.


def _walk(data: Sequence[str], options: TraceOptions, reading: ReadOptions) -> "tuple[Walk, str]":
    # The other two jobs need neither the kernels nor the reader, which load slowly.
    from pactron.reproduce.updates import EXAMPLE_POINTS, trace_sample, trace_updates, visiting_order

    def settings(rows: int) -> dict[str, Any]:
        listed = not isinstance(options.order, str | None)
        order = visiting_order(options.order, rows, first=1).tolist() if listed else options.order
        return {
            "max_iter": options.max_iter,
            "start": options.start,
            "order": order,
            "seed": options.seed or 0,
        }

    if options.seed is not None and options.order != "random":
        raise UsageError(f"{mention('seed')} needs {mention('order', 'random')}.")
    if not data:
        if options.target is not None or options.positive or options.ignore or reading != NO_OPTIONS:
            raise UsageError(f"{mention('target')} and the options for reading a table need DATA.")
        return trace_updates(**settings(len(EXAMPLE_POINTS))), "1"
    labels = FitOptions(target=options.target, positive=options.positive, ignore=options.ignore)
    # A trace predicts nothing, so a column that a fit would leave out as a date or a leak stays.
    sample = TableRows(data, reading).for_training(labels, takes_horizon=False)
    return trace_sample(sample, **settings(sample.table.rows)), str(sample.labels.target.classes[-1])
