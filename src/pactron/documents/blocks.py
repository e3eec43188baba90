"""The blocks of a document. They say what their text is, and each renderer decides how it looks.

Every string is plain text, which may be the user's. A renderer escapes it for its medium.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from pactron.base.messages import Message, OptionStyle

if TYPE_CHECKING:
    import matplotlib.figure


class Figure(NamedTuple):
    """An estimate, and the certified `bound` that stands beside it in brackets, if there is one."""

    estimate: str
    bound: str = ""


Cell = str | Figure


def as_figure(cell: Cell) -> Figure:
    return Figure(cell) if isinstance(cell, str) else cell


@dataclass(frozen=True)
class Lines:
    """Lines that are laid out already, such as a formula. No renderer wraps them."""

    lines: tuple[str, ...]


@dataclass(frozen=True)
class Paragraph:
    """`lead` labels the text, as in `Note: `, and ends in a space."""

    text: str
    lead: str = ""


@dataclass(frozen=True)
class Bullets:
    """A list under a title. With no items, nothing is shown."""

    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """`figures` are the places of the columns that hold numbers. `header` may be empty."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    figures: Sequence[int] = ()

    def continues(self, place: int) -> bool:
        """Whether this row belongs with the one above, as it does if its first cell is empty or indented."""
        return 0 < place < len(self.rows) and not as_figure(self.rows[place][0]).estimate[:1].strip()


@dataclass(frozen=True)
class Section:
    """A heading, a table and then sentences. The first `named` columns are words, the rest figures."""

    heading: str
    sentences: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    rows: tuple[tuple[Cell, ...], ...] = ()
    named: int = 1

    @property
    def table(self) -> Table | None:
        return Table(self.header, self.rows, range(self.named, len(self.rows[0]))) if self.rows else None


class Own(str):
    """The user's text within a term, which a renderer must not typeset."""

    __slots__ = ()


Words = tuple[str, ...]


@dataclass(frozen=True)
class CardLine:
    """`+2` and `age > 60`. On a bin, `column` is set, and `rows` counts its training rows if it can."""

    points: str
    words: Words
    is_condition: bool = True
    column: str | None = None
    rows: str = ""

    @property
    def text(self) -> str:
        return "".join(self.words)

    @property
    def phrase(self) -> str:
        """What follows the points in a sentence."""
        return f"if {self.text}" if self.is_condition else f"for {self.text}"


@dataclass(frozen=True)
class BinText:
    """`> 50 to 70` and `2`. `rows` is the bin's share of the training rows, if that is known."""

    words: Words
    points: str
    rows: str = ""

    @property
    def text(self) -> str:
        return "".join(self.words)


@dataclass(frozen=True)
class BinnedColumn:
    """A row earns the points of exactly one of the `bins`."""

    name: Own
    bins: tuple[BinText, ...]


BIN_HEADINGS = ("Column", "Value", "Points", "Rows")
START = "To start with"


@dataclass(frozen=True)
class CardText:
    """One card, for the class `label`. A row earns `start`, and points from `columns` and `lines`.

    Only a card with `columns` may have no start.
    """

    title: str
    label: str
    start: str
    lines: tuple[CardLine, ...]
    columns: tuple[BinnedColumn, ...] = ()

    @property
    def has_rows(self) -> bool:
        return any(each.rows for column in self.columns for each in column.bins)

    @property
    def table(self) -> Table:
        """Of a card with `columns`: a row for the start and each bin, with each column named once."""
        rows = [(START, "", self.start, "")] if self.start else []
        rows += [
            ("" if place else column.name, each.text, each.points, each.rows)
            for column in self.columns
            for place, each in enumerate(column.bins)
        ]
        width = len(BIN_HEADINGS) - (not self.has_rows)
        return Table(BIN_HEADINGS[:width], [row[:width] for row in rows], range(2, width))


@dataclass(frozen=True)
class Cards:
    """Cards, and all that is needed to apply them. `definitions` say what their words stand for."""

    heading: str
    cards: tuple[CardText, ...]
    decision: str
    notes: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()

    @property
    def instructions(self) -> str:
        """All but the points, as one paragraph."""
        return " ".join([self.decision, *self.notes, *self.definitions])


@dataclass(frozen=True)
class Tally:
    """A card with no negative points and no start: it answers `label` from a total of `threshold`.

    `decision` says so. The total is the card's score plus `threshold` − 1, on every row.
    """

    title: str
    label: str
    lines: tuple[CardLine, ...]
    threshold: int
    decision: str


@dataclass(frozen=True)
class Tallies:
    heading: str
    tallies: tuple[Tally, ...]
    note: str = ""


@dataclass(frozen=True)
class Claim:
    """`verdict` and `statement` make a heading: `Optimal`, `14 errors on 683 training rows (2.0%)`.

    `details` are sentences that always go with it. `fine_print` explains it, in a document with room.
    """

    holds: bool
    verdict: str
    statement: str
    details: tuple[str, ...] = ()
    fine_print: tuple[str, ...] = ()

    @property
    def heading(self) -> str:
        return f"{self.verdict}: {self.statement}" if self.statement else self.verdict

    @property
    def summary(self) -> str:
        """The heading and the details, as one paragraph."""
        return " ".join([f"{self.heading.rstrip('.')}.", *self.details])

    @property
    def paragraphs(self) -> list[str]:
        """All but the heading. An assumption or a caution starts a paragraph, so that it is seen."""
        groups: list[list[str]] = [[]]
        for sentence in self.details:
            groups += [[]] * sentence.startswith(("Assumed:", "Caution:"))
            groups[-1].append(sentence)
        return [" ".join(group) for group in (*groups, self.fine_print) if group]


@dataclass(frozen=True)
class VariantText:
    """`without` is empty, or says `without age`. `cards` is empty where they are those of the row above."""

    without: str
    cards: tuple[CardText, ...]

    @property
    def text(self) -> str:
        parts = [self.without] if self.without else []
        for card in self.cards:
            parts.append(f"{card.title}, start {card.start}" if card.title else f"start {card.start}")
            parts.extend(f"{line.points} {line.phrase}" for line in card.lines)
        return "; ".join(parts if self.cards else [*parts, "as above"])


ACROSS = 12


@dataclass(frozen=True)
class Listing:
    """A table of figures that goes with a card. If it has `variants`, each row is about one of them.

    Where lines are scarce, one that may run `across` is turned on its side, with `ACROSS` rows to a strip.
    """

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""
    variants: tuple[VariantText, ...] = ()
    across: bool = False

    @property
    def table(self) -> Table:
        figures = range(len(self.header))
        if not self.variants:
            return Table(self.header, self.rows, figures)
        rows = [(*row, variant.text) for row, variant in zip(self.rows, self.variants, strict=True)]
        return Table((*self.header, "Card"), rows, figures)


@dataclass(frozen=True)
class Group:
    """Blocks that belong together, so that no space comes between them."""

    blocks: Sequence["Block"]


# Narrow enough that the labels stay legible when a phone shows the figure at 340 pixels.
HALF_PAGE = (4.0, 2.9)
FULL_WIDTH = 6.5


@dataclass(frozen=True)
class Chart:
    """A figure, which `draw` puts on an empty one of so many `inches`. Plain text and Markdown leave it out.

    `name` is that of its files, so it is unique in a document and holds none of the user's text. `title` says
    what it shows, and `note` how to read it.
    """

    name: str
    title: str
    draw: Callable[["matplotlib.figure.Figure"], object]
    note: str = ""
    inches: tuple[float, float] = HALF_PAGE

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.note}".strip()


@dataclass(frozen=True)
class Widget:
    """A control that only a page has. Its `html` is escaped already, and its `script` is ours."""

    html: str
    script: str


@dataclass(frozen=True)
class Beside:
    """Blocks that stand two abreast where there is room."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Chapter:
    """A main part of a long document. `name` is its anchor, and `heading` may be empty."""

    name: str
    heading: str
    blocks: Sequence["Block"]


Nest = Group | Beside | Chapter
Block = (
    Lines | Paragraph | Bullets | Table | Section | Cards | Tallies | Claim | Listing | Chart | Widget | Nest
)
Document = Sequence[Block]


@dataclass(frozen=True)
class Paper:
    """A document that is a file of its own. Its tables and figures are numbered."""

    title: str
    document: Document
    subtitle: str = ""
    authors: str = ""
    footer: str = ""
    lists_chapters: bool = False  # Word has a pane of its own for them.


def flattened(document: Document) -> Iterator[Block]:
    """Every block at any depth, in reading order."""
    for block in document:
        yield block
        if isinstance(block, Nest):
            yield from flattened(block.blocks)


def with_options(document: Document, style: OptionStyle) -> Document:
    """`document`, with the options that any `Message` in it mentions written in `style`."""
    return [_styled(block, style) for block in document]


def _styled(part: Any, style: OptionStyle) -> Any:
    if isinstance(part, Message):
        return part.styled(style)
    if isinstance(part, Figure):
        return Figure(*(_styled(text, style) for text in part))
    if isinstance(part, tuple | list):
        return tuple(_styled(each, style) for each in part)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{each.name: _styled(getattr(part, each.name), style) for each in fields(part)})
    return part
