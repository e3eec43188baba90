"""What the gate does about related rows: it groups them, or else it withholds the bound."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from pactron.base.arrays import Floats
from pactron.base.errors import DataError
from pactron.base.messages import quoted_list
from pactron.core.certificate import Certificate
from pactron.core.columns import LazyColumns, Table
from pactron.core.record import Caution
from pactron.core.relatedness import Relatedness, Repair, Repaired
from pactron.core.sample import Sample
from pactron.tables.screening.cautions import examined
from pactron.tables.screening.groupings import in_order
from pactron.tables.screening.related import related_groups
from pactron.wording import related as wording

# Copies of the visits of patients take two. Rows that are still related after these get no bound.
_MOST_REPAIRS = 3


@dataclass(frozen=True, eq=False)
class Outcome:
    """`rows` as repaired, with `notes` on what was done. A `reason` says why they give no bound even so."""

    rows: Sample
    notes: tuple[str, ...] = ()
    reason: tuple[str, ...] = ()


def repair(
    rows: Sample,
    features: Sequence[str],
    read: Sequence[str] | None = None,
    *,
    earlier: Sequence[Repair] = (),
    by_time: bool = False,
) -> Outcome:
    """Group `rows`, which have been examined, until nothing more shows that they are related.

    The `earlier` repairs of a model's fit come first. `by_time` allows a split by time. Leaks are looked for
    in the columns that are `read`.
    """
    notes: list[str] = []

    def group(step: Repair, sign: str) -> bool:
        nonlocal rows
        repaired = _applied(rows, step, features)
        if _units(repaired) == _units(rows):
            return False
        rows = examined(repaired, rows.aside, read=read)
        notes.append(f"{sign} {wording.grouped(step, _units(rows))}")
        return True

    for step in earlier:
        lacking = _lacking(rows, step, features)
        if step.kind in ("unit", "copies") and not lacking:
            group(step, "The training rows were related, and so are these.")
        elif rows.groups is not None or rows.relatedness is not None:
            continue
        elif step.kind == "unit":
            return Outcome(rows, reason=(wording.lacks_unit(step.column),))
        elif step.kind == "runs_in_time" and not lacking and _is_sorted(_times(rows, step)):
            return Outcome(rows, reason=(wording.still_in_time(step.column), wording.NO_UNIT))
    while (found := rows.relatedness) is not None:
        step = _step(found, rows, features)
        if found.kind in ("unit", "copies") and len(notes) < _MOST_REPAIRS and group(step, found.sign):
            continue
        if found.kind == "runs_in_time" and by_time:
            reason = (found.sign, wording.held_out_latest(found.column))
            return Outcome(_applied(rows, step, features), reason=reason)
        if found.kind == "unexplained" and found.groups is not None:  # Only to keep the estimates honest.
            rows = _applied(rows, step, features)
        return Outcome(rows, reason=(found.sign, wording.NO_UNIT))
    return Outcome(rows, tuple(notes))


def as_repaired(rows: Sample, repairs: Sequence[Repair], features: Sequence[str]) -> Sample:
    """A model's training rows, grouped and ordered as in its fit."""
    for step in repairs:
        if lacking := _lacking(rows, step, features):
            raise DataError(
                f"The fit found its rows related by {quoted_list(lacking)}, which the table lacks."
            )
        rows = _applied(rows, step, features)
    return rows


def as_given(rows: Sample) -> Sample | None:
    """`rows` without the units that the data chose. None if they chose none."""
    if rows.repaired is None or {step.kind for step in rows.repaired.repairs} != {"unit"}:
        return None
    return replace(rows, groups=rows.repaired.given_groups, repaired=None)


def no_stronger_than(grouped: Certificate, plain: Certificate) -> Certificate:
    """If the rows were independent after all, `grouped` then fails only where `plain` does.

    So the data's choice between grouping and not grouping adds nothing to the chance of failure.
    """
    grouped = msgspec.structs.replace(grouped, error_upper=max(grouped.error_upper, plain.error_upper))
    if grouped.rates is None or plain.rates is None:
        return grouped
    bounds = {
        name: (max if name.endswith("_upper") else min)(bound, other)
        for name, bound in msgspec.structs.asdict(grouped.rates).items()
        if name.endswith(("_lower", "_upper")) and None not in (bound, other := getattr(plain.rates, name))
    }
    return msgspec.structs.replace(grouped, rates=msgspec.structs.replace(grouped.rates, **bounds))


def of_leaks(cautions: Sequence[Caution] | None) -> tuple[Caution, ...]:
    return tuple(caution for caution in cautions or () if caution.kind == "leak")


def _step(found: Relatedness, rows: Sample, features: Sequence[str]) -> Repair:
    if found.column is not None:
        # The choices are each column that was examined, and none.
        return Repair(found.kind, found.column, found.columns_examined + 1 if found.kind == "unit" else 1)
    return Repair(found.kind, compared=() if set(rows.table.names) == set(features) else rows.table.names)


def _all_columns(rows: Sample) -> Table:
    table, aside = rows.table, rows.aside or rows.table
    names = dict.fromkeys([*table.names, *aside.names])
    return Table(
        LazyColumns(names, lambda name: (table if name in table.columns else aside)[name]), table.rows
    )


def _lacking(rows: Sample, step: Repair, features: Sequence[str]) -> list[str]:
    present = set(_all_columns(rows).names)
    needed = (step.compared or features) if step.column is None else [step.column]
    return [name for name in needed if name not in present]


def _applied(rows: Sample, step: Repair, features: Sequence[str]) -> Sample:
    before = rows.repaired or Repaired((), rows.groups)
    repaired = replace(before, repairs=(*before.repairs, step))
    if step.kind == "runs_in_time":
        return replace(rows, repaired=replace(repaired, times=_times(rows, step)))
    columns = _all_columns(rows)
    compared = replace(rows, table=columns.select(step.compared or features))
    groups = related_groups(step.kind, step.column, compared, columns)
    return rows if groups is None else replace(rows, groups=groups, repaired=repaired)


def _times(rows: Sample, step: Repair) -> Floats:
    """A row without a time counts as the earliest."""
    times = in_order(_all_columns(rows)[str(step.column)])[0]
    return np.where(np.isnan(times), -np.inf, times)


def _is_sorted(times: Floats) -> bool:
    steps = np.diff(times[np.isfinite(times)])
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _units(rows: Sample) -> int:
    return rows.table.rows if rows.groups is None else len(np.unique(rows.groups))
