"""Random cards with awkward names, and tables that reach every boundary of them."""

import random
from decimal import Decimal

import numpy as np
from msgspec.structs import replace

from pactron.base.numbers import parse_ordered
from pactron.core.cards import Card, Term, columns_of
from pactron.core.columns import YES_NO, NumberColumn, Table, TextColumn, fold
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.labels import Target
from pactron.core.record import ColumnSpec, ModelRecord, Training
from pactron.core.scales import CreditScale, Logistic
from pactron.core.specs import levels_meeting

AWKWARD = [
    *("age", "blood pressure", "petal length (cm)", "a or b", "x and y", "a=b", "a, b", "{a}", "a}", '"q"'),
    *(
        'say "hi',
        "it's",
        "'tis",
        "“curly”",
        "# of visits",
        "a #b",
        "item#",
        "7",
        "2020",
        "-3",
        "1.50",
        " edge ",
    ),
    *(
        "two\nlines",
        "tab\there",
        "esc\x1b[31m",
        "back\\slash",
        "a\\nb",
        "<=50K",
        ">50K.",
        "(10, 20]",
        "(a)",
        "a)",
    ),
    *(
        "is missing",
        "x is missing",
        "x in y",
        "in (a, b)",
        "not (x)",
        "no claims",
        "more",
        "5 or more",
        "30-39",
    ),
    *(
        "年齢",
        "\u202eflip",
        "a\u00a0b",
        "two  spaces",
        "yes",
        "No",
        "true",
        "if",
        "to start",
        "2 points",
        "a;",
    ),
    *(
        "x, per unit",
        "between",
        "what it is",
        "2021-03-01",
        "admin.",
        "a:",
        "|",
        "&",
        "%",
        "a  3 rows (5.0%)",
    ),
    *(
        "Optimal: x",
        "score",
        "A score of 1",
        "x holds text",
        "≥65",
        "1,000",
        "½",
        "zero\u200bwidth",
        "c\u2028d",
    ),
]
VALUES = {
    "number": ["-7", "-0.05", "0", "0.1000000000000000000001", "3", "60", "1234", "123456789012345678901"],
    "date": ["0099-01-01", "1969-12-25", "2021-03-01", "2021-03-02"],
    "datetime": ["1969-12-31 23:59:59", "2021-03-01 00:00:00", "2021-03-01 12:30:01"],
}
INEQUALITIES = (">", ">=", "<", "<=")


class RandomCard:
    def __init__(self, seed):
        self.draw = draw = random.Random(seed)
        words = draw.sample(AWKWARD, 13)
        self.specs = [self._spec(name, title) for name, title in zip(words[:5], words[5:10], strict=True)]
        self.ordered = {spec.name for spec in self.specs if spec.kind == "text" and draw.random() < 0.4}
        self.codes = {spec.name: draw.choice([(), ("-7",), ("-7", "60")]) for spec in self.specs}
        self.is_whole = draw.random() < 0.6
        card = Card(tuple(self._term() for _ in range(draw.randint(1, 5))), self._points())
        self.model = ModelRecord(
            Target(tuple(words[10:12]), words[12]),
            (card,),
            tuple(spec for spec in self.specs if spec.name in columns_of([card])),
            tuple(words[:5]),
            training=Training(10, ((5, 0), (0, 5)), 5),
            **(self._searched() if self.is_whole else {}),
        )

    def _searched(self):
        draw = self.draw
        order = {spec.name: spec.levels for spec in self.specs if spec.name in self.ordered}
        limits = Constraints(max_columns=draw.choice([None, 5]), order=order)
        scale = draw.choice(
            [None, CreditScale(draw.randint(400, 700), draw.randint(1, 12), 20.0, 600.0, 50.0)]
        )
        logistic = Logistic(0.4, -1.5) if scale else None
        return {
            "hypothesis": HypothesisClass(constraints=limits),
            "credit_scale": scale,
            "logistic": logistic,
        }

    def _spec(self, name, title):
        draw = self.draw
        kind = draw.choice(["number", "number", "text", "text", "yesno", "date", "datetime"])
        levels = {"text": tuple(draw.sample(AWKWARD, 4)), "yesno": YES_NO}.get(kind, ())
        unit = draw.choice([None, "mmol/L", "%", "k", *draw.sample(AWKWARD, 1)]) if kind == "number" else None
        return ColumnSpec(
            name, kind, draw.random() < 0.5, levels, title=draw.choice([None, title]), unit=unit
        )

    def _points(self):
        return self.draw.choice(
            [-3, -1, 1, 2, *([] if self.is_whole else [Decimal("1.5"), Decimal("-0.001")])]
        )

    def _term(self):
        spec = self.draw.choice(self.specs)
        if spec.kind == "number" and self.draw.random() < 0.3:
            op, step = self.draw.choice([("times", None), ("per", "0.25"), ("per", "10")])
            return Term(spec.name, op, step, self._points(), excluding=self.codes[spec.name])
        return replace(self._condition(3), points=self._points())

    def _condition(self, depth):
        draw, spec = self.draw, self.draw.choice(self.specs)
        name, chance = spec.name, draw.random()
        if depth and chance < 0.25:
            parts = tuple(self._condition(depth - 1) for _ in range(draw.randint(2, 3)))
            term = Term(parts[0].column, draw.choice(["all", "any"]), parts=parts)
            is_empty = term.is_range and not parts[0].levels and parts[0].number >= parts[1].number
            return parts[0] if is_empty else term
        if chance > 0.9:
            return Term(name, "missing")
        if name in self.ordered and chance < 0.7:
            op, level = draw.choice(INEQUALITIES), draw.choice(spec.levels[1:-1])
            return Term(name, op, level, levels=levels_meeting(spec.levels, op, level), order=spec.levels)
        if spec.kind == "text" and chance < 0.6:
            return Term(name, "in", levels=tuple(draw.sample(spec.levels, 2)))
        if spec.levels:
            return Term(name, "=", draw.choice(spec.levels))
        op = draw.choice([*INEQUALITIES, "=="] if spec.kind == "number" else INEQUALITIES)
        codes = self.codes[name] if spec.kind == "number" and op != "==" else ()
        if codes and draw.random() < 0.1:
            codes = (*codes, "3")
        return Term(name, op, draw.choice(VALUES[spec.kind]), excluding=codes)

    def table(self, rows=60):
        columns = []
        for spec in self.specs:
            choices = spec.levels or VALUES[spec.kind]
            codes = np.array([self.draw.randrange(-1, len(choices)) for _ in range(rows)], np.int32)
            if spec.levels:
                assert len(set(map(fold, spec.levels))) == len(spec.levels)
                columns.append(TextColumn(spec.name, codes, spec.levels, spec.kind))
            else:
                exact = [None if code < 0 else parse_ordered(choices[code]) for code in codes]
                values = np.array([np.nan if cell is None else float(cell) for cell in exact])
                columns.append(NumberColumn(spec.name, values, spec.kind, np.array(exact, object)))
        return Table.of(columns)
