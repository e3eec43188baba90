"""The built-in tables, as CSV."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Literal

from pactron.base.checks import whole
from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.workflows.made_up import Row, loan_applicant, pneumonia_patient

ExampleName = Literal["breast-cancer", "pneumonia", "credit"]
MADE_UP_ROWS = 4000
_MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class ExampleTable:
    """`make_row` draws one row of a made-up table. A real table has none."""

    target: str
    positive: str
    make_row: Callable[[Random], Row] | None = None


EXAMPLES: dict[str, ExampleTable] = {
    "breast-cancer": ExampleTable("diagnosis", "malignant"),
    "pneumonia": ExampleTable("died", "yes", pneumonia_patient),
    "credit": ExampleTable("defaulted", "yes", loan_applicant),
}


def example_csv(name: ExampleName, rows: int | None = None, seed: int | None = None) -> str:
    """Each `seed` of a made-up table gives other rows from the same population."""
    make_row = EXAMPLES[name].make_row
    if make_row is not None:
        random = Random(whole("seed", seed or 0, 0))
        size = MADE_UP_ROWS if rows is None else whole("rows", rows, 1, _MOST_ROWS)
        table = [make_row(random) for _ in range(size)]
    elif rows is None and seed is None:
        table = _breast_cancer()
    else:
        raise UsageError(
            f"{name} is a real table, so it takes neither the option {mention('rows')} nor the option "
            f"{mention('seed')}."
        )
    text = io.StringIO()
    writer = csv.DictWriter(text, list(table[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue()


def _breast_cancer() -> list[Row]:
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer()
    names = [*table.feature_names, EXAMPLES["breast-cancer"].target]
    return [
        dict(zip(names, [*row, label], strict=True))
        for row, label in zip(table.data.tolist(), table.target_names[table.target], strict=True)
    ]
