"""Files opened for a model: which of their columns are its columns."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from pactron.core.columns import fold
from pactron.core.decimals import PLAIN_NUMBER
from pactron.core.errors import DataError, ModelFileError, PactronWarning
from pactron.core.record import ColumnSpec, ModelRecord
from pactron.core.wording import counted, quoted_list
from pactron.tables import limits
from pactron.tables.formats.files import Files
from pactron.tables.formats.headers import Expected
from pactron.tables.formats.sheets import unnamed
from pactron.tables.formats.sources import Source
from pactron.tables.memory.matching import specs_to_match, takes_yes_and_no
from pactron.tables.names import match_names
from pactron.tables.options import HEADERLESS_WIDTH, ReadOptions
from pactron.tables.parsing.inference import Type, Wanted
from pactron.tables.words import DURATIONS, HOURS, MissingWords


@dataclass(frozen=True, eq=False)
class Binding:
    """`names` maps the model's name for each needed column to the files' name for it."""

    model: ModelRecord
    files: Files
    names: dict[str, str]

    @classmethod
    def open(
        cls, sources: list[Source], model: ModelRecord, reading: ReadOptions, needed: Sequence[str]
    ) -> "Binding":
        new_missing = reading.missing
        reading = reading.after(model.fitted_on.reading if model.fitted_on else {}, sources[0].digest)
        width = _headerless_width(model)
        by_position = width is not None or model.features[:1] == ("x0",)
        files = Files(sources, reading, Expected(needed, by_position, _value_labels(model)))
        files.new_missing = new_missing
        if files.first.has_header:
            return cls(model, files, match_names(needed, files.names, files.name))
        names = _by_position(model, files, needed, width)
        # Without the label, the later columns have other names than in training; their words follow them.
        moved = {fold(ours): theirs for ours, theirs in names.items()}
        stored = [_moved(word, moved) for word in reading.missing if word not in new_missing]
        files.gaps = MissingWords.of([*stored, *new_missing], reading.not_missing)
        return cls(model, files, names)

    @property
    def specs(self) -> tuple[ColumnSpec, ...]:
        """The model's columns, as `conform` needs them."""
        return specs_to_match(self.model)

    @property
    def lacks_label(self) -> bool:
        """Whether the files have no header and too few columns for the label to be among them."""
        width = _headerless_width(self.model)
        return not self.files.first.has_header and (width is None or len(self.files.names) < width)

    @property
    def wanted(self) -> dict[str, Wanted]:
        return {
            self.names[spec.name]: Wanted(spec.kind, spec.spelling, takes_yes_and_no(spec))
            for spec in self.model.columns
        }

    def warn_of_other_units(self, types: dict[str, Type]) -> None:
        for spec in self.model.columns:
            then, now = spec.spelling.unit, types[self.names[spec.name]].spelling.unit
            if then in DURATIONS or now in DURATIONS:
                if HOURS in (then, now) and None in (then, now):
                    warnings.warn(
                        f"Column {spec.name!r} holds {'plain numbers' if then else 'durations'} here, "
                        "unlike in training. Both are taken for hours; check that the units agree.",
                        PactronWarning,
                        stacklevel=2,
                    )
            elif then != now and ("%" in (then, now) or (then and now)):
                warnings.warn(
                    f"Column {spec.name!r} is written with {now or 'no sign'} here, "
                    f"but was with {then or 'no sign'} "
                    "in training. Signs are dropped, not converted (12% is 12); check that the units agree.",
                    PactronWarning,
                    stacklevel=2,
                )


def _moved(word: str, names: dict[str, str]) -> str:
    column, equals, rest = word.partition("=")
    return names.get(fold(column), column) + equals + rest if equals else word


def _value_labels(model: ModelRecord) -> dict[str, bool]:
    """For the model's columns and its target, whether training saw labels and not codes."""
    levels = {spec.name: spec.levels for spec in specs_to_match(model) if spec.kind != "yesno"}
    levels[model.target.column or ""] = tuple(map(str, model.target.classes[1:]))
    if model.target.members:
        levels[model.target.column or ""] = tuple(text for texts in model.target.members for text in texts)
    return {fold(name): not all(map(PLAIN_NUMBER.fullmatch, seen)) for name, seen in levels.items()}


def _headerless_width(model: ModelRecord) -> int | None:
    """The number of columns in the training file, if it had no header."""
    width = model.fitted_on.reading.get(HEADERLESS_WIDTH) if model.fitted_on else None
    if width is None:
        return None
    names = map(unnamed, range(min(width, limits.COLUMNS))) if isinstance(width, int) else ()
    if not {*model.features, model.target.column} <= set(names):
        raise ModelFileError("The model's reading options are damaged: its columns do not match their count.")
    return min(int(width), limits.COLUMNS)


def _by_position(
    model: ModelRecord, files: Files, needed: Sequence[str], width: int | None
) -> dict[str, str]:
    found = len(files.names)
    if width is not None:
        trained = [unnamed(index) for index in range(width)]
        if found == width - 1:
            trained.remove(str(model.target.column))
    elif model.features[:1] == ("x0",):
        trained = list(model.features)
    elif not needed:
        return {}
    else:
        raise DataError(
            f"{files.name} has no header that names the model's columns, {quoted_list(needed)}. "
            "Add one, give column_names, or say where it is with skip_rows and header_rows."
        )
    if found != len(trained):
        raise DataError(
            f"{files.name} has no header and {counted(found, 'column')}, so its columns cannot be matched: "
            f"the model was fitted on {len(trained):,}{', the label among them' * (width is not None)}."
        )
    name_of = dict(zip(trained, files.names, strict=True))
    return {name: name_of[name] for name in needed}
