"""The options of `describe`. All but one are those of a fit, so a table is read as a fit reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pactron.options.columns import HorizonOptions
from pactron.options.declaration import Section, option, options_of
from pactron.options.examples import ExampleOption
from pactron.options.fit import FitOptions, LabelOptions

_ROWS = Section("What a row stands for")
_COLUMNS = Section("How columns are shown")


def _of_fit(name: str, section: Section, text: str | None = None) -> Any:
    own = next(each for each in options_of(FitOptions) if each.name == name)
    form = own.syntax or own.metavar
    return option(own.default, form, text or own.help, section, flag=own.flag, usual=own.usual)


@dataclass(kw_only=True, eq=False, repr=False)
class DescribeOptions(HorizonOptions, LabelOptions, ExampleOption):
    sample_weight: str | None = _of_fit("sample_weight", _ROWS)
    groups: str | None = _of_fit("groups", _ROWS)
    counts: str | None = _of_fit("counts", _ROWS)

    means: bool = option(False, None, "Give means and standard deviations in place of medians.", _COLUMNS)
    bins: Mapping[str, Any] | None = _of_fit("bins", _COLUMNS, "Your own bins, as in age=40,65. Repeatable.")
    order: Mapping[str, Any] | None = _of_fit("order", _COLUMNS, "Levels from lowest to highest. Repeatable.")
    special: Any = _of_fit("special", _COLUMNS)
    display_names: Mapping[str, str] | None = _of_fit("display_names", _COLUMNS)
    units: Mapping[str, str] | None = _of_fit("units", _COLUMNS)
