"""Models and tables made for these tests, with no search."""

from decimal import Decimal

import numpy as np
from msgspec.structs import replace

from pactron.base.numbers import parse_ordered
from pactron.core.cards import Card, Term
from pactron.core.certificate import Certificate, Rates
from pactron.core.columns import YES_NO, NumberColumn, Spelling, Table, TextColumn
from pactron.core.hypothesis import HypothesisClass
from pactron.core.labels import Target
from pactron.core.record import (
    ColumnSpec,
    ModelRecord,
    Objective,
    PerceptronRun,
    Proof,
    RiskBand,
    ScoreCount,
    Training,
    Variant,
)
from pactron.options.report import ReportOptions
from pactron.workflows.report import report

SPECS = (
    ColumnSpec("age", "number", True, low=Decimal(18), high=Decimal(95)),
    ColumnSpec("dose", "number", low=Decimal("-2.5"), high=Decimal("7.25"), decimals=2),
    ColumnSpec("ward", "text", True, levels=("east", "north", "west")),
    ColumnSpec("smoker", "yesno", levels=YES_NO),
    ColumnSpec("seen", "date", low=Decimal(18000), high=Decimal(20000)),
    ColumnSpec("at", "datetime", low=Decimal(0), high=Decimal(2 * 10**9)),
)
# Cells on each cut, just beside it, negative, beyond a double's digits, and missing.
CELLS = {
    "age": [
        "60",
        "60.000000000000000000001",
        "59.999",
        "-3",
        "-10",
        "0",
        "70",
        "123456789012345678901",
        None,
    ],
    "dose": ["0.3", "0.30000000000000004", "0.1", "-0.05", "0.7", "2.5", "-2.5", None],
    "ward": ["east", "north", "west", None],
    "smoker": ["yes", "no", None],
    "seen": ["2021-03-01", "2021-03-02", "2021-02-28", "1969-12-25", "0099-01-01", None],
    "at": ["2021-03-01 12:30:00", "2021-03-01 12:30:01", "2021-03-01 12:29:59", "1969-12-31 23:59:59", None],
}
CONDITIONS = (
    Term("age", ">", "60", 3),
    Term("age", "missing", None, -1),
    Term("dose", "<=", "0.3", -2),
    Term("dose", ">", "-0.05", -1),
    Term("ward", "=", "north", -2),
    Term("smoker", "=", "yes", -1),
    Term("seen", ">", "2021-03-01", 2),
    Term("at", "<=", "2021-03-01 12:30:00", 1),
)
STEPS = (
    Term("age", "per", "10", 2),
    Term("dose", "per", "0.1", -1),
    Term("seen", "per", "7", 1),
    Term("ward", "missing", None, 4),
)
WEIGHTS = (
    Term("age", "times", None, Decimal("0.1")),
    Term("dose", "times", None, Decimal("-0.2000000000000000111")),
    Term("smoker", "=", "no", Decimal("1.5")),
)
HOSTILE = (
    "</script><script>window.broken=1</script>",
    '"><img src=x onerror="window.broken=1">',
    "two\nlines\x1b[31m",
    "$\\frac{a}{$ */ {{ 7*7 }} <!--",
    "年齢 العمر",
    "__proto__",
)


def model_of(*cards, classes=("well", "ill"), specs=SPECS, **fields):
    used = {term.column for card in cards for term in card.terms}
    columns = tuple(spec for spec in specs if spec.name in used)
    return ModelRecord(
        Target(classes, "outcome"), cards, columns, tuple(spec.name for spec in specs), **fields
    )


def certificate(error_upper=0.21234, **fields):
    rates = Rates(0.95, 0.61789, 0.70199, 0.34, ((50, 5), (7, 38)))
    made = Certificate(
        error_upper, 0.95, "occam", 1, 31.5, 1000, 120, 1000, ("The rows are independent.",), rates
    )
    return replace(made, **fields)


def proof(status="optimal", value=120, **fields):
    return replace(Proof(status, Objective("errors", value), value, 412, 3, 1.0), **fields)


def fitted(**fields):
    """A card with everything that a fit can put in a file."""
    terms = (Term("age", ">", "60", 2), Term("dose", "<=", "0.3", -1), Term("ward", "=", "north", 1))
    card = Card(terms, -1)
    counts = {-2: (300, 10), -1: (230, 20), 0: (110, 30), 1: (50, 110), 2: (10, 130)}
    model = model_of(
        card,
        hypothesis=HypothesisClass(max_terms=3),
        proofs=(proof(),),
        certificate=certificate(),
        training=Training(1000, ((640, 60), (60, 240)), 6, command=("DATA", "--target", "outcome")),
        score_counts=tuple(ScoreCount(score, *pair) for score, pair in counts.items()),
        risk=tuple(
            RiskBand(
                score, score, no + yes, yes, yes / (no + yes), 0.8 * yes / (no + yes), 0.05 + yes / (no + yes)
            )
            for score, (no, yes) in counts.items()
        ),
        size_path=tuple(
            Variant((Card(terms[:size], -1),), errors, "optimal", bound, max_terms=size)
            for size, errors, bound in ((1, 190, 0.26), (2, 140, 0.222), (3, 120, 0.21234))
        ),
    )
    return replace(model, **fields)


def hostile():
    name, level, *others = HOSTILE
    specs = (
        ColumnSpec(name, "text", levels=tuple(sorted(HOSTILE)), spelling=Spelling()),
        *(ColumnSpec(other, "number", low=Decimal(0), high=Decimal(9)) for other in others),
    )
    terms = (Term(name, "=", level, 2), *(Term(other, ">", "1", -1) for other in others))
    plain = model_of(Card(terms, 0), specs=specs)
    return fitted(
        target=Target((HOSTILE[3], HOSTILE[0]), HOSTILE[1]),
        cards=plain.cards,
        columns=plain.columns,
        features=plain.features,
        size_path=(Variant(plain.cards, 120, "optimal", 0.3, max_terms=5),),
        alternatives=(Variant(plain.cards, 120, "optimal", 0.3, without=(name,)),),
        certificate=certificate(assumptions=HOSTILE),
        training=Training(1000, ((640, 60), (60, 240)), 6, command=HOSTILE),
    )


def every_kind():
    three = ("low", "middle", "high")
    run = PerceptronRun("plain", False, 50, 812)
    return {
        "conditions": model_of(Card(CONDITIONS, 1)),
        "steps": model_of(Card(STEPS, -2680)),
        "weights": model_of(Card(WEIGHTS, Decimal("-5.94")), perceptron=run),
        "constant": model_of(Card((), 1)),
        "list": model_of(Card(CONDITIONS[:3], -1, 2), Card(CONDITIONS[3:], 0, 0), classes=three),
        "highest": model_of(
            *(
                Card(terms, 0, label)
                for label, terms in enumerate((CONDITIONS[1:3], CONDITIONS[4:6], WEIGHTS[1:]))
            ),
            classes=three,
            rule="highest",
            perceptron=run,
        ),
    }


def cases(count, seed=0):
    """Rows as text. Every cell of `CELLS` turns up if `count` is 9 or more."""
    random = np.random.default_rng(seed)
    picks = {name: random.permutation(np.arange(count) % len(cells)) for name, cells in CELLS.items()}
    return [{name: CELLS[name][picks[name][row]] for name in CELLS} for row in range(count)]


def table_of(rows, specs=SPECS):
    columns = []
    for spec in specs:
        cells = [row[spec.name] for row in rows]
        if spec.levels:
            codes = [-1 if cell is None else spec.levels.index(cell) for cell in cells]
            columns.append(TextColumn(spec.name, np.array(codes, dtype=np.int32), spec.levels, spec.kind))
        else:
            exact = [None if cell is None else parse_ordered(cell) for cell in cells]
            values = np.array([np.nan if cell is None else float(cell) for cell in exact])
            columns.append(NumberColumn(spec.name, values, spec.kind, np.array(exact, dtype=object)))
    return Table.of(columns)


def render_report(model, **options):
    return report(model, None, ReportOptions(**options)).content
