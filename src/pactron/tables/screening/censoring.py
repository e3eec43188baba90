"""Whether a column of follow-up times shows that rows left before their outcome was known."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from pactron.base.arrays import Bools, Codes, Floats
from pactron.base.messages import counted, mention, quoted
from pactron.base.numbers import from_float, plain
from pactron.base.round_numbers import roundest
from pactron.core.columns import NumberColumn, Table
from pactron.tables.screening import column_names as names
from pactron.tables.screening.in_advance import is_duration

_LATE = 0.95  # The risk is judged once this share of the events has happened.
_UNDERSTATED = 1.03  # Censoring matters if the risk is this many times the share of events.
_FEWEST_EVENTS = 5


def sign_of_censoring(table: Table, target: str, codes: Codes) -> str | None:
    """The reason to refuse a fit without a horizon. `codes` are the rows' classes, or −1 for no label."""
    for column in _follow_up_columns(table, target, codes):
        known = column.values >= 0
        times = column.values[known]
        is_event = _events(times, codes[known])
        if np.count_nonzero(is_event) < _FEWEST_EVENTS or is_event.all():
            continue
        late = float(np.quantile(times[is_event], _LATE, method="lower"))
        if _risk(times, is_event, late) > _UNDERSTATED * np.mean(is_event & (times <= late)):
            early = counted(int(np.count_nonzero(~is_event & (times < late))), "row")
            return (
                f"The follow-up times in {quoted(column.name)} show that {early} left the study before the "
                "others' events were over. Counting them as free of the event, or leaving them out, would "
                "give wrong risks. For the risk by a time of your choice, run the same command with "
                f"{mention('time', repr(column.name))} {mention('horizon', _example(late))}. If every "
                f"outcome is known, use {mention('ignore', repr(column.name))}."
            )
    return None


def _events(times: Floats, codes: Codes) -> Bools:
    """Of several classes, all but the one that is followed longest are events."""
    if codes.max(initial=0) < 2:
        return np.asarray(codes == 1)
    longest = max(np.unique(codes[codes >= 0]), key=lambda code: np.median(times[codes == code]))
    return np.asarray((codes >= 0) & (codes != longest))


def _follow_up_columns(table: Table, target: str, codes: Codes) -> Iterator[NumberColumn]:
    """Those that belong to the target, or to no other event."""
    times = [
        name
        for name in table.names
        if names.names_a_bare_time(name) or names.names_a_time_followed(name, target)
    ]
    own = [name for name in times if names.is_time_of(name, target)]
    for name in own or times:
        column = table[name]
        if not (isinstance(column, NumberColumn) and is_duration(column)):
            continue
        if own or (
            not any(names.is_time_of(name, other) for other in table.names if other != name)
            and (names.names_a_time_followed(name, target) or _is_of_early_events(column, target, codes))
        ):
            yield column


def _is_of_early_events(column: NumberColumn, target: str, codes: Codes) -> bool:
    """A bare `time` beside an event's name, which is shorter where the event came."""
    events, others = (column.values[(codes == 1) == side] for side in (True, False))
    events, others = events[events >= 0], others[others >= 0]
    is_named = names.names_time_itself(column.name) and names.names_an_event(target)
    return bool(is_named and len(events) and len(others) and np.median(events) < np.median(others))


def _risk(times: Floats, is_event: Bools, by: float) -> float:
    """Kaplan and Meier's."""
    distinct, places = np.unique(times, return_inverse=True)
    at_risk = np.bincount(places)[::-1].cumsum()[::-1]
    hazards = np.bincount(places, is_event) / at_risk
    return float(1 - np.prod(1 - hazards[distinct <= by]))


def _example(late: float) -> str:
    aim = from_float(late)
    return plain(roundest(aim * Decimal("0.7"), aim, aim * Decimal("0.9"), "number")) if late else "1"
