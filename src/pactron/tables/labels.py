"""The label column: its values, the classes that they make, and which is positive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Array, Codes, Ints
from pactron.base.errors import DataError, UsageError
from pactron.base.events import warn
from pactron.base.messages import counted, mention, quoted, quoted_list, shell_command, suggestion
from pactron.base.numbers import PLAIN_NUMBER, plain
from pactron.core.columns import TextColumn, fold
from pactron.core.disclosure import LEAST_ROWS
from pactron.core.labels import Label, Labels, Target
from pactron.tables import limits
from pactron.tables.names import bare
from pactron.tables.words import YES_NO_CODES, MissingWords, are_yes_no


def class_array(target: Target) -> Array:
    """The classes as an array, of objects where NumPy would otherwise change one."""
    array = np.array(target.classes)
    unchanged = list(map(repr, array.tolist())) == list(map(repr, target.classes))
    return array if unchanged else np.array(target.classes, dtype=object)


def labels_in(target: Target, labels: Labels) -> Labels:
    """`labels` in the classes of `target`. Each is a class, or a value that training counted as one."""
    spellings = {fold(value): code for code, values in enumerate(target.members) for value in values}
    names = [fold(str(name)) for name in target.classes]

    def code_of(label: Label) -> int:
        whole = isinstance(label, float) and label.is_integer()
        if (spelled := fold(str(int(label) if whole else label))) in spellings:
            return spellings[spelled]
        if label in target.classes:
            return target.classes.index(label)
        # A typed card has truth values as text, in any letter case.
        if not isinstance(label, str) and fold(str(label)) in names:
            return names.index(fold(str(label)))
        if target.has_rare_members:
            warn(
                f"y holds {quoted(label)}, a label that training saw rarely or never; it counts as negative."
            )
            return 0
        raise DataError(f"y holds {quoted(label)}, but the classes are {quoted_list(target.classes)}.")

    return Labels(
        target, np.array([code_of(label) for label in labels.target.classes], np.int32)[labels.codes]
    )


def with_positive(labels: Labels, positive: Label) -> Labels:
    """Two classes in the order that makes `positive` the second."""
    classes = labels.target.classes
    if len(classes) != 2 or not np.isscalar(positive) or positive not in classes:
        raise UsageError(
            f"{mention('positive')} must be one of two classes, not {positive!r} of {quoted_list(classes)}."
        )
    return (
        labels if positive == classes[1] else labels_in(replace(labels.target, classes=classes[::-1]), labels)
    )


@dataclass(frozen=True, eq=False)
class Value:
    """One label value, and the codes of the levels that spell it, the most common first."""

    key: str
    spellings: tuple[str, ...]
    codes: list[int]
    rows: int


def _key(text: str) -> str:
    """The same for every spelling of one label: 1, 1.0 and 1,0 are one."""
    key = fold(text)
    number = key.replace("−", "-")
    if number.count(",") == 1 and len(number.partition(",")[2]) != 3:
        number = number.replace(",", ".")
    return plain(Decimal(number)) if PLAIN_NUMBER.fullmatch(number) else key


def _values(column: TextColumn, gaps: MissingWords) -> list[Value]:
    rows: Ints = column.rows_by_level()
    keys = {code: _key(level) for code, level in enumerate(column.levels) if _key(level) not in gaps.given}
    firm = {code: key for code, key in keys.items() if key not in gaps.in_values}
    if len(set(firm.values())) > 1 and all(PLAIN_NUMBER.fullmatch(key) for key in firm.values()):
        keys = firm
    elif are_yes_no(set(firm.values())) and len({YES_NO_CODES[key] for key in firm.values()}) > 1:
        keys = {code: str(YES_NO_CODES[key]) for code, key in firm.items()}
    codes_of: dict[str, list[int]] = {}
    for code in sorted(keys, key=lambda code: -rows[code]):
        codes_of.setdefault(keys[code], []).append(code)
    numeric = all(PLAIN_NUMBER.fullmatch(key) for key in codes_of)
    return [
        Value(
            key,
            tuple(column.levels[code] for code in codes_of[key]),
            codes_of[key],
            int(rows[codes_of[key]].sum()),
        )
        for key in (sorted(codes_of, key=Decimal) if numeric else sorted(codes_of))
    ]


def value_codes(column: TextColumn, gaps: MissingWords) -> Codes:
    """A number for each row's value, before any are merged into classes, or −1 where it has no label."""
    by_level = np.full(len(column.levels) + 1, -1, np.int32)
    for code, value in enumerate(_values(column, gaps.of_column(column.name))):
        by_level[value.codes] = code
    return by_level[column.codes]


def _find(text: str, keys: Sequence[str]) -> int | None:
    """Which of the values with these keys `text` means. Any spelling of yes means any other."""
    key = _key(text)
    if key in keys:
        return keys.index(key)
    answers = [YES_NO_CODES.get(other) for other in keys]
    return answers.index(YES_NO_CODES[key]) if set(answers) == {0, 1} and key in YES_NO_CODES else None


def _label(spelling: str) -> Label:
    """A label comes back as it was spelled; as a number where the number prints that way."""
    if len(spelling) < 19 and PLAIN_NUMBER.fullmatch(spelling):
        for number in (int(Decimal(spelling)), float(spelling)):
            if str(number) == spelling:
                return number
    return spelling


def _labels(spellings: list[str]) -> tuple[Label, ...]:
    labels = tuple(map(_label, spellings))
    return labels if len(set(map(type, labels))) == 1 else tuple(spellings)


def too_many_labels(name: str, count: str) -> DataError:
    return DataError(
        f"The target {name!r} has {count} different values, "
        f"too many for classes (the limit is {limits.CLASSES}). "
        f"Change the option {mention('target')}, or name the positive values with the option "
        f"{mention('positive')}."
    )


def make_classes(
    column: TextColumn, positive: Sequence[str], gaps: MissingWords, place: Callable[[int], str]
) -> tuple[Target, Codes, list[str]]:
    """The classes, each row's class or −1 where it has no label, and notes."""
    name, values = column.name, _values(column, gaps.of_column(column.name))
    if len(values) < 2:
        held = f"only one value, {quoted(values[0].spellings[0])}" if values else "no labels at all"
        raise DataError(f"The target {name!r} has {held}; a model needs rows of two classes.")
    from_data, notes = False, []
    if positive:
        chosen = _chosen(name, values, positive)
        groups = [[value for value in values if value not in chosen], chosen]
    elif len(values) > 2:
        if len(values) > limits.CLASSES or (len(values) > 10 and 2 * len(values) > len(column)):
            raise too_many_labels(name, f"{len(values):,}")
        groups = [[value] for value in values]
        sizes = ", ".join(f"{quoted(value.spellings[0], 30)} ({value.rows:,})" for value in values)
        notes.append(
            f"The target {name!r} has {len(values)} classes: {sizes}. For two, use {mention('positive')}."
        )
    else:
        ones = [value for value in values if value.key in ("1", "true", "yes")]
        from_data = len(ones) != 1
        best = min(reversed(values), key=lambda value: value.rows) if from_data else ones[0]
        groups = [[value for value in values if value is not best], [best]]
        if from_data:
            why = "the rarer" if values[0].rows != values[1].rows else "the later of two equally common ones"
            notes.append(f"The positive label is {quoted(best.spellings[0])}, {why} ({mention('positive')}).")
        elif YES_NO_CODES.get(groups[0][0].key) != 0 and groups[0][0].key != "-1":
            other = quoted(groups[0][0].spellings[0])
            notes.append(
                f"The positive label is {quoted(best.spellings[0])}, not {other} ({mention('positive')})."
            )
            _warn_of_majority(best, groups[0][0])
    _refuse_slips(column, groups, place)
    class_of = np.full(len(column.levels) + 1, -1, dtype=np.int32)
    for index, group in enumerate(groups):
        class_of[[code for value in group for code in value.codes]] = index
    listed = [_listed(groups[0], gaps.of_column(name)), *groups[1:]]
    members = tuple(tuple(text for value in group for text in value.spellings) for group in listed)
    target = Target(_labels(_class_names(groups)), name, members, from_data, len(listed[0]) < len(groups[0]))
    return target, class_of[column.codes], notes


def _listed(rest: list[Value], gaps: MissingWords) -> list[Value]:
    """Those that a model keeps. A word such as "none" stays, or it would be read as a missing label."""
    return [
        value for value in rest if len(rest) == 1 or value.rows >= LEAST_ROWS or value.key in gaps.in_values
    ]


def _warn_of_majority(positive: Value, other: Value) -> None:
    """Where labels are 1 and 2, the event is as often the 2, and it is usually the rarer."""
    if positive.rows > other.rows:
        warn(
            f"The positive label {quoted(positive.spellings[0])} is the majority, with {positive.rows:,} of "
            f"{positive.rows + other.rows:,} rows. If the event is the other label, "
            f"use {mention('positive', shell_command(other.spellings[:1]))}."
        )


def _refuse_slips(column: TextColumn, groups: list[list[Value]], place: Callable[[int], str]) -> None:
    """Two labels in different classes that differ only by a slip are one label, mistyped."""
    first: dict[str, tuple[int, Value]] = {}
    for index, group in enumerate(groups):
        for value in group:
            other_index, other = first.setdefault(bare(value.spellings[0]), (index, value))
            if other_index != index:
                rare, usual = sorted((value, other), key=lambda each: each.rows)
                row = int(np.isin(column.codes, rare.codes).argmax())
                raise DataError(
                    f"The target {column.name!r} holds both {quoted(usual.spellings[0])} and, "
                    f"in {place(row)}, {quoted(rare.spellings[0])}. "
                    f"Spell them alike, or put them on one side with the option {mention('positive')}."
                )


def _class_names(groups: list[list[Value]]) -> list[str]:
    names = [" or ".join(value.spellings[0] for value in group) for group in groups]
    if len(groups[0]) > 1:
        taken = any(fold(value.spellings[0]) == "other" for value in groups[1])
        names[0] = f"not {names[1]}" if len(groups[1]) == 1 else "the rest" if taken else "other"
    return names


def _chosen(name: str, values: list[Value], positive: Sequence[str]) -> list[Value]:
    keys, found = [value.key for value in values], set()
    for text in positive:
        indices = [_find(text, keys)]
        if indices == [None] and "," in text:
            indices = [_find(part, keys) for part in text.split(",")]
        if None in indices:
            spellings = [value.spellings[0] for value in values]
            raise DataError(
                f"The target {name!r} never holds {quoted(text)}; "
                f"its values are {quoted_list(spellings, 10)}.{suggestion(text, spellings[:1000])}"
            )
        found.update(indices)
    if len(found) == len(values):
        raise DataError(
            f"The option {mention('positive')} names every value of {name!r}, which leaves no negative rows."
        )
    return [value for index, value in enumerate(values) if index in found]


def assign_classes(
    column: TextColumn, target: Target, gaps: MissingWords, place: Callable[[int], str]
) -> Codes:
    """Each row's class among those of a model, or −1 where it has no label."""
    gaps = gaps.of_column(column.name)
    members = target.members or [()] * len(target.classes)
    class_of = {_key(str(label)): index for index, label in enumerate(target.classes)}
    class_of |= {_key(text): index for index, texts in enumerate(members) for text in texts}
    keys = list(class_of)
    is_rest = len(members) == 2 and str(target.classes[0]) not in members[0] and len(members[0]) > 1
    by_level, strangers = [], []
    for code, level in enumerate(column.levels):
        if (index := _find(level, keys)) is not None:
            by_level.append(class_of[keys[index]])
        elif _key(level) in gaps.in_values:
            by_level.append(-1)
        else:
            by_level.append(0)
            strangers.append(code)
    if strangers:
        rows = np.flatnonzero(np.isin(column.codes, strangers))
        level = column.levels[column.codes[rows[0]]]
        found = f"Column {column.name!r} holds {quoted(level)} in {place(int(rows[0]))}"
        if not (is_rest or target.has_rare_members):
            raise DataError(f"{found}, but the model's labels are {quoted_list(target.classes, 10)}.")
        warn(
            f"{found}, a label that training "
            f"{'saw rarely or never' if target.has_rare_members else 'never saw'}; such labels "
            f"({counted(len(rows), 'row')}) count as negative."
        )
    return np.array([*by_level, -1], dtype=np.int32)[column.codes]
