"""Recognising a labelled table by its values, whatever the order of its rows or the format of its file.

This guards against mistakes, not forgery: the hash is not cryptographic.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from hashlib import blake2b
from typing import Literal

import numpy as np

from pactron.base.arrays import Ints, Words
from pactron.base.errors import DataError
from pactron.base.numbers import from_float, plain
from pactron.core.ancestry import one_way
from pactron.core.cards import Card, columns_of
from pactron.core.columns import Column, LazyColumns, NumberColumn, Table, TextColumn, fold
from pactron.core.labels import Labels
from pactron.core.record import ColumnSpec, Feature, ModelRecord
from pactron.core.sample import Sample
from pactron.options.reading import ReadOptions, has_earlier_rules
from pactron.tables.memory.matching import conform
from pactron.tables.words import MissingWords, are_yes_no

# What some reader takes for a missing cell, even in a column of text.
_MAYBE_MISSING = MissingWords().in_values | {"#n/a n/a", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"}
_DROPPED = 2**26  # The lower half of a double's 52 bits, which leaves about eight digits.
_OF_CELLS = "x"

Match = Literal["same", "same_where_read", "different", "unknown"]

_BLOCK = 1 << 15  # Rows at a time, so that the passes over them stay in the cache.
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def as_in_training(model: ModelRecord, table: Table) -> Table:
    """`table` with each column that no card reads in the kind that the fit gave it, where it can be.

    The others have been given their kinds for scoring.
    """
    training = model.fitted_on
    if training is None:
        return table
    reading = ReadOptions().after(training.reading, digest="")
    gaps = MissingWords.of(
        reading.missing, reading.not_missing, earlier_rules=has_earlier_rules(training.reading)
    )
    scored = {spec.name for spec in model.columns}
    specs = {
        feature.name: ColumnSpec(feature.name, feature.kind, levels=feature.levels, spelling=feature.spelling)
        for feature in training.features
        if feature.name not in scored
    }

    def load(name: str) -> Column:
        column, spec = table[name], specs.get(name)
        if spec is None or (column.kind == spec.kind == "text" and column.spelling == spec.spelling):
            return column
        try:
            return conform(column, spec, gaps)
        except DataError:
            return column

    return Table(LazyColumns(table.columns, load), table.rows)


def answers_of(column: Column) -> tuple[str, ...]:
    """The levels of text such as Y and N, whose spelling the reader of files does not keep."""
    if not isinstance(column, TextColumn) or column.kind != "text" or len(column.levels) > 2:
        return ()
    return tuple(sorted(column.levels)) if are_yes_no([fold(level) for level in column.levels]) else ()


def loosely(table: Table) -> Table:
    """`table` without what readers disagree on: a number's last digits, and levels such as `None`."""

    def load(name: str) -> Column:
        column = table[name]
        if isinstance(column, NumberColumn):
            return rounded(column)
        gone = np.array([*(fold(level) in _MAYBE_MISSING for level in column.levels), True])
        return (
            replace(column, codes=np.where(gone[column.codes], -1, column.codes))
            if gone[:-1].any()
            else column
        )

    return Table(LazyColumns(table.columns, load), table.rows)


def rounded(column: Column) -> Column:
    """By default pandas misreads the last digits of long fractions. It reads whole numbers exactly."""
    if not isinstance(column, NumberColumn):
        return column
    values = column.values
    if column.exact is not None and np.array_equal(np.rint(values), values, equal_nan=True):
        return column
    bits = values.view(np.uint64) + np.uint64(_DROPPED // 2)
    bits &= ~np.uint64(_DROPPED - 1)
    nearest = bits.view(np.float64)
    # Smaller whole numbers have none of the dropped bits.
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) >= _DROPPED:
        np.copyto(nearest, values, where=np.rint(values) == values)
    return column.with_cells(nearest, None, column.unread)


def fingerprint(cards: Sequence[Card], table: Table, labels: Labels, counts: Ints | None = None) -> str:
    """Two hashes: of the labels with the columns that `cards` read, and of the labels with all columns.

    A row with a count of 3 gives the same two as three equal rows. With counts, a third hash is the first
    without them, so that the table is known even where they are left out.
    """
    return _fingerprint(columns_of(cards), table, labels, counts)


def _fingerprint(read: Sequence[str], table: Table, labels: Labels, counts: Ints | None) -> str:
    hashes = row_hashes(table.select(read), labels)
    first = table_hash(hashes, counts)
    uncounted = [] if counts is None else [table_hash(hashes, None)]
    _absorb(hashes, table, set(table.names) - set(read))
    return "-".join(f"{part:016x}" for part in (first, table_hash(hashes, counts), *uncounted))


def columns_read_in_fit(model: ModelRecord) -> list[str]:
    """They are not those of its cards, if those were changed since."""
    features = () if model.fitted_on is None else model.fitted_on.features
    return [feature.name for feature in features if feature.on_card] if features else columns_of(model.cards)


def match_training(model: ModelRecord, table: Table, labels: Labels, counts: Ints | None = None) -> Match:
    """Whether these are the rows that `model` was made from, whichever program read them.

    `same_where_read` means that they are in the labels and the columns that the cards read, while other
    columns differ or are absent, or only one side has counts. `different` rows may still overlap them.
    """
    training, read = model.fitted_on, columns_read_in_fit(model)
    if training is None or not training.fingerprint or not set(read) <= set(table.names):
        return "unknown"
    whole = set(table.names).issuperset(model.features)
    table = as_in_training(model, table.select(model.features if whole else read))
    compared = loosely(table) if training.loose_fingerprint else table
    found = one_way(_fingerprint(read, compared, labels, counts)).split("-")
    stated = one_way(training.loose_fingerprint or training.fingerprint).split("-")
    if whole and found[:2] == stated[:2]:
        return "same"
    # Two tallies of one population list the same rows, so the uncounted hashes are never compared together.
    same = found[0] in (stated[0], *stated[2:]) or stated[0] in found[2:]
    return "same_where_read" if same else "different"


def columns_match_training(model: ModelRecord, sample: Sample) -> bool:
    """Whether every training column that is at hand has the cells and labels that it had in training.

    This is for a table that lacks a column of the fingerprint, as it may once a card has been edited.
    """
    features = () if model.fitted_on is None else model.fitted_on.features
    table = as_in_training(model, sample.table)
    at_hand = [feature for feature in features if feature.name in table.names]
    return bool(at_hand) and all(has_digest(each, table[each.name], sample) for each in at_hand)


def describe_features(cards: Sequence[Card], sample: Sample) -> tuple[Feature, ...]:
    read = set(columns_of(cards))
    return tuple(
        Feature(
            column.name,
            column.kind,
            column_digest(column, sample),
            column.name in read,
            column.spelling,
            answers_of(column),
            column.title,
        )
        for column in sample.table
    )


def column_digest(column: Column, sample: Sample) -> str:
    """Of the cells. It tells a level from a missing cell, but not every last digit."""
    hashes = cell_hashes(Table.of([rounded(column)]))
    return f"{_OF_CELLS}{table_hash(hashes, sample.counts) >> 32:08x}"


def has_digest(feature: Feature, column: Column, sample: Sample) -> bool:
    """Before version 3, a digest was of the cells with their labels."""
    if feature.digest.startswith(_OF_CELLS):
        return feature.digest == column_digest(column, sample)
    hashes = row_hashes(Table.of([rounded(column)]), sample.labels)
    return feature.digest == f"{table_hash(hashes, sample.counts) >> 32:08x}"


def cell_hashes(table: Table) -> Words:
    """As `row_hashes`, without the labels."""
    hashes = np.full(table.rows, ~_ODD)
    _absorb(hashes, table, table.names)
    return hashes


def row_hashes(table: Table, labels: Labels) -> Words:
    """A number for each row, from its outcome and cells. The order of the columns plays no part."""
    hashes = (labels.codes.astype(np.uint64) + np.uint64(1)) * _ODD
    if (follow_up := labels.follow_up) is not None:
        _stir(np.bitwise_xor(hashes, follow_up.times.view(np.uint64), out=hashes))
        _stir(np.bitwise_xor(hashes, follow_up.competing, out=hashes))
    _absorb(hashes, table, table.names)
    return hashes


def _absorb(hashes: Words, table: Table, names: Iterable[str]) -> None:
    for name in sorted(names):
        column = table[name]
        by_code = None if isinstance(column, NumberColumn) else _level_words(column.levels)
        for start in range(0, table.rows, _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = hashes[rows]
            block ^= _words(column if table.rows <= _BLOCK else column.take(rows), by_code)
            _stir(block)


def _level_words(levels: Sequence[str]) -> Words:
    return np.array([*(_text_word(fold(level)) for level in levels), 0], dtype=np.uint64)


def _text_word(text: str) -> int:
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest())


def _words(column: Column, by_code: Words | None) -> Words:
    if not isinstance(column, NumberColumn):
        assert by_code is not None
        return by_code[column.codes]
    values = np.fmax(column.values, -np.inf)  # There are many NaNs, and no cell is infinite.
    values += 0.0  # −0.0 becomes 0.0.
    words = values.view(np.uint64)
    if column.exact is not None:
        for row, cell in enumerate(column.exact.tolist()):
            if cell is not None and Decimal(cell) != from_float(column.values[row]):
                words[row] = _text_word(plain(Decimal(cell)))
    return words


def _stir(block: Words) -> None:
    block ^= block >> _HALF
    block *= _ODD


def scrambled(hashes: Words) -> Words:
    """In place, so that every bit of the result depends on every cell."""
    for start in range(0, len(hashes), _BLOCK):
        block = hashes[start : start + _BLOCK]
        for _ in range(2):
            _stir(block)
        block ^= block >> _HALF
    return hashes


def table_hash(hashes: Words, counts: Ints | None) -> int:
    """One number for all of the rows that have these `row_hashes`, in any order."""
    total = 0
    for start in range(0, len(hashes), _BLOCK):
        block = scrambled(hashes[start : start + _BLOCK].copy())
        if counts is not None:
            block *= counts[start : start + _BLOCK].astype(np.uint64)
        total += int(block.sum(dtype=np.uint64))
    return total % 2**64
