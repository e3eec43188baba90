"""Models made by hand or at random, rows that probe them, and the library's answers to compare with."""

import math
import random
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from pactron.core.cards import Card, Term
from pactron.core.columns import YES_NO, NumberColumn, Spelling, Table, TextColumn, fold
from pactron.core.dates import ordered_text
from pactron.core.decimals import from_float, plain, unshifted
from pactron.core.labels import Target
from pactron.core.model_checks import find_fault
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.core.scoring import decide, model_scores
from pactron.core.specs import unfamiliar_cells

AWKWARD = (
    "it's",
    'say "hi"',
    "*/ int x; /*",
    "</script><b>",
    "two\nlines",
    "ends\r\n",
    "select",
    "int",
    "年齢",
    "возраст",
    "Größe",
    "back\\",
    "a??/",
    "'; DROP TABLE data; --",
    "%s {0} $1 :x ?",
    "| * _ [x](y) `z`",
    "\u202eflip",
    "1st",
    "a b",
    "a_b",
    "a b missing",
    "t",
    "min",
    "pactron_a_b",
)
LABELS = (
    (0, 1, 2, 3),
    (4, 2, -7, 2**40),
    (False, True),
    (0.5, 1.0, 1e-7, -2.25),
    ("<=50K", ">50K", "other", "3"),
    ("10", "2", "-3", "0"),
    (0, "a", 2.5, "b"),
    None,
)


@dataclass(frozen=True)
class Answer:
    scores: tuple
    label: object
    unfamiliar: bool


def model_of(terms, intercept=0, *, columns=None, classes=(0, 1), features=None):
    """One card. Columns are numbers from −100 to 100 unless given."""
    if columns is None:
        columns = [number(name) for name in dict.fromkeys(term.column for term in terms)]
    features = features or tuple(spec.name for spec in columns) or ("x",)
    return sound(ModelRecord(Target(classes), (Card(tuple(terms), intercept),), tuple(columns), features))


def sound(model):
    assert find_fault(model) is None
    return model


def number(name, low="-100", high="100", decimals=0, had_missing=True):
    return ColumnSpec(name, "number", had_missing, (), Decimal(low), Decimal(high), decimals)


def text(name, *levels, folded=False, had_missing=True):
    return ColumnSpec(name, "text", had_missing, levels, spelling=Spelling(folded=folded))


def random_model(seed, digits=7):
    """Numbers have at most `digits` digits."""
    draw = random.Random(seed)
    kinds = draw.choices(
        ("number", "text", "yesno", "date", "datetime"), (5, 2, 1, 1, 1), k=draw.randint(1, 5)
    )
    names = draw.sample(AWKWARD, len(kinds))
    specs = [_random_column(draw, name, kind, digits) for name, kind in zip(names, kinds, strict=True)]
    labels = LABELS[seed % len(LABELS)] or tuple(draw.sample(AWKWARD, 4))
    classes = labels[: draw.choice((2, 2, 3, 4))]
    rule = "highest" if len(classes) > 2 and draw.random() < 0.5 else "first"
    card_labels = [1] if len(classes) == 2 else draw.sample(range(len(classes)), len(classes) - 1)
    decimal, multiplied = draw.random() < 0.3, draw.random() < 0.6

    def points():
        return unshifted(draw.randint(-999, 999), draw.randint(0, 2)) if decimal else draw.randint(-5, 5)

    def card(label):
        columns = draw.choices(specs, k=draw.choice((0, 1, 2, 3, 5, 8)))
        return Card(
            tuple(_random_term(draw, spec, points(), multiplied) for spec in columns), points(), label
        )

    cards = tuple(map(card, range(len(classes)) if rule == "highest" else card_labels))
    used = {term.column for each in cards for term in each.terms}
    columns = tuple(spec for spec in specs if spec.name in used)
    return sound(ModelRecord(Target(classes), cards, columns, tuple(names), rule))


def _random_column(draw, name, kind, digits):
    had_missing = draw.random() < 0.5
    if kind == "text":
        return text(name, *draw.sample(AWKWARD, 4), folded=draw.random() < 0.5, had_missing=had_missing)
    if kind == "yesno":
        return ColumnSpec(name, kind, had_missing, YES_NO)
    size = {"date": 30_000, "datetime": 3 * 10**9}.get(kind) or 10 ** draw.randint(1, digits) - 1
    decimals = draw.choice((0, 0, 1, 2, 5, 6)) if kind == "number" else 0
    low = draw.choice((0, -size, -size // 7))
    return ColumnSpec(
        name, kind, had_missing, (), unshifted(low, decimals), unshifted(size, decimals), decimals
    )


def _within(draw, spec):
    unit = 10**spec.decimals
    return unshifted(draw.randint(int(spec.low * unit), int(spec.high * unit)), spec.decimals)


def _random_term(draw, spec, points, multiplied):
    if draw.random() < 0.15:
        return Term(spec.name, "missing", None, points)
    if spec.levels:
        return Term(spec.name, "=", draw.choice(spec.levels), points)
    op = draw.choice((">", "<=", "times", "per") if multiplied else (">", "<="))
    if op == "times" and spec.kind != "datetime":
        return Term(spec.name, op, None, points)
    if op in ("times", "per"):
        step = unshifted(draw.choice((1, 2, 5, 7, 25)), spec.decimals + draw.randint(-2, 1))
        return Term(spec.name, "per", plain(step), points)
    cut = _within(draw, spec)
    if spec.kind == "number":
        return Term(spec.name, op, plain(cut + draw.choice((0, unshifted(5, spec.decimals + 1)))), points)
    return Term(spec.name, op, ordered_text(cut, spec.kind), points)


def probing_cells(model, seed, rows=60, *, width=np.float64, steps_and_cuts=True):
    """By column: Decimals (days or seconds for dates) or levels, and None for a missing cell.

    Without `steps_and_cuts`, a column that has both keeps to the decimals of training.
    """
    draw = random.Random(seed)
    cells = {}
    for spec in model.columns:
        terms = [term for card in model.cards for term in card.terms if term.column == spec.name]
        pool = [None, *_probes(draw, spec, terms, width, steps_and_cuts)]
        column = (draw.sample(pool, len(pool)) + draw.choices(pool, k=rows))[:rows]
        cells[spec.name] = draw.sample(column, rows)
    return cells


def _probes(draw, spec, terms, width, steps_and_cuts):
    if spec.kind == "yesno":
        return YES_NO
    if spec.kind == "text":
        return [*spec.levels, "never seen", spec.levels[0].upper()]
    ops = {term.op for term in terms}
    unit = unshifted(1, spec.decimals)
    edges = [term.number for term in terms if term.op in (">", "<=")]
    edges += [
        term.number * int(side * _within(draw, spec) / term.number)
        for term in terms
        if term.op == "per"
        for side in (1, -1)
    ]
    values = [spec.low, spec.high, Decimal(0), -unit, *(_within(draw, spec) for _ in range(4))]
    values += [edge.quantize(unit, "ROUND_FLOOR") + shift * unit for edge in edges for shift in (-1, 0, 1)]
    if (
        spec.kind == "number"
        and "times" not in ops
        and (steps_and_cuts or "per" not in ops or not ops & {">", "<="})
    ):
        beside = (np.nextafter(width(edge), width(side)) for edge in edges for side in (-np.inf, np.inf))
        values += [*edges, *(Decimal(str(value)) for value in beside)]
    if ops & {"times", "per"}:
        return [value for value in values if abs(value) <= spec.high]
    if spec.kind == "number":
        huge = Decimal(str(np.finfo(width).max))
        return [*values, huge, -huge, Decimal("1e-30")]
    last = 253_402_300_799 if spec.kind == "datetime" else 2_932_896
    return [*values, Decimal(last), Decimal(-62_135_596_800 if spec.kind == "datetime" else -719_162)]


def table_of(model, cells, rows):
    return Table.of((_column(spec, cells[spec.name]) for spec in model.columns), rows)


def _column(spec, cells):
    if spec.kind in ("text", "yesno"):
        key = fold if spec.spelling.folded else str
        levels = (
            YES_NO if spec.kind == "yesno" else tuple({key(cell): 0 for cell in cells if cell is not None})
        )
        codes = [-1 if cell is None else levels.index(key(cell)) for cell in cells]
        return TextColumn(spec.name, np.array(codes, np.int32), levels, spec.kind, spec.spelling)
    values = np.array([math.nan if cell is None else float(cell) for cell in cells])
    longer = [None if cell is None or from_float(float(cell)) == cell else cell for cell in cells]
    exact = np.array(longer, dtype=object) if any(cell is not None for cell in longer) else None
    return NumberColumn(spec.name, values, spec.kind, exact)


def cells_of(model, table):
    def cell(column, row):
        return column.decimal(row) if isinstance(column, NumberColumn) else column.levels[column.codes[row]]

    columns = (table[spec.name] for spec in model.columns)
    return {c.name: [None if gap else cell(c, row) for row, gap in enumerate(c.missing)] for c in columns}


def row_count(cells):
    return max(map(len, cells.values()), default=3)


def library_answers(model, cells):
    table = table_of(model, cells, row_count(cells))
    scores = model_scores(model, table)
    odd = np.zeros(table.rows, bool)
    for spec in model.columns:
        odd |= unfamiliar_cells(spec, table[spec.name])
    return [
        Answer(tuple(score.decimal(row) for score in scores), model.target.classes[code], bool(odd[row]))
        for row, code in enumerate(decide(model, scores))
    ]


def assert_agrees(model, cells, answers):
    """A score that comes as a float must be the float nearest to the library's."""
    wanted = library_answers(model, cells)
    assert len(answers) == len(wanted)
    mixed = len(set(map(type, model.target.classes))) > 1
    for row, (got, want) in enumerate(zip(answers, wanted, strict=True)):
        where = model.cards, {name: column[row] for name, column in cells.items()}
        for score, exact in zip(got.scores, want.scores, strict=True):
            if isinstance(score, float):
                assert abs(score - float(exact)) <= math.ulp(score) * (len(exact.as_tuple().digits) > 15), (
                    where
                )
            else:
                assert score == exact, where
        assert got.label == (str(want.label) if mixed else want.label), where
        assert got.unfamiliar == want.unfamiliar, where
