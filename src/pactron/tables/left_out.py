"""The columns that a fit keeps off its card, and the one line that says so."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import msgspec

from pactron.base.errors import DataError
from pactron.base.events import note_guesses
from pactron.base.messages import quoted_list
from pactron.core.columns import LazyColumns, Table
from pactron.core.record import Caution
from pactron.core.sample import Sample
from pactron.tables.datasets import Dataset
from pactron.tables.roles import Role, Roles, columns_with, note_on_roles
from pactron.tables.screening.cautions import MOST_LEAKS, rows_to_screen
from pactron.tables.screening.in_advance import off_card_roles
from pactron.tables.screening.leaks import leaks


@dataclass(frozen=True)
class Screening:
    """`columns` are in the sample's table, where the gate sees them, but no card may read them.

    `roles` has every column of the source, and is empty for arrays. `cautions` are of the leaks that remain.
    """

    columns: tuple[str, ...] = ()
    roles: Roles = field(default_factory=dict)
    cautions: tuple[Caution, ...] = ()
    leaked: tuple[str, ...] = ()  # Those of `columns` that give the label away.
    only_dates: tuple[str, ...] = ()  # A table with nothing else can only be asking about its dates.
    given: Collection[str] = ()  # The columns whose role the user stated.

    @property
    def notes(self) -> list[str]:
        note = note_on_roles(
            {name: role for name, role in self.roles.items() if name not in self.given}, self.leaked
        )
        dates = (
            f"There is no other predictor, so the card may read the dates of {quoted_list(self.only_dates)}."
        )
        return list(filter(None, (note, dates if self.only_dates else None)))


def screen(training: Sample, forbidden: Collection[str] = (), *, prespecified: bool = False) -> Screening:
    """It is given the training rows alone. No label takes a column from a class that is `prespecified`.

    Every column of an array is a predictor, whatever it looks like.
    """
    roles: dict[str, Role] = {}
    kept: Collection[str] = training.table.names
    if isinstance(training, Dataset):
        kept, target = training.kept, training.labels.target.column or ""
        nameless = None if training.has_header else training.names[0]
        roles |= training.roles
        roles |= off_card_roles(
            training.table,
            target,
            kept,
            is_tally=training.counts is not None,
            groups=training.groups,
            nameless=nameless,
        )
    dates = (
        ()
        if "predictor" in roles.values()
        else tuple(name for name in columns_with(roles, "date") if name in training.table.columns)
    )
    roles |= dict.fromkeys(dates, "predictor")
    offered = [
        name
        for name in training.table.names
        if roles.get(name, "predictor") == "predictor" and name not in forbidden
    ]
    removable = () if prespecified else set(offered).difference(kept)
    found = list(leaks(rows_to_screen(training, offered), removable))
    roles |= {name: "follow_up" for leak in found if leak.is_left_out for name in leak.columns}
    return Screening(
        tuple(name for name in training.table.names if roles.get(name, "predictor") != "predictor"),
        roles,
        tuple(leak.caution for leak in found if not leak.is_left_out)[:MOST_LEAKS],
        tuple(name for leak in found if leak.is_left_out and not leak.is_time for name in leak.columns),
        dates,
        training.side_columns,
    )


def check_some_remain(screening: Screening, table: Table) -> None:
    if screening.columns and len(screening.columns) == len(table.names):
        raise DataError(f"No column is left to make a card from. {screening.notes[0]}")


def without(sample: Sample, columns: Collection[str]) -> Sample:
    """For a learner that reads every column: `sample` with these set aside."""
    if not columns:
        return sample
    table, aside, repaired = sample.table, sample.aside or Table({}, sample.table.rows), sample.repaired
    if repaired is not None:  # Copies were found in all of the columns.
        repairs = tuple(
            step if step.column or step.compared else msgspec.structs.replace(step, compared=table.names)
            for step in repaired.repairs
        )
        repaired = replace(repaired, repairs=repairs)
    names = dict.fromkeys([*aside.names, *columns])
    return replace(
        sample,
        table=table.select(name for name in table.names if name not in names),
        aside=Table(LazyColumns(names, lambda name: (table if name in columns else aside)[name]), table.rows),
        repaired=repaired,
    )


def known_in_advance(sample: Sample) -> Sample:
    """For a job that holds no rows out."""
    screening = screen(sample)
    check_some_remain(screening, sample.table)
    note_guesses(*screening.notes)
    return without(sample, screening.columns)
