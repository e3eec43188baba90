"""An outcome that takes time: which label is the event, each row's follow-up, and its class at a horizon."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from pactron.base.arrays import Bools, Codes, Floats
from pactron.base.checks import as_float, check_positive
from pactron.base.errors import DataError, UsageError
from pactron.base.events import ignore, listening, note_guesses
from pactron.base.messages import counted, mention, quoted, quoted_list
from pactron.base.numbers import DAY
from pactron.core.columns import Column, NumberColumn, TextColumn, fold
from pactron.core.labels import FollowUp, Horizon, Target
from pactron.core.record import ModelRecord
from pactron.core.sample import Sample
from pactron.options.columns import NO_COMPETING, NO_TIME, HorizonOptions
from pactron.options.declaration import several
from pactron.options.syntax import items, number_text
from pactron.tables.labels import make_classes, rows_labelled, values_of
from pactron.tables.names import NoSuchColumn, resolve_columns
from pactron.tables.words import MissingWords, name_words

if TYPE_CHECKING:  # It loads Polars, which a `Model` can do without.
    from pactron.tables.formats.files import Files

# In a column so named, a 1 or a yes may well mean that there was no event.
_OTHER_WAY = re.compile(
    r"cens|\b(?:cnsr|alive|living|surviv\w*|free|lost|ltfu|withdr\w+|drop ?\w*|no|not|non|without)\b"
)
_STRAYS = 0.05  # Of the blank labels, or the negative ones, that may break the pattern of a cut-off.


def names_columns(time: object) -> bool:
    return isinstance(time, str) or (
        isinstance(time, list | tuple) and all(isinstance(each, str) for each in time)
    )


def has_no_time(options: HorizonOptions | None) -> bool:
    """The user's word that every outcome is known, whatever the table suggests."""
    return options is not None and names_columns(options.time) and [*several(options.time)] == [NO_TIME]


def time_columns(horizon: Horizon | None, names: Sequence[str]) -> list[str]:
    """Those of a model, among the `names` of another table."""
    try:
        return resolve_columns(horizon.time if horizon else (), names)
    except NoSuchColumn as error:
        raise DataError(
            f"{error.message.source} A risk by a horizon needs the follow-up times; give them with the "
            f"option {mention('time')}."
        ) from None


def given_horizon(options: HorizonOptions, fitted: Horizon | None = None) -> Horizon | None:
    """What the options state, and for the rest the `fitted` one. Its names are as the user spelled them."""
    if has_no_time(options) and options.horizon is None and fitted is None:
        return None
    time = tuple(several(options.time)) if names_columns(options.time) else ()
    if options.horizon is None and fitted is None:
        if options.time is not None or options.competing is not None:
            given = "competing" if options.time is None else "time"
            raise UsageError(
                f"{mention(given)} needs {mention('horizon')}: the time by which the event counts, in the "
                "unit of the follow-up times."
            )
        return None
    if options.horizon is not None:
        check_positive("horizon", options.horizon)
    own = fitted or Horizon(0)
    length = as_float(own.length if options.horizon is None else options.horizon)
    if options.time is None and not own.time:
        raise UsageError(f"A horizon needs {mention('time')}, to name the column of follow-up times.")
    competing = own.competing
    if options.competing is not None:
        competing = tuple(part for text in map(str, several(options.competing)) for part in items(text))
    return Horizon(int(length) if length.is_integer() else length, time or own.time, competing)


def with_horizon(model: ModelRecord, options: HorizonOptions) -> ModelRecord:
    """`model` as it is to read labelled rows, with any other horizon, times or competing labels."""
    fitted = model.target.horizon
    if (horizon := given_horizon(options, fitted)) == fitted:
        return model
    if len(model.target.classes) > 2:
        raise UsageError(
            f"{mention('horizon')} needs two classes, but the model has {len(model.target.classes)}."
        )
    assert horizon is not None
    if horizon.competing == (NO_COMPETING,) and not (fitted and fitted.competing == horizon.competing):
        horizon = msgspec.structs.replace(horizon, competing=())
    return reading_to(model, horizon)


def reading_to(model: ModelRecord, horizon: Horizon | None) -> ModelRecord:
    return msgspec.structs.replace(model, target=msgspec.structs.replace(model.target, horizon=horizon))


def event_classes(
    status: TextColumn, positive: Sequence[str], horizon: Horizon, files: "Files"
) -> tuple[Target, Codes, list[str]]:
    """As `make_classes`, but neither the event nor the meaning of a third label is ever guessed."""
    if len(values := values_of(status, files.gaps)) < 2:
        held = f"only {quoted(values[0])}" if values else "no labels at all"
        raise DataError(
            f"The target {quoted(status.name)} has {held}. It needs a label for the event, and another for a "
            "follow-up that ended without it; a blank is neither."
        )
    horizon = _as_spelled_in(status, horizon, files.gaps)
    competing = rows_labelled(status, horizon.competing or ())
    positive = positive or _plain_event(_among(status, ~competing), files)
    target, codes, notes = make_classes(status, positive, files.gaps, files.reading, files.place)
    if (competing & (codes == 1)).any():
        raise UsageError(f"{mention('positive')} and {mention('competing')} name the same label.")
    _check_other_labels(status, codes, horizon, files.gaps)
    return msgspec.structs.replace(target, horizon=horizon), codes, notes


def assign_events(
    status: TextColumn, target: Target, gaps: MissingWords, assign: Callable[[TextColumn], Codes]
) -> Codes:
    """Each row's class at the end of its follow-up. `assign` gives a model's class for the other labels."""
    if (horizon := target.horizon) is None:
        return assign(status)
    if fold(status.name) != fold(target.column or "") and _OTHER_WAY.search(name_words(status.name)):
        raise DataError(
            f"In {quoted(status.name)}, {quoted(target.classes[1])} may mean that there was no event. Add a "
            f"column in which it is the event, and name that with {mention('target')}."
        )
    competing = rows_labelled(status, horizon.competing or ())
    codes = np.where(competing, 0, assign(_among(status, ~competing)))
    _check_other_labels(status, codes, horizon, gaps)
    return codes


def _as_spelled_in(status: TextColumn, horizon: Horizon, gaps: MissingWords) -> Horizon:
    """With the competing labels that the user typed as the column has them."""
    competing = horizon.competing
    if competing == (NO_COMPETING,) and NO_COMPETING not in map(fold, values_of(status, gaps)):
        competing = ()
    return msgspec.structs.replace(horizon, competing=competing and values_of(status, gaps, competing))


def _check_other_labels(status: TextColumn, codes: Codes, horizon: Horizon, gaps: MissingWords) -> None:
    if horizon.competing is None and len(others := values_of(_among(status, codes == 0), gaps)) > 1:
        raise DataError(
            f"Beside the event, {quoted(status.name)} holds {quoted_list(others, 10)}. Name those that rule "
            f"the event out, such as another cause of death, with {mention('competing')}. If all of them "
            f"only end the follow-up, give {mention('competing', repr(NO_COMPETING))}."
        )


def _among(status: TextColumn, rows: Bools) -> TextColumn:
    """The column with only the labels that these rows have."""
    kept = status.take(rows).rows_by_level() > 0
    codes = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)[status.codes]
    return replace(status, codes=codes, levels=tuple(compress(status.levels, kept)))


def _plain_event(status: TextColumn, files: "Files") -> tuple[str, ...]:
    with listening(ignore):
        target, _, _ = make_classes(status, (), files.gaps, files.reading, files.place)
    if len(target.classes) > 2 or target.positive_guessed or _OTHER_WAY.search(name_words(status.name)):
        raise UsageError(
            f"In {quoted(status.name)}, which of {quoted_list(target.classes, 10)} is the event, and not the "
            f"end of follow-up without it? Name it with the option {mention('positive')}."
        )
    return target.members[1]


def follow_up_times(columns: Sequence[Column]) -> NumberColumn:
    """One column of times as it is, or the days from a start to an end."""
    kinds = {column.kind for column in columns}
    names = " to ".join(column.name for column in columns)
    numbers = [column for column in columns if isinstance(column, NumberColumn)]
    if len(numbers) < len(columns):
        text = next(column for column in columns if isinstance(column, TextColumn))
        raise DataError(
            f"Column {quoted(text.name)} holds text, but {mention('time')} needs numbers without a unit, or "
            f"dates. If a word in it means missing, name that with {mention('missing')}."
        )
    if len(numbers) == 1 and kinds == {"number"}:
        return numbers[0]
    if len(numbers) == 1 or "number" in kinds:
        raise DataError(
            f"{mention('time')} takes a column of follow-up times, or a start and an end date as in "
            f"START,END, but {quoted_list(column.name for column in columns)} "
            f"{'holds dates' if len(numbers) == 1 else 'are not both dates'}."
        )
    start, end = (column.values * (DAY if column.kind == "date" else 1) for column in numbers)
    return NumberColumn(names, (end - start) / DAY)


def cut_at(
    horizon: float, column: NumberColumn, codes: Codes, competing: Bools, place: Callable[[int], str]
) -> tuple[Codes, FollowUp]:
    """Each row's class at the horizon, from its class at the end of its follow-up. −1 stays no label."""
    times, name = column.values, quoted(column.name)
    if blank := np.count_nonzero(censored := _left_blank_as_censored(horizon, times, codes)):
        note_guesses(f"Read {counted(int(blank), 'row')} without a label as censored.")
        codes = np.where(censored, 0, codes)
    labelled = codes >= 0
    if (bad := labelled & ~(times >= 0)).any():
        row = int(bad.argmax())
        found = "is missing" if np.isnan(times[row]) else f"is {number_text(times[row])}"
        raise DataError(f"The follow-up time {name} {found} in {place(row)}; it must be at least 0.")
    if labelled.any():
        _check_longest(horizon, times[labelled], name)
    within = times <= horizon
    if (codes == 1).any() and not (within & (codes == 1)).any():
        note_guesses(f"The first event in {name} is at time {number_text(times[codes == 1].min())}.")
    competing = competing & within
    censored = (codes == 0) & (times < horizon) & ~competing
    codes = np.where(labelled & ~within, 0, codes).astype(np.int32)
    return codes, FollowUp(horizon, np.minimum(times, horizon) + 0.0, censored, competing)


def check_followed(sample: Sample, name: str) -> None:
    """A part of a table must reach the horizon too."""
    if (follow_up := sample.labels.follow_up) is not None:
        _check_longest(follow_up.horizon, follow_up.times, f"the {name}")


def _check_longest(horizon: float, times: Floats, where: str) -> None:
    if (longest := float(times.max())) < horizon:
        raise DataError(
            f"The longest follow-up in {where} is {number_text(longest)}, so nothing is known of the risk by "
            f"{number_text(horizon)}. Give a {mention('horizon')} of at most {number_text(longest)}."
        )


def _left_blank_as_censored(horizon: float, times: Floats, codes: Codes) -> Bools:
    """Where a label was worked out for some cut-off, it is blank in the rows that left before that."""
    blank, negative = (times[(codes == code) & (times >= 0)] for code in (-1, 0))
    if not (len(blank) and len(negative)):
        return np.zeros(len(codes), np.bool_)
    cut_off = float(np.quantile(negative, _STRAYS / 5, method="lower"))
    is_so = np.mean(blank < cut_off) >= 1 - _STRAYS
    if is_so and horizon > cut_off and not (times[codes == 1] > cut_off).any():
        raise DataError(
            f"The labels seem to be worked out for a time of at most {number_text(cut_off)}, as they are "
            f"blank in the rows that left earlier. They say nothing of events by {number_text(horizon)}. "
            f"Give an earlier {mention('horizon')}, or the status at the end of each row's follow-up."
        )
    return np.asarray((codes < 0) & (times < cut_off) & is_so)
