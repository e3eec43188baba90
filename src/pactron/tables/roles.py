"""The one role that each column of a table has: a card may read it, or it describes the rows, or neither."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from pactron.base.errors import DataError, UsageError
from pactron.base.messages import mention, quoted_list
from pactron.core.columns import Column, NumberColumn, Table
from pactron.tables import limits
from pactron.tables.names import resolve_column, resolve_columns
from pactron.tables.words import names_an_identifier

Role = Literal[
    "predictor",
    "target",
    "identifier",
    "date",
    "follow_up",
    "group",
    "centre",
    "weight",
    "counts",
    "free_text",
    "empty",
    "ignored",
]
Roles = Mapping[str, Role]

# The roles for which a column is left out unasked, as messages word them.
LEFT_OUT_AS: dict[Role, str] = {
    "identifier": "an identifier",
    "date": "a date of recording",
    "follow_up": "known only after follow-up",
    "centre": "a site code",
    "free_text": "free text",
    "empty": "empty",
}
_LEAKED = "a column that gives the label away"

ENOUGH_ROWS = 20
GLANCE = 20_000
_SENTENCE_WORDS = 4
_TWO_NUMBERS = re.compile(r"\d{1,3}(?:[.,]\d+)? ?/ ?\d{1,3}(?:[.,]\d+)?(?: ?mm ?hg)?", re.IGNORECASE)


@dataclass(frozen=True)
class GivenRoles:
    """The roles that options or a model give, by the table's own names. Those `kept` are not screened."""

    target: str | None = None
    group: str | None = None
    counts: str | None = None
    weights: str | None = None
    ignored: Sequence[str] = ()
    kept: Sequence[str] = ()
    time: Sequence[str] = ()
    centre: str | None = None
    date: str | None = None

    @classmethod
    def find(
        cls,
        names: Sequence[str],
        target: str | None,
        group: str | None = None,
        counts: str | None = None,
        weights: str | None = None,
        ignore: Sequence[str] = (),
        keep: Sequence[str] = (),
    ) -> Self:
        """From columns as the user calls them."""
        sides = [
            None if name is None else resolve_column(name, names) for name in (target, group, counts, weights)
        ]
        named = [name for name in sides if name is not None]
        if len(set(named)) < len(named):
            raise UsageError("The target, groups, row counts and weights each need a column of their own.")
        target, group, counts, weights = sides
        ignored = resolve_columns(ignore, names)
        if target in ignored:
            raise UsageError(f"The target {target!r} cannot be ignored.")
        ignored = [name for name in ignored if name not in named]
        return cls(target, group, counts, weights, ignored, resolve_columns(keep, names))

    def with_study(
        self,
        names: Sequence[str],
        time: Sequence[str] = (),
        centre: str | None = None,
        date: str | None = None,
    ) -> Self:
        """A centre may also be the group, and a date the start of follow-up."""
        times = resolve_columns(time, names)
        centre, date = (None if name is None else resolve_column(name, names) for name in (centre, date))
        if len(times) > 2:
            raise UsageError(f"{mention('time')} takes one column, or two for a start and an end date.")
        own = [*self.sides, *times, *{centre} - {self.group, None}, *{date} - {*times[:-1], None}]
        if twice := [name for name in own if own.count(name) > 1]:
            raise UsageError(f"Column {twice[0]!r} is given two roles; each needs a column of its own.")
        ignored = [name for name in self.ignored if name not in own]
        return replace(self, ignored=ignored, time=times, centre=centre, date=date)

    @property
    def sides(self) -> dict[str, Role]:
        """The columns that describe the rows."""
        columns: dict[Role, str | None] = {
            "centre": self.centre,
            "date": self.date,
            "target": self.target,
            "group": self.group,
            "counts": self.counts,
            "weight": self.weights,
        }
        times: dict[str, Role] = dict.fromkeys(self.time, "follow_up")
        return times | {name: role for role, name in columns.items() if name is not None}


def column_roles(
    names: Sequence[str],
    given: GivenRoles,
    table: Table,
    overflowed: Collection[str],
    unnamed: str | None = None,
) -> Roles:
    """The role of each of `names`: the one that is given, or else the one that its name and cells suggest.

    `table` has the cells, but for the `overflowed` columns, which have too many levels to list. `unnamed` is
    a first column whose heading is blank.
    """
    sides, ignored, kept = given.sides, set(given.ignored), set(given.kept)

    def role(name: str) -> Role:
        if name in sides:
            return sides[name]
        if name in ignored:
            return "ignored"
        if name in overflowed and name in kept:
            raise DataError(
                f"Column {name!r} has more levels than the limit of {limits.LEVELS:,}; it cannot be kept."
            )
        if name in overflowed:
            return "identifier"
        return "predictor" if name in kept else apparent_role(table[name], unnamed=name == unnamed)

    return {name: role(name) for name in names}


def apparent_role(column: Column, *, unnamed: bool) -> Role:
    """What the name and the cells suggest.

    A column of numbers needs a name that says so, or none at all, to pass for an identifier.
    """
    by_name = names_an_identifier(column.name)
    if isinstance(column, NumberColumn):
        if np.isnan(column.values[0]) and column.missing.all():
            return "empty"
        if column.kind != "number" or not (by_name or unnamed):
            return "predictor"
        values = column.values[~column.missing]
        if (values % 1).any():
            return "predictor"
        enough = min(ENOUGH_ROWS, len(values) // 2) if by_name else min(GLANCE, len(values))
        return "identifier" if len(np.unique(values)) >= max(enough, 3) else "predictor"
    if column.kind == "yesno":
        return "predictor"
    levels = len(column.levels)
    if not levels:
        return "empty"
    if levels < 3:
        return "predictor"
    rows = column.rows_by_level()
    present = int(rows.sum())
    if by_name and levels >= min(ENOUGH_ROWS, present // 2):
        return "identifier"
    words = np.mean([len(level.split()) for level in column.levels[:GLANCE]])
    if words >= _SENTENCE_WORDS and levels >= 5 and 2 * np.count_nonzero(rows <= 2) > levels:
        return "free_text"
    if (levels >= ENOUGH_ROWS and 2 * levels > present) or levels == present >= ENOUGH_ROWS // 2:
        return "free_text" if words > 2 else "identifier"
    return "predictor"


def holds_two_numbers(column: Column) -> bool:
    """Whether the levels are pairs such as the blood pressure 120/80, and too many to be categories."""
    if (
        isinstance(column, NumberColumn)
        or len(column.levels) < ENOUGH_ROWS
        or names_an_identifier(column.name)
    ):
        return False
    levels = column.levels[:GLANCE]
    return sum(_TWO_NUMBERS.fullmatch(level) is not None for level in levels) >= 0.9 * len(levels)


def columns_with(roles: Roles, *wanted: Role) -> list[str]:
    return [name for name, role in roles.items() if role in wanted]


def why_left_out(roles: Roles, leaked: Collection[str] = ()) -> dict[str, str]:
    return {
        name: _LEAKED if name in leaked else LEFT_OUT_AS[role]
        for name, role in roles.items()
        if role in LEFT_OUT_AS
    }


def note_on_roles(roles: Roles, leaked: Collection[str] = ()) -> str | None:
    reasons = why_left_out(roles, leaked)
    parts = [
        f"as {reason}: {quoted_list((name for name in reasons if reasons[name] == reason), 12)}"
        for reason in dict.fromkeys(reasons.values())
    ]
    back = "it" if len(reasons) == 1 else "any"
    return f"Left out {'; '.join(parts)} ({mention('keep')} brings {back} back)." if parts else None
