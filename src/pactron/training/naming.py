"""What a model calls its columns and their numbers when it is shown. No claim depends on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

from msgspec.structs import replace

from pactron.base.errors import UsageError
from pactron.base.messages import mention, quoted
from pactron.core.record import ColumnSpec, Feature, ModelRecord
from pactron.core.sample import Sample
from pactron.tables.names import find_name, tidy
from pactron.training.checked_options import CheckedOptions
from pactron.training.constraints import Columns
from pactron.training.near import starting_model

Described = TypeVar("Described", ColumnSpec, Feature)


@dataclass(frozen=True)
class Naming:
    titles: Mapping[str, str]
    units: Mapping[str, str]

    @classmethod
    def of(cls, options: CheckedOptions, sample: Sample) -> Self:
        """The options come first, then a starting card's own words, then the labels in the file."""
        columns = Columns(sample.table, sample.names)
        titles = _texts("display_names", options.display_names, columns)
        units = _texts("units", options.units, columns)
        for name in units:
            if sample.table[name].kind != "number":
                raise UsageError(
                    f"{mention('units')} needs a column of numbers, which {quoted(name)} is not."
                )
        for spec in () if options.near is None else starting_model(options.near).columns:
            name = find_name(spec.name, sample.table.names) or spec.name
            if spec.title:
                titles.setdefault(name, spec.title)
            if spec.unit:
                units.setdefault(name, spec.unit)
        return cls(titles, units)

    def applied(self, model: ModelRecord) -> ModelRecord:
        """The features get them too, as paths and alternatives may read columns that the card does not."""
        assert model.training is not None
        training = replace(model.training, features=tuple(map(self._named, model.training.features)))
        return replace(model, columns=tuple(map(self._named, model.columns)), training=training)

    def _named(self, column: Described) -> Described:
        name = column.name
        return replace(column, title=self.titles.get(name, column.title), unit=self.units.get(name))


def _texts(option: str, given: object, columns: Columns) -> dict[str, str]:
    texts = dict(columns.keyed(option, given))
    for name, text in texts.items():
        if not (isinstance(text, str) and tidy(text)):
            raise UsageError(f"{mention(option)} needs some text for {quoted(name)}, not {text!r}.")
    return {name: tidy(text) for name, text in texts.items()}
