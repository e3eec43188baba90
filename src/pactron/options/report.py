"""The options of `report`."""

from dataclasses import dataclass
from typing import Any

from pactron.options.declaration import option
from pactron.options.fit import jobs_option, time_limit_option
from pactron.options.for_models import BoundOptions, BreakdownOptions
from pactron.options.syntax import texts


@dataclass(kw_only=True)
class PageOptions:
    title: str | None = option(None, "TEXT", "The heading of the page.")
    authors: Any = option(None, texts("NAMES"), "Shown under the title. Repeatable.")
    description: str | None = option(None, "TEXT", "What the data are, and where they came from.")


@dataclass(kw_only=True)
class ReportOptions(BoundOptions, BreakdownOptions, PageOptions):
    time_limit: float | None = time_limit_option(30)
    n_jobs: int | None = jobs_option()
