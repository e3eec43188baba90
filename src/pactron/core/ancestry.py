"""The tables that a model owes something to: its own, and those of the cards that it was made from."""

from hashlib import blake2b

from msgspec.structs import replace

from pactron.core.record import ModelRecord, Sampling, Sketch, Training

UNKNOWN_TABLE = Training(0, (), 0)
_ONE_WAY = "h"


def was_fitted(model: ModelRecord) -> bool:
    """False for a card that was typed, and has been given no rows."""
    return any((model.fitted_on, model.origin, model.hypothesis, model.was_trained))


def remembered(model: ModelRecord) -> Training | None:
    """`fitted_on`. Before version 3, a fit near another card kept nothing of that card's table."""
    training = model.fitted_on
    near = model.hypothesis and model.hypothesis.near
    if training is None or near is None or training.fingerprint.startswith(_ONE_WAY):
        return training
    return replace(training, ancestors=(UNKNOWN_TABLE,))


def lineage(model: ModelRecord, *, same_table: bool = False) -> tuple[Training, ...]:
    """What a card that is made from `model` must keep of its tables. It may be made on the `same_table`."""
    if not was_fitted(model):
        return ()
    training = remembered(model) or UNKNOWN_TABLE
    own = as_ancestor(training)
    return training.ancestors if same_table and own.sketch is None else (own, *training.ancestors)


def unit_columns(model: ModelRecord) -> list[str]:
    """Those whose values the model or an ancestor has sketched."""
    tables = () if model.fitted_on is None else (model.fitted_on, *model.fitted_on.ancestors)
    return [units.column for table in tables for units in table.units]


def as_ancestor(training: Training) -> Training:
    """Just what recognises the table. Sketches and digests that could give a label away are left behind."""
    if not training.features:
        return UNKNOWN_TABLE

    def unlabelled(sketch: Sketch | None) -> Sketch | None:
        return sketch if sketch and sketch.bits else None

    return replace(
        UNKNOWN_TABLE,
        rows=training.rows,
        fingerprint=one_way(training.fingerprint),
        sampling=Sampling(count_column=training.sampling.count_column),
        reading={key: words for key, words in training.reading.items() if key in ("missing", "not_missing")},
        sketch=unlabelled(training.sketch),
        features=tuple(replace(each, digest="", title=None, unit=None) for each in training.features),
        loose_fingerprint=one_way(training.loose_fingerprint),
        card_sketch=unlabelled(training.card_sketch),
        units=training.units,
    )


def with_ancestors(training: Training, ancestors: tuple[Training, ...]) -> Training:
    """An ancestor is left out if `training` recognises all that it does."""
    kept: list[Training] = []
    for each in (*training.ancestors, *ancestors):
        same_table = each.fingerprint.split("-")[1:2] == training.fingerprint.split("-")[1:2] != []
        covered = same_table and all(units in training.units for units in each.units)
        if not covered and each not in kept:
            kept.append(each)
    return replace(training, ancestors=tuple(kept))


def one_way(fingerprint: str) -> str:
    """Each part is a sum over the rows, which someone who knew their cells could solve for the labels."""
    if not fingerprint or fingerprint.startswith(_ONE_WAY):
        return fingerprint
    parts = (part.encode(errors="replace") for part in fingerprint.split("-"))
    return "-".join(_ONE_WAY + blake2b(part, digest_size=8).hexdigest() for part in parts)


def without_sketches(training: Training) -> Training:
    return replace(
        training,
        sketch=None,
        card_sketch=None,
        units=tuple(replace(units, sketch=None) for units in training.units),
        ancestors=tuple(map(without_sketches, training.ancestors)),
    )
