"""The options of `report`."""

from dataclasses import dataclass
from typing import Any, Literal

from pactron.options.declaration import option
from pactron.options.fit import jobs_option, time_limit_option
from pactron.options.for_models import BoundOptions, BreakdownOptions, PartOptions
from pactron.options.syntax import one, texts

Reader = Literal["general", "clinical", "credit"]


@dataclass(kw_only=True)
class PageOptions:
    reader: Reader = option(
        "general",
        None,
        "Its reader: clinical follows TRIPOD+AI, and credit is a committee's pack.",
        flag="--for",
    )
    title: str | None = option(None, "TEXT", "The heading of the report.")
    authors: Any = option(None, texts("NAMES"), "Shown under the title. Repeatable.")
    description: str | None = option(None, "TEXT", "What the data are, and where they came from.")
    figures: Any = option(
        None,
        one("FOLDER", str, "a folder"),
        "Also save each figure here: as PDF, as SVG, and as PNG at 600 dpi.",
    )


@dataclass(kw_only=True)
class ReportOptions(BoundOptions, PartOptions, BreakdownOptions, PageOptions):
    training: Any = option(
        None,
        texts("FILE"),
        "The training table, where DATA has new rows, so that the report shows both. Repeatable.",
        python="It may also be a frame with the label's column, or a pair of X and y.",
    )
    time_limit: float | None = time_limit_option(30)
    n_jobs: int | None = jobs_option()
