"""Models made by hand or at random, rows that probe them, and the library's answers to compare with."""

import math
import random
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pytest
from msgspec.structs import replace

from pactron.base.numbers import EXACT, from_float, ordered_text, plain, unshifted
from pactron.core.answers import reasons
from pactron.core.cards import Card, Term, columns_of
from pactron.core.columns import YES_NO, NumberColumn, Spelling, Table, TextColumn, fold
from pactron.core.conditions import Comparison, Scaled, leaves_on
from pactron.core.labels import Horizon, Target
from pactron.core.model_checks import find_fault
from pactron.core.printed import total_at_zero
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.core.scales import Cox, CreditScale, Logistic
from pactron.core.scoring import decide, model_scores
from pactron.core.specs import cell_rules, unfamiliar_cells
from pactron.core.zones import Zone
from pactron.export.formats import export_model
from pactron.options.declaration import from_keywords
from pactron.options.export import ExportOptions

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
    unfamiliar: bool | None  # None where the format does not say.
    readings: dict = field(default_factory=dict)  # By name: risk, credit_score, zone and reason_N.


def model_of(terms, intercept=0, *, columns=None, classes=(0, 1), features=None):
    """One card. Columns are numbers from −100 to 100 unless given."""
    if columns is None:
        columns = [number(name) for name in dict.fromkeys(name for term in terms for name in term.columns)]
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


def rich_model(seed, digits=7, *, binned=False):
    """A random model with every further kind of term, and a risk, a credit scale or zones.

    A `binned` one can give reasons.
    """
    draw = random.Random(-seed)
    kinds = ["number", *draw.choices(("number", "text", "yesno", "date", "datetime"), (3, 4, 1, 1, 1), k=3)]
    names = draw.sample(AWKWARD, len(kinds))
    specs = [
        _random_column(draw, name, kind, min(digits, 4)) for name, kind in zip(names, kinds, strict=True)
    ]
    specs = [
        replace(spec, title=draw.choice((None, "The */ title")), unit=draw.choice((None, "kg")))
        for spec in specs
    ]
    codes = {
        spec.name: tuple(draw.sample(("-7", "0", "99", "99999"), draw.choice((0, 1, 2))))
        for spec in specs
        if spec.kind == "number"
    }
    halves = seed % 2

    def points():
        return unshifted(draw.choice((5, 1)) * draw.randint(-9, 9), 1) if halves else draw.randint(-5, 5)

    def condition(spec, depth=0):
        if depth < 2 and draw.random() < 0.25:
            parts = tuple(
                condition(spec if binned else draw.choice(specs), depth + 1)
                for _ in range(draw.choice((2, 3)))
            )
            return Term(parts[0].column, draw.choice(("all", "any")), parts=parts)
        if draw.random() < 0.1 or spec.kind == "yesno":
            return _random_term(draw, spec, 0, False)
        if spec.kind == "text":
            place = draw.randrange(1, len(spec.levels))
            ordered = Term(spec.name, ">=", spec.levels[place], levels=spec.levels[place:])
            return draw.choice(
                (ordered, Term(spec.name, "in", levels=tuple(draw.sample(spec.levels, place))))
            )
        own = codes.get(spec.name, ())
        if own and draw.random() < 0.3:
            return Term(spec.name, "==", draw.choice(own))
        cut = _within(draw, spec) + (
            draw.choice((0, unshifted(5, spec.decimals + 1))) if spec.kind == "number" else 0
        )
        return Term(
            spec.name, draw.choice((">", ">=", "<", "<=", "==")), ordered_text(cut, spec.kind), excluding=own
        )

    def term():
        spec = draw.choice(specs)
        if not binned and spec.kind == "number" and draw.random() < 0.3:
            step = draw.choice((None, plain(unshifted(25, spec.decimals))))
            return Term(spec.name, "per" if step else "times", step, points(), excluding=codes[spec.name])
        return replace(condition(spec), points=points())

    card = Card(tuple(term() for _ in range(draw.randint(2, 7))), points())
    used = [spec for spec in specs if spec.name in columns_of([card])]
    limits = sorted(draw.sample((-(10**6), -2, 0, Decimal("1.5"), 3, 10**6), 2))
    zones = tuple(map(Zone, ("rule out", "it's open", "Größe"), (None, *limits)))
    model = sound(
        ModelRecord(
            Target(("well", "ill")),
            (card,),
            tuple(used),
            tuple(names),
            logistic=Logistic(draw.choice((0.0, 1e-4, 0.3, 0.9, 40.0)), draw.uniform(-4, 1))
            if seed % 4
            else None,
            credit_scale=CreditScale(
                draw.randint(300, 700), draw.randint(1, 30) if seed % 5 else 1, 20, 600, 50
            )
            if seed % 5 < 2
            else None,
            zones=zones if seed % 3 else (),
            points_from_zero=seed % 7 not in (2, 3),
        )
    )
    return by_horizon(model) if seed % 2 and not model.credit_scale else model


def by_horizon(model):
    """With a Cox curve in place of the logistic one."""
    cox = Cox(model.logistic.slope, model.logistic.offset, (0.0, 5.0), (0.0, 1.0))
    return sound(replace(model, target=replace(model.target, horizon=Horizon(5)), logistic=None, cox=cox))


def as_typed(model):
    """With no range or levels for any column, as a typed card has."""
    columns = (
        ColumnSpec(spec.name, spec.kind, True, spec.levels * (spec.kind == "yesno"), spelling=spec.spelling)
        for spec in model.columns
    )
    return sound(replace(model, columns=tuple(columns)))


def cases(seeds, digits=7, *, binned=False, **probing):
    """Pairs of a model and its rows: for each seed a plain model and a rich one, which may be typed."""
    for seed in seeds:
        if not binned:
            model = random_model(seed, digits)
            yield model, probing_cells(model, seed, **probing)
        model = rich_model(seed, digits, binned=binned)
        typed = seed % 3 == 0 and all(term.is_condition for term in model.cards[0].terms)
        yield as_typed(model) if typed else model, probing_cells(model, seed, **probing)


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

    Without `steps_and_cuts`, a column that no one way of rounding suits keeps to the decimals of training.
    """
    draw = random.Random(seed)
    cells = {}
    for spec in model.columns:
        pool = [None, *_probes(draw, spec, leaves_on(model.cards, spec.name), width, steps_and_cuts)]
        column = (draw.sample(pool, len(pool)) + draw.choices(pool, k=rows))[:rows]
        cells[spec.name] = draw.sample(column, rows)
    return cells


def _probes(draw, spec, uses, width, steps_and_cuts):
    if spec.kind == "yesno":
        return YES_NO
    if spec.kind == "text":
        return [*spec.levels, "never seen", spec.levels[0].upper()]
    cuts = [use.number for use in uses if isinstance(use, Comparison)]
    steps = [use.step for use in uses if isinstance(use, Scaled)]
    codes = [code for use in uses if isinstance(use, Comparison | Scaled) for code in use.excluding]
    unit = unshifted(1, spec.decimals)
    edges = list(cuts)
    edges += [step * int(side * _within(draw, spec) / step) for step in steps if step for side in (1, -1)]
    values = [spec.low, spec.high, Decimal(0), -unit, *(_within(draw, spec) for _ in range(4))]
    values += [edge.quantize(unit, "ROUND_FLOOR") + shift * unit for edge in edges for shift in (-1, 0, 1)]
    values += [code + shift for code in codes for shift in (-1, 0, 1)]
    relations = {use.relation for use in uses if isinstance(use, Comparison)} | ({"=="} if codes else set())
    rounds_one_way = relations <= {">=", "<"} or (relations <= {">", "<="} and not steps)
    if spec.kind == "number" and None not in steps and (steps_and_cuts or rounds_one_way):
        edges += codes
        beside = (np.nextafter(width(edge), width(side)) for edge in edges for side in (-np.inf, np.inf))
        values += [*edges, *(Decimal(str(value)) for value in beside)]
    if steps:
        return [value for value in values if abs(value) <= spec.high or value in codes]
    if spec.kind == "number":
        huge = Decimal(str(np.finfo(width).max))
        return [*values, huge, -huge, *[Decimal("1e-30")] * (steps_and_cuts or rounds_one_way)]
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


def _at_zero(model):
    """The total of a single card at a score of 0."""
    printed = total_at_zero(model)
    return -model.cards[0].intercept if printed is None else printed


def readings_of(model, score, at_zero=None):
    """Worked out here from the score, not by the code under test. `at_zero` saves time over many rows."""
    found = {}
    if model.logistic:
        logit = model.logistic.slope * float(score) + model.logistic.offset
        found["risk"] = 1 / (1 + math.exp(min(-logit, 700)))
    if model.cox:
        found["risk"] = -math.expm1(-math.exp(min(model.cox.slope * float(score) + model.cox.offset, 700)))
    if model.credit_scale:
        found["credit_score"] = model.credit_scale.origin - model.credit_scale.multiplier * score
    if len(model.cards) == 1:
        at_zero = _at_zero(model) if at_zero is None else at_zero
        found["total"] = found.get("credit_score", EXACT.add(score, at_zero))
    if model.zones:
        found["zone"] = [zone.name for zone in model.zones if zone.above is None or score > zone.above][-1]
    return found


def library_answers(model, cells):
    table = table_of(model, cells, row_count(cells))
    scores = model_scores(model, table)
    odd = np.zeros(table.rows, bool)
    for name, rule in cell_rules(model).items():
        odd |= unfamiliar_cells(rule, table[name])
    return [
        Answer(tuple(score.decimal(row) for score in scores), model.target.classes[code], bool(odd[row]))
        for row, code in enumerate(decide(model, scores))
    ]


def assert_agrees(model, cells, answers, *, risk_error=1e-12, reason_count=0):
    """A score that comes as a float must be the float nearest to the library's."""
    wanted = library_answers(model, cells)
    assert len(answers) == len(wanted)
    table = table_of(model, cells, len(wanted))
    why = reasons(model, table, reason_count) if reason_count else [[]] * len(wanted)
    mixed, at_zero = len(set(map(type, model.target.classes))) > 1, _at_zero(model)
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
        assert got.unfamiliar in (None, want.unfamiliar), where
        readings = readings_of(model, want.scores[0], at_zero)
        if "risk" in readings:
            readings["risk"] = pytest.approx(readings["risk"], abs=risk_error)
            assert 0 < got.readings["risk"] < 1 or risk_error > 1e-12, where
        if isinstance(got.readings.get("credit_score"), float):
            readings["credit_score"] = float(readings["credit_score"])
        if isinstance(total := got.readings.get("total"), float):
            is_long = len(Decimal(readings["total"]).as_tuple().digits) > 15
            readings["total"] = pytest.approx(float(readings["total"]), rel=0, abs=math.ulp(total) * is_long)
        readings |= {
            f"reason_{place + 1}": [*why[row], None][min(place, len(why[row]))]
            for place in range(reason_count)
        }
        assert got.readings == readings, where


def answer_of(model, named):
    """From the outputs of an export, by name."""
    readings = {
        name: value
        for name, value in named.items()
        if name in ("risk", "credit_score", "zone", "total") or name.removeprefix("reason_").isdecimal()
    }
    odd = bool(named["unfamiliar"]) if "unfamiliar" in named else None
    return Answer(tuple(named[name] for name in model.score_names), named["prediction"], odd, readings)


def exported_as(model, to, **options):
    return export_model(model, to, *from_keywords(options, ExportOptions))
