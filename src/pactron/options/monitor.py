"""The options of `monitor`."""

from dataclasses import dataclass

from pactron.options.columns import AS_FITTED
from pactron.options.declaration import option

USUAL_MAX_PSI = 0.25


@dataclass(kw_only=True)
class MonitorOptions:
    max_psi: float = option(
        USUAL_MAX_PSI, "INDEX", "The population stability index above which a change is drift."
    )
    date: str | None = option(
        None, "COLUMN", "When each row was recorded: report by period. Or none.", usual=AS_FITTED
    )
