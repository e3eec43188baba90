"""The jobs `bounds`, `shatter` and `trace`. Given an `image_format`, each result has its `figure` in it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from pactron.base.errors import UsageError
from pactron.base.files import temporary_space
from pactron.base.messages import Message, aligned, counted, mention
from pactron.documents.blocks import Document, Group, Lines, Paragraph, Table
from pactron.options.fit import FitOptions
from pactron.options.reading import NO_OPTIONS, ReadOptions
from pactron.options.teaching import BoundsOptions, ShatterOptions, TraceOptions
from pactron.reproduce.sample_sizes import CURVES, Bounds, compare_bounds
from pactron.theory import halfspaces
from pactron.workflows.table_rows import TableRows

if TYPE_CHECKING:
    from pactron.reproduce.updates import Walk

_MOST_LINES = 100


@dataclass(frozen=True)
class BoundsResult:
    bounds: Bounds
    figure: bytes | None = None

    def document(self) -> Document:
        found = self.bounds
        fixed = found.fixed.replace("ε", "epsilon").replace("δ", "delta")
        shown = [0, *range(1, len(found.places), 2)]
        header = ("Curve", "Verdict", *(f"{found.places[place]:g}" for place in shown))
        table = [
            (name, CURVES[name].verdict, *(_rows_text(rows[place]) for place in shown))
            for name, rows in found.rows.items()
        ]
        has_dash = any(None in rows for rows in found.rows.values())
        return [
            Paragraph(f"Rows against {found.across}, at {fixed}"),
            Table(header, table, range(2, len(header))),
            *[Paragraph("A dash is where the bound is not proved.")] * has_dash,
        ]

    def as_json(self) -> dict[str, Any]:
        return asdict(self.bounds) | {"verdicts": {name: CURVES[name].verdict for name in self.bounds.rows}}


def bounds(options: BoundsOptions, image_format: str | None = None) -> BoundsResult:
    varied = "excess_error" if options.across == "epsilon" else "features"
    if getattr(options, varied) is not None:
        raise UsageError(
            f"{mention('across', options.across)} varies {mention(varied)} itself; choose the other to hold "
            "it fixed."
        )
    arguments = {name: value for name, value in vars(options).items() if value is not None}
    arguments["curves"] = [name.strip() for names in options.curves for name in names.split(",")] or None
    found = compare_bounds(**arguments)
    if image_format is None:
        return BoundsResult(found)
    with temporary_space():  # Matplotlib cannot load without a folder to write to.
        from pactron.reproduce.drawing import draw_bounds, image_of
    return BoundsResult(found, image_of(draw_bounds(found), image_format))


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
        terms = " ".join(
            f"{'+' if times > 0 else '-'} {f'{abs(times)} ' * (abs(times) > 1)}s{point}"
            for times, point in zip(found.multipliers, (*points, last), strict=True)
        )
        refusal = (
            f"Add the point {last}, and no halfspace gives the labels {_signs(found.impossible.labels)}."
        )
        return [
            Paragraph(
                f"Halfspaces label the {len(points)} points {', '.join(points)} in all {len(rows)} ways:"
            ),
            Table(("Labels", "w", "b"), rows, (1, 2)),
            Group([Paragraph(refusal), Paragraph("For any score s(x) = w.x + b,")]),
            Lines((f"  {terms.removeprefix('+ ')} = 0",)),
            Paragraph("but those labels would make this sum positive."),
        ]

    def as_json(self) -> dict[str, Any]:
        return asdict(self.shattering)


def shatter(options: ShatterOptions, image_format: str | None = None) -> ShatterResult:
    found = halfspaces.shatter(options.features)
    if image_format is None:
        return ShatterResult(found)
    if options.features != 2:
        raise UsageError(f"The figure is drawn in the plane, so it needs {mention('features', 2)}.")
    with temporary_space():
        from pactron.reproduce.drawing import draw_shattering, image_of
    return ShatterResult(found, image_of(draw_shattering(), image_format))


def _signs(labels: tuple[int, ...]) -> str:
    return " ".join("+" if label > 0 else "-" for label in labels)


def _vector(numbers: Iterable[float]) -> str:
    return f"({', '.join(f'{number:.12g}' for number in numbers)})"


@dataclass(frozen=True)
class TraceResult:
    """`positive` is the label for which y is +1."""

    walk: "Walk"
    positive: str
    figure: bytes | None = None

    def document(self) -> Document:
        walk = self.walk
        names = f"x is ({', '.join(walk.names)}), and y is +1 for the label {self.positive!r}."
        rule = "From w = 0 and b = 0, each row with y(w.x + b) <= 0 adds yx to w and y to b."
        return [
            Group([Paragraph(names), Paragraph(rule)]),
            self._updates(),
            Lines((f"{walk.summary}.", self._ending())),
        ]

    def as_json(self) -> dict[str, Any]:
        walk = self.walk
        facts = {key: getattr(walk, key) for key in ("names", "converged", "errors", "mistake_bound")}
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

    def _ending(self) -> str:
        walk = self.walk
        if walk.converged:
            return "The last pass made no update, so every row is on its own side."
        reason = (
            f"Raise {mention('max_iter')}." if walk.mistake_bound else "Without a separator it never ends."
        )
        return Message(f"The run was stopped, with {counted(walk.errors, 'row')} on the wrong side. {reason}")


def trace(
    data: Sequence[str],
    options: TraceOptions,
    reading: ReadOptions = NO_OPTIONS,
    image_format: str | None = None,
) -> TraceResult:
    """With no `data` the rows are the built-in points. The format `gif` gives an animation."""
    walk, positive = _walk(data, options, reading)
    if image_format is None:
        return TraceResult(walk, positive)
    with temporary_space():
        from pactron.reproduce.drawing import animate_updates, draw_updates, gif_of, image_of
    if image_format == "gif":
        return TraceResult(walk, positive, gif_of(animate_updates(walk)))
    return TraceResult(walk, positive, image_of(draw_updates(walk), image_format))


def _walk(data: Sequence[str], options: TraceOptions, reading: ReadOptions) -> "tuple[Walk, str]":
    # The other two jobs need neither the kernels nor the reader, which load slowly.
    from pactron.reproduce.updates import trace_sample, trace_updates

    if not data:
        if options.target is not None or options.positive or options.ignore or reading != NO_OPTIONS:
            raise UsageError(f"{mention('target')} and the options for reading a table need DATA.")
        return trace_updates(max_iter=options.max_iter), "1"
    labels = FitOptions(target=options.target, positive=options.positive, ignore=options.ignore)
    sample = TableRows(data, reading).with_known_outcomes(labels)
    return trace_sample(sample, options.max_iter), str(sample.labels.target.classes[-1])
