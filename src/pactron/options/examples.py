"""The options that name or draw a built-in table."""

from dataclasses import dataclass
from typing import Literal

from pactron.options.declaration import option

ExampleName = Literal["breast-cancer", "pneumonia", "credit", "relapse"]
MADE_UP_ROWS = 4000


@dataclass(kw_only=True, eq=False, repr=False)
class ExampleOption:
    example: ExampleName | None = option(
        None,
        "NAME",
        "A built-in table in place of DATA: breast-cancer, or the made-up pneumonia, credit or relapse.",
    )


@dataclass(kw_only=True)
class MadeUpRowsOptions:
    """Of `pactron example`."""

    rows: int | None = option(None, "N", "The rows of a made-up table.", usual=str(MADE_UP_ROWS))
    seed: int | None = option(None, "N", "Another seed gives new rows, to validate a card on.", usual="0")
