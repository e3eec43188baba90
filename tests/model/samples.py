"""Models that use every part of the format, with rows to try them on."""

from decimal import Decimal

import numpy as np
import pandas as pd
from msgspec.structs import replace

from pactron.core.cards import Card, Term
from pactron.core.certificate import Certificate, Rates
from pactron.core.claims import sealed
from pactron.core.columns import Spelling
from pactron.core.hypothesis import Constraints, HypothesisClass, TermLimit
from pactron.core.labels import Target
from pactron.core.record import (
    ColumnSpec,
    ModelRecord,
    Objective,
    PerceptronRun,
    Proof,
    RiskBand,
    Sampling,
    ScoreCount,
    Training,
    Variant,
)

COLUMNS = (
    ColumnSpec("age", "number", True, low=Decimal(18), high=Decimal("90.5"), decimals=1),
    ColumnSpec("ward", "text", levels=("Süd", "west"), spelling=Spelling(folded=True)),
    ColumnSpec("smoker", "yesno", levels=("no", "yes")),
    ColumnSpec(
        "seen",
        "date",
        low=Decimal(19000),
        high=Decimal(20000),
        spelling=Spelling(date_format="%d/%m/%Y", non_iso=True),
    ),
    ColumnSpec("at", "datetime", low=Decimal(1_700_000_000), high=Decimal(1_800_000_000)),
)
TERMS = (
    Term("age", ">", "60.5", 2),
    Term("age", "missing", None, 1),
    Term("age", "per", "50", 1),
    Term("ward", "=", "Süd", 3),
    Term("smoker", "=", "yes", 2),
    Term("seen", "<=", "2023-06-30", -1),
    Term("at", ">", "2024-01-01 12:00:00", -2),
)
ROWS = pd.DataFrame(
    {
        "age": [61, 60.5, np.nan, 18],
        "ward": ["west", "süd", "west", "west"],
        "smoker": [False, True, True, False],
        "seen": pd.to_datetime(["2023-07-01", "2023-06-30", "2024-01-01", "2022-02-02"]),
        "at": pd.to_datetime(["2024-01-01 12:00:00"] * 3 + ["2024-01-01 12:00:01"]),
        "spare": 0,
    }
)
SCORES = [0, 2, 0, -6]

_PROOF = Proof("optimal", Objective("errors", 12), 12, 40, 7, 1.0)
_SMALLER = Variant((Card((Term("spare", ">", "0", 1),), 0),), 20, "optimal", 0.4, max_terms=1)
SEARCHED = ModelRecord(
    Target(("well", "ill"), "state", (("well",), ("ill", "2"))),
    (Card(TERMS, -3),),
    COLUMNS,
    tuple(ROWS),
    hypothesis=HypothesisClass(
        None,
        numeric="steps",
        constraints=Constraints(
            points={"smoker": (0, 5), "age": (0, 5)},
            required=("age",),
            term_limits=(TermLimit(("seen", "at"), 2),),
            cuts={"age": ("60.5",)},
            min_sensitivity=0.5,
        ),
    ),
    proofs=(replace(_PROOF, max_false_negatives=20),),
    certificate=Certificate(
        0.35, 0.95, "occam", 1, 21.5, 99, 12, 100, ("Rows.",), Rates(0.95, 0.5, 0.6, 0.45, ((50, 5), (7, 38)))
    ),
    training=Training(
        100, ((55, 5), (7, 33)), 6, "ab-cd", Sampling(class_costs=(1.0, 2.0)), ("DATA",), {"missing": ["-"]}
    ),
    risk=(RiskBand(-6, -1, 62, 7, 0.125, 0.05, 0.2), RiskBand(3, 6, 38, 33, 0.875, 0.7, 0.95)),
    score_counts=(ScoreCount(-6, 55, 7), ScoreCount(3, 5, 33)),
    size_path=(_SMALLER,),
    weight_path=(replace(_SMALLER, max_terms=None, max_weight=1),),
    alternatives=(replace(_SMALLER, max_terms=None, without=("age",)),),
)
_THREE = Training(9, ((3, 0, 0), (1, 2, 0), (0, 0, 3)), 6)
LISTED = ModelRecord(
    Target((1, 2, 3)),
    (Card(TERMS[3:4], 0, 2), Card(TERMS[:1], 0, 0)),
    COLUMNS[:2],
    tuple(ROWS),
    hypothesis=HypothesisClass(),
    proofs=(_PROOF, _PROOF),
    training=_THREE,
    class_shares=((0.75, 0.25, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)),
)
WEIGHTED = ModelRecord(
    Target((0.0, 1.0, 2.0)),
    tuple(
        Card((Term("age", "times", None, Decimal(weight)),), Decimal(intercept), label)
        for label, (weight, intercept) in enumerate(
            [("0.1", "0.5"), ("-0.30000000000000004", "9.5"), ("1e-30", "0.5")]
        )
    ),
    COLUMNS[:1],
    tuple(ROWS),
    rule="highest",
    perceptron=PerceptronRun("averaged", True, 4, 17, True, 400),
    training=_THREE,
)
SEARCHED, LISTED, WEIGHTED = map(sealed, (SEARCHED, LISTED, WEIGHTED))
MODELS = {"searched": SEARCHED, "listed": LISTED, "weighted": WEIGHTED}
