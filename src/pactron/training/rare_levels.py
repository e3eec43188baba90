"""Taking rare levels out of what a search found beside its cards."""

from collections.abc import Collection

from msgspec.structs import replace

from pactron.core.cards import columns_of
from pactron.core.columns import TextColumn
from pactron.core.disclosure import common_levels, levels_on, placeholder, rare_levels
from pactron.core.record import ModelRecord, Variant
from pactron.core.sample import Sample
from pactron.core.specs import levels_on_card


def without_rare_levels(model: ModelRecord, training: Sample, given: Collection[str]) -> ModelRecord:
    """`given` names the columns whose order the user gave. It stays, as it does not come from the rows."""
    assert model.hypothesis is not None
    limits = model.hypothesis.constraints
    orders = dict(limits.order)
    for name in orders.keys() - set(given):
        if not levels_on(model.cards, name):
            orders[name] = _masked(orders[name], training, name)
    model = replace(model, hypothesis=replace(model.hypothesis, constraints=replace(limits, order=orders)))

    def names_rare_level(variant: Variant, name: str) -> bool:
        column = training.table[name]
        if not isinstance(column, TextColumn) or column.kind != "text":
            return False
        near = model.hypothesis and model.hypothesis.near
        stored = {
            *common_levels(column, training.counts),
            *levels_on_card(model, name),
            *limits.levels.get(name, ()),
            *orders.get(name, ()),
            *levels_on([near.card] if near else [], name),
        }
        key = column.spelling.key
        return not set(map(key, levels_on(variant.cards, name))) <= set(map(key, stored))

    paths = {
        path: tuple(
            variant
            for variant in getattr(model, path)
            if not any(names_rare_level(variant, name) for name in columns_of(variant.cards))
        )
        for path in ("size_path", "weight_path", "alternatives", "change_path")
    }
    return replace(model, **paths)


def _masked(order: tuple[str, ...], training: Sample, name: str) -> tuple[str, ...]:
    """A rare level keeps its place, so that the table gives the same candidates again. An absent one goes."""
    column, counts = training.table[name], training.counts
    assert isinstance(column, TextColumn)
    stored = {level: level for level in common_levels(column, counts)}
    stored |= {level: placeholder(place) for place, level in enumerate(rare_levels(column, counts))}
    return tuple(stored[level] for level in order if level in stored)
