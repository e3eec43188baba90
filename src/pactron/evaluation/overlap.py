"""Whether a model, or a card that it was made from, has seen some rows or the units that they are of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from pactron.core.ancestry import remembered, was_fitted
from pactron.core.cards import columns_of
from pactron.core.columns import LazyColumns, NumberColumn, Table, fold
from pactron.core.record import Feature, ModelRecord, Sketch, Training
from pactron.core.sample import Sample
from pactron.core.scoring import predict_codes
from pactron.evaluation.confusion import count_predictions
from pactron.evaluation.fingerprint import (
    as_in_training,
    cell_hashes,
    columns_match_training,
    columns_read_in_fit,
    has_digest,
    loosely,
    match_training,
    scrambled,
)
from pactron.evaluation.labelled_sketches import labelled_sketch, shares_labelled_rows
from pactron.evaluation.sketches import (
    Hashed,
    is_unrepeatable,
    may_hide_overlap,
    repeats_alike,
    shares_beyond_chance,
    sketch_of,
)
from pactron.evaluation.units import are_other_units, shared_units
from pactron.wording import overlap as words
from pactron.wording.overlap import Overlap

_GRAVEST_FIRST: tuple[Overlap, ...] = ("all", "many", "ancestor", "units", "unknown", "none_found")
_TELLING_SHARE = 0.5  # Columns in which more rows than this repeat cannot tell one table from another.


@dataclass(frozen=True)
class Seen:
    """`reason` says why the rows cannot count as new, if they cannot.

    `may_hide` says that none was found, but that the rows repeat too often for that to mean much.
    """

    overlap: Overlap
    reason: str = ""
    may_hide: bool = False

    def bars(self, new_rows: bool) -> bool:
        """`new_rows` is the user's word, which settles only what is unknown."""
        return bool(self.reason) and not (new_rows and self.overlap == "unknown")


def sketch(sample: Sample, names: Sequence[str]) -> Sketch:
    """Of the cells in these columns."""
    return sketch_of(_hashed(sample.table.select(names), sample))


def sketches_agree(model: ModelRecord, stated: Training, recounted: Training, sample: Sample) -> bool:
    """Whether each sketch of rows that is `stated` is that of `sample`, by the rule of its own version."""

    def again(stored: Sketch, found: Sketch | None, names: Sequence[str], is_whole: bool) -> Sketch | None:
        if stored.bits:
            return found
        table = (loosely(sample.table) if stated.features else sample.table).select(names)
        return labelled_sketch(replace(sample, table=table), with_repeats=is_whole and bool(stated.features))

    whole, card = stated.sketch, stated.card_sketch
    return (whole is None or whole == again(whole, recounted.sketch, sample.table.names, True)) and (
        card is None or card == again(card, recounted.card_sketch, columns_of(model.cards), False)
    )


def overlap_with_training(model: ModelRecord, sample: Sample, *, read_for_it: bool = True) -> Seen:
    """Unless the rows were `read_for_it`, their columns may have other kinds and spellings than its own."""
    looks = sample.looks
    found = [_with_own_tables(model, sample, read_for_it)]
    found += [Seen("ancestor", words.LOOKED_AT)] * looks.card
    for table in looks.tables:
        found += map(_of_an_earlier_look, _in_earlier_table(model, table, sample, len(looks.tables)))
    if not found[0].reason and found[0].overlap == "unknown" and len(found) > 1:
        del found[0]  # A typed card has no rows of its own.
    return _gravest(found)


def _gravest(found: list[Seen]) -> Seen:
    return min(found, key=lambda seen: (_GRAVEST_FIRST.index(seen.overlap), not seen.may_hide))


def _with_own_tables(model: ModelRecord, sample: Sample, read_for_it: bool) -> Seen:
    if not was_fitted(model):
        return Seen("unknown")
    if (training := remembered(model)) is None:
        return Seen("unknown", words.NO_SKETCH)
    tests = 1 + len(training.ancestors)
    own = model if read_for_it else msgspec.structs.replace(model, columns=())
    found = list(_in_table(own, training, sample, tests, scored=read_for_it))
    for ancestor in training.ancestors:
        found += map(_of_ancestor, _in_earlier_table(model, ancestor, sample, tests))
    return _gravest(found)


def _in_earlier_table(model: ModelRecord, table: Training, sample: Sample, tests: int) -> Iterator[Seen]:
    names = tuple(feature.name for feature in table.features)
    stand_in = ModelRecord(model.target, (), (), names, training=table)
    return _in_table(stand_in, table, sample, tests, scored=False)


def _of_an_earlier_look(seen: Seen) -> Seen:
    if seen.overlap == "unknown":
        return replace(seen, reason=words.MAY_REPEAT_A_TEST)
    return Seen("ancestor", words.REPEATS_A_TEST) if seen.reason else seen


def _of_ancestor(seen: Seen) -> Seen:
    if seen.overlap in ("all", "many"):
        return Seen("ancestor", words.ANCESTORS_ROWS)
    return replace(seen, reason=seen.reason and f"{words.HAS_ANCESTOR} {seen.reason}")


def _in_table(
    model: ModelRecord, training: Training, sample: Sample, tests: int, scored: bool
) -> Iterator[Seen]:
    rows = replace(sample, table=_renamed(sample.table, model.features))
    if _is_training_table(model, rows, scored):
        yield Seen("all", words.SAME_TABLE)
        return
    yield _shared_rows(model, training, rows, tests)
    for name, found in shared_units(training.units, sample, tests):
        if found != "none_found":
            sure = found == "many"
            yield Seen("units" if sure else "unknown", words.same_units(name, sure=sure))


def _renamed(table: Table, names: Sequence[str]) -> Table:
    """With the spelling of `names` for those of its own that differ only in spaces and letter case."""
    absent = {fold(name): name for name in names if name not in table.columns}
    if not absent:
        return table
    wanted = set(names)
    sources = {own if own in wanted else absent.get(fold(own), own): own for own in table.names}
    return Table(LazyColumns(sources, lambda name: replace(table[sources[name]], name=name)), table.rows)


def _is_training_table(model: ModelRecord, sample: Sample, scored: bool) -> bool:
    match = match_training(model, sample.table, sample.labels, sample.counts)
    if match != "unknown":
        # A card that reads nothing leaves only the sizes of the classes to agree.
        return match == "same" or (match == "same_where_read" and bool(columns_read_in_fit(model)))
    if model.training is None:
        return columns_match_training(model, sample)
    if not scored:
        return False
    # Equal counts are all there is to go by.
    counted = count_predictions(predict_codes(model, sample.table), sample.labels, sample.counts)
    return model.training.confusion == counted


def _shared_rows(model: ModelRecord, training: Training, sample: Sample, tests: int) -> Seen:
    """Rows are compared in all columns, and in those that the cards read, as others may have changed."""
    present, read = set(sample.table.names), columns_read_in_fit(model)
    table = as_in_training(model, sample.table)
    compared = loosely(table) if training.loose_fingerprint else table
    whole = training.sketch if set(model.features) <= present else None
    card = training.card_sketch if set(read) <= present else None
    changed = [
        feature
        for feature in training.features
        if feature.name in present and _read_otherwise(feature, sample.table, table)
    ]
    complete = whole is not None and not changed
    tallied = sample.counts is not None or training.sampling.count_column is not None
    findings = set()
    for stored, names in ((whole, model.features), (card, read)):
        if stored is None:
            continue
        if not stored.bits:
            shared = not tallied and shares_labelled_rows(stored, compared.select(names), sample.labels)
            findings.add("many" if shared else "none_found")
            continue
        rows, deciding = _hashed(compared.select(names), sample), stored is whole or not complete
        found = shares_beyond_chance(stored, rows, tests)
        findings.add(found if deciding or found == "many" else "none_found")
        if deciding and not tallied and found != "many":
            findings.add(repeats_alike(stored, rows, tests))
    if "many" in findings:
        return Seen("many", words.MANY_ROWS)
    if tallied:
        return Seen("unknown", words.TALLY)
    if training.sketch is None and training.card_sketch is None:
        return Seen("unknown", words.NO_SKETCH)
    if "unknown" in findings:
        return Seen("unknown", words.SOME_ROWS)
    if name := _column_from_training(training, table, sample, tests):
        return Seen("unknown", words.same_column(name))
    card_decides = card is not None and not any(each.on_card for each in changed) and _tells(card, training)
    if complete or card_decides or (not read and training.card_sketch is None and training.features):
        by = whole if complete else card
        may_hide = by is not None and bool(by.bits) and may_hide_overlap(by, table.rows)
        return Seen("none_found", may_hide=may_hide and not are_other_units(training.units, sample))
    differing = [*(name for name in model.features if name not in present), *(each.name for each in changed)]
    return Seen("unknown", words.other_columns(differing) if differing else words.NO_SKETCH)


def _column_from_training(training: Training, table: Table, sample: Sample, tests: int) -> str | None:
    """A column with just the cells that it had in training gives the table away when others were edited."""
    if training.sketch is None or training.sketch.rows != table.rows:
        return None
    for feature in training.features:
        if feature.name in table.columns and has_digest(feature, column := table[feature.name], sample):
            values = column.values if isinstance(column, NumberColumn) else column.codes
            if is_unrepeatable(values, tests * len(training.features)):
                return feature.name
    return None


def _tells(card: Sketch, training: Training) -> bool:
    """Whether the cards' columns tell rows apart, or else all the columns would do no better."""
    if not card.bits:
        return False
    whole = training.sketch
    return card.single >= _TELLING_SHARE * card.rows or (
        whole is not None and whole.single <= 2 * card.single + 1
    )


def _read_otherwise(feature: Feature, given: Table, conformed: Table) -> bool:
    """Whether equal cells of this column could look different now."""
    column = given[feature.name]
    if feature.kind == "text" and isinstance(column, NumberColumn):
        spelling = column.spelling
        return bool(spelling.non_iso or spelling.unit or spelling.grouped or spelling.decimal_mark == ",")
    return conformed[feature.name].kind != feature.kind


def _hashed(table: Table, sample: Sample) -> Hashed:
    return Hashed.of(scrambled(cell_hashes(table)), sample.counts)
