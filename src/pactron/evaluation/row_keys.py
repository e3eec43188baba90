"""Telling the rows of a table apart in a way that is the same for every fit of it.

Two fits that held out different rows could not be compared, and trying options would be trying holdouts.
So the keys come from the table as it reads by default, whatever a fit ignores, keeps or reads otherwise.
"""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import msgspec
import numpy as np

from pactron.base.arrays import Codes, Words
from pactron.base.errors import DataError
from pactron.base.messages import quoted_list
from pactron.base.numbers import PLAIN_NUMBER, plain
from pactron.core.columns import Column, LazyColumns, NumberColumn, Table
from pactron.core.draw import DefaultRows, Draw, RowKeys
from pactron.core.labels import Labels, Target
from pactron.core.sample import Sample
from pactron.evaluation.fingerprint import row_hashes, scrambled, table_hash
from pactron.tables.names import find_name
from pactron.tables.roles import apparent_role

_ANY_TARGET = Target((0, 1))


def with_keys(sample: Sample) -> Sample:
    """`sample`, as it was read for a fit, with the keys that its holdout is drawn by."""
    own = _own_rows(sample)
    if sample.by_default is None:
        left_out = (each.name for each in sample.table if apparent_role(each, unnamed=False) != "predictor")
        source = replace(own, table=sample.table, left_out=tuple(left_out))
    else:
        source = sample.by_default()
    # Groups and counts have their own part in the draw.
    aside = {*source.left_out, *({sample.group_column, sample.count_column} - set(sample.table.names))}
    draw = Draw(tuple(sorted(name for name in source.table.names if name not in aside)), "")
    keys = _keys(source, draw)
    # Rows that are equal in all that the fit reads can stand in for each other, and need no order.
    if any(name in own.table.columns for name in source.left_out) and _has_ties(keys):
        keys = _keys(source, msgspec.structs.replace(draw, tie_columns=tuple(sorted(source.left_out))))
    as_written = _read_otherwise(source, own, keys.draw, sample.labels.target.column or "")
    return replace(sample, keys=replace(keys, draw=msgspec.structs.replace(keys.draw, as_written=as_written)))


def with_keys_of(draw: Draw | None, sample: Sample) -> Sample:
    """`sample`, in the kinds of a model's fit, with that fit's keys. Their digest is of the rows at hand."""
    if draw is None:
        return sample
    source = _own_rows(sample)
    if draw.as_written or not {*draw.columns, *draw.tie_columns} <= set(source.table.names):
        if sample.by_default is None:
            raise DataError(f"{what_it_takes(draw)} An array without names has none of that.")
        source = sample.by_default()
        source = replace(source, table=_with_weights(source.table, sample, source.in_sample.all()))
    table = source.table
    found = {name: find_name(name, table.names) for name in (*draw.columns, *draw.tie_columns)}
    if absent := [name for name, match in found.items() if match is None]:
        raise DataError(f"{what_it_takes(draw)} These rows lack {quoted_list(absent)}.")
    named = Table(LazyColumns(found, lambda name: table[str(found[name])]), table.rows)
    return replace(sample, keys=_keys(replace(source, table=named), draw))


def what_it_takes(draw: Draw) -> str:
    among = f", {quoted_list(draw.as_written)} included" if draw.as_written else ""
    return (
        f"The holdout was drawn from the whole table as it was written{among}. To repeat the draw, give the "
        "file, or a frame with all of its rows and columns, and no cell recoded."
    )


def cell_keys(table: Table) -> Words:
    """Of the cells alone, so that no coding of the labels plays a part.

    Stored draws rest on these numbers, and stored sketches on the other ones of `fingerprint.cell_hashes`.
    """
    return row_hashes(table, Labels(_ANY_TARGET, np.zeros(table.rows, np.int32)))


def _own_rows(sample: Sample) -> DefaultRows:
    table = _with_weights(sample.table, sample, True)
    return DefaultRows(table, sample.labels.codes, (), np.ones(table.rows, np.bool_))


def _with_weights(table: Table, sample: Sample, same_rows: bool | np.bool_) -> Table:
    """A column of weights is part of its table, also where it comes as a vector."""
    name, weights = sample.weight_column, sample.weights
    if name is None or weights is None or name in table.columns or not same_rows:
        return table

    def load(wanted: str) -> Column:
        return NumberColumn(name, weights) if wanted == name else table[wanted]

    return Table(LazyColumns(dict.fromkeys([*table.names, name]), load), table.rows)


def _keys(source: DefaultRows, draw: Draw) -> RowKeys:
    table, labelled, own = _comparable(source.table, draw.columns), source.codes >= 0, source.in_sample
    hashes = row_hashes(table, Labels(_ANY_TARGET, _by_frequency(source.codes, table)))
    ties = cell_keys(_comparable(source.table, draw.tie_columns))
    digest = table_hash((scrambled(hashes.copy()) ^ ties)[labelled | own], None)
    return RowKeys(
        msgspec.structs.replace(draw, digest=f"{digest:016x}"),
        hashes[own],
        ties[own],
        ~labelled[own],
        (hashes[labelled & ~own], ties[labelled & ~own]),
    )


def _comparable(table: Table, names: Sequence[str]) -> Table:
    """These columns, with the numbers among their levels in one spelling, as formats write them apart."""

    def load(name: str) -> Column:
        column = table[name]
        if isinstance(column, NumberColumn):
            return column
        return replace(column, levels=tuple(map(_one_spelling, column.levels)))

    return Table(LazyColumns(names, load), table.rows)


def _one_spelling(level: str) -> str:
    is_fraction = "." in level and "e" not in level.lower() and PLAIN_NUMBER.fullmatch(level)
    return plain(Decimal(level)) if is_fraction else level


def _by_frequency(codes: Codes, table: Table) -> Codes:
    """The labels numbered from the commonest, and equally common ones by their rows, never by their names."""
    labelled = codes >= 0
    sizes = np.bincount(codes[labelled])
    contents = np.zeros(len(sizes), np.uint64)
    if len(np.unique(sizes)) < len(sizes):
        np.add.at(contents, codes[labelled], scrambled(cell_keys(table))[labelled])
    places = np.argsort(np.lexsort((contents, -sizes)))
    return np.append(places, len(sizes)).astype(np.int32)[codes]


def _has_ties(keys: RowKeys) -> bool:
    hashes = np.sort(np.concatenate([keys.hashes, keys.absent[0]]))
    return bool((hashes[1:] == hashes[:-1]).any())


def _read_otherwise(source: DefaultRows, own: DefaultRows, draw: Draw, target: str) -> tuple[str, ...]:
    """The columns that the fit does not have as the source has them."""

    def is_same(name: str) -> bool:
        return name in own.table.columns and np.array_equal(
            cell_keys(_comparable(source.table, [name]))[source.in_sample],
            cell_keys(_comparable(own.table, [name])),
        )

    codes = source.codes[source.in_sample].astype(np.int64)
    pairs = np.unique(codes * (int(own.codes.max()) + 1) + own.codes)
    same_classes = len(pairs) == len(np.unique(codes)) == len(np.unique(own.codes))
    same_labels = same_classes and np.array_equal(source.codes >= 0, source.in_sample)
    others = (name for name in (*draw.columns, *draw.tie_columns) if not is_same(name))
    return (*([] if same_labels else [target]), *others)
