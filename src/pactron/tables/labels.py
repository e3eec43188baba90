"""The label column: its values, the classes that they make, and which is positive."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pactron.base.arrays import Array, Bools, Codes, Ints
from pactron.base.errors import DataError, UsageError
from pactron.base.events import note_guesses, warn
from pactron.base.messages import counted, mention, quoted, quoted_list, shell_command, suggestion
from pactron.base.numbers import PLAIN_NUMBER, plain
from pactron.core.codes import is_spelled_as_code
from pactron.core.columns import TextColumn, fold
from pactron.core.disclosure import LEAST_ROWS
from pactron.core.labels import TYPED_REST, Label, Labels, Target
from pactron.options.declaration import several
from pactron.options.reading import ReadOptions
from pactron.tables import limits
from pactron.tables.event_words import affirmed, plain_event
from pactron.tables.label_codes import codes_among
from pactron.tables.names import bare
from pactron.tables.words import YES_NO_CODES, MissingWords, are_yes_no


def class_array(target: Target) -> Array:
    """The classes as an array, of objects where NumPy would otherwise change one."""
    array = np.array(target.classes)
    unchanged = list(map(repr, array.tolist())) == list(map(repr, target.classes))
    return array if unchanged else np.array(target.classes, dtype=object)


def labels_in(target: Target, labels: Labels) -> Labels:
    """`labels`, each of which must be a class of `target`, with the codes of those classes."""
    for label in labels.target.classes:
        if label not in target.classes:
            raise DataError(f"y holds {quoted(label)}, but the classes are {quoted_list(target.classes)}.")
    return Labels(
        target, np.array(list(map(target.classes.index, labels.target.classes)), np.int32)[labels.codes]
    )


def with_positive(labels: Labels, positive: Label) -> Labels:
    """Two classes in the order that makes `positive` the second."""
    classes = labels.target.classes
    if len(classes) != 2 or not np.isscalar(positive) or positive not in classes:
        raise UsageError(
            f"{mention('positive')} must be one of two classes, not {positive!r} of {quoted_list(classes)}."
        )
    target = replace(labels.target, positive_guessed=False)
    if positive == classes[1]:
        return Labels(target, labels.codes)
    return labels_in(replace(target, classes=classes[::-1]), labels)


def as_sorted(labels: Labels) -> Labels:
    """The labels of an array, where the positive one is a guess unless the last is plainly the event."""
    classes = labels.target.classes
    guessed = len(classes) == 2 and plain_event(classes) != 1
    return Labels(replace(labels.target, positive_guessed=guessed), labels.codes)


def check_positive_is_known(target: Target, sided: Sequence[str], positive: object = None) -> None:
    """Refuse options whose meaning rests on a guess at the event. `positive` confirms that of a model."""
    if len(target.classes) != 2:
        return
    negative, own = target.classes
    if positive is not None:
        named = [_key(str(text)) for text in several(positive)]
        keys = {_key(str(text)) for text in (own, *(target.members[1] if target.members else ()))}
        if not all(key in keys or keys.issuperset(map(_key, key.split(","))) for key in named):
            raise UsageError(
                f"The model's positive label is {quoted(own)}. For another, fit it again with the option "
                f"{mention('positive')}."
            )
    # Earlier releases recorded only that they took the rarer label.
    elif sided and (
        target.positive_guessed or (target.positive_from_data and plain_event([negative, own]) != 1)
    ):
        raise UsageError(
            f"{mention(sided[0])} depends on which of {quoted(negative)} and {quoted(own)} is the event. "
            f"Name it with the option {mention('positive')}."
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


def _values(column: TextColumn, gaps: MissingWords, codes: Collection[str] = ()) -> list[Value]:
    rows: Ints = column.rows_by_level()
    absent = {*gaps.given, *codes}
    keys = {code: key for code, key in enumerate(map(_key, column.levels)) if key not in absent}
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


def rows_labelled(column: TextColumn, labels: Sequence[str]) -> Bools:
    """The rows that have one of these labels, in any spelling."""
    keys = set(map(_key, labels))
    return column.among([level for level in column.levels if _key(level) in keys])


def values_of(column: TextColumn, gaps: MissingWords, named: Sequence[str] | None = None) -> tuple[str, ...]:
    """The usual spelling of each value of the column, or of each that is `named`."""
    values = _values(column, gaps.of_column(column.name))
    return tuple(
        each.spellings[0] for each in (values if named is None else _chosen(column.name, values, named))
    )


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
    column: TextColumn,
    positive: Sequence[str],
    gaps: MissingWords,
    reading: ReadOptions,
    place: Callable[[int], str],
) -> tuple[Target, Codes, list[str]]:
    """The classes, each row's class or −1 where it has no label, and notes."""
    name, gaps = column.name, gaps.of_column(column.name)
    named = [part for text in positive for part in (text, *text.split(","))]
    codes = _codes_in(column, gaps, {_key(text) for text in (*named, *reading.not_missing)})
    values = _values(column, gaps, {code.key for code in codes})
    if len(values) < 2:
        held = f"only one value, {quoted(values[0].spellings[0])}" if values else "no labels at all"
        raise DataError(f"The target {name!r} has {held}; a model needs rows of two classes.")
    from_data = guessed = False
    notes = [_note_on_codes(name, [code.spellings[0] for code in codes])] if codes else []
    if positive:
        chosen = _chosen(name, values, positive)
        if len(chosen) == len(values):
            raise DataError(
                f"The option {mention('positive')} names every value of {name!r}, which leaves no negative "
                "rows."
            )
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
        index, why, guessed, from_data = _default_positive(values, column)
        groups = [[values[1 - index]], [values[index]]]
        if why:
            label = quoted(values[index].spellings[0])
            notes.append(f"The positive label is {label}, {why} ({mention('positive')}).")
    _refuse_slips(column, groups, place)
    class_of = np.full(len(column.levels) + 1, -1, dtype=np.int32)
    for index, group in enumerate(groups):
        class_of[[code for value in group for code in value.codes]] = index
    listed = [_listed(groups[0], gaps), *groups[1:]]
    members = tuple(tuple(text for value in group for text in value.spellings) for group in listed)
    target = Target(
        _labels(_class_names(groups)),
        name,
        members,
        positive_from_data=from_data,
        has_rare_members=len(listed[0]) < len(groups[0]),
        positive_guessed=guessed,
        codes=tuple(code.spellings[0] for code in codes),
    )
    return target, class_of[column.codes], notes


class _Positive(NamedTuple):
    position: int
    why: str | None
    guessed: bool = False
    from_data: bool = False


def _default_positive(values: list[Value], column: TextColumn) -> _Positive:
    keys, texts = [value.key for value in values], [value.spellings[0] for value in values]
    if set(keys) in ({"0", "1"}, {"-1", "1"}):  # Yes and no have these keys too.
        return _Positive(keys.index("1"), None)
    event = plain_event(texts)
    behind = [column.label_codes.get(key, float(key) if key in ("0", "1") else None) for key in keys]
    if set(behind) == {0, 1}:  # Where 1 is "alive", the code and the word disagree.
        return _Positive(behind.index(1), "whose code is 1", guessed=event == behind.index(0))
    if event is not None:
        return _Positive(event, f"not {quoted(texts[1 - event])}")
    if "1" in keys:
        _warn_of_majority(values[keys.index("1")], values[1 - keys.index("1")])
    if (index := keys.index("1") if "1" in keys else affirmed(texts)) is not None:
        return _Positive(index, f"not {quoted(texts[1 - index])}", guessed=True)
    why = "the rarer" if values[0].rows != values[1].rows else "the later of two equally common ones"
    return _Positive(int(values[1].rows <= values[0].rows), why, guessed=True, from_data=True)


def _codes_in(column: TextColumn, gaps: MissingWords, kept: Collection[str]) -> list[Value]:
    """Without "refused", the rest may be numbers, among which a dash is missing and 9 is a code."""
    found: list[Value] = []
    while True:
        values = _values(column, gaps, {code.key for code in found})
        if not (codes := codes_among({value.key: value.rows for value in values}, kept, column)):
            return found
        found += [value for value in values if value.key in codes]


def _codes_for(target: Target, column: TextColumn, gaps: MissingWords, real: Collection[str]) -> set[str]:
    """The keys of the codes that a model knows, and of any others in a later column of labels."""
    known = {_key(str(text)) for text in chain(target.classes[1:], *target.members or [target.classes])}
    rows = Counter[str]()
    for key, count in zip(map(_key, column.levels), column.rows_by_level().tolist(), strict=True):
        if key not in gaps.in_values:
            rows[key] += count
    if not known.isdisjoint(rows) and TYPED_REST not in target.members:
        rows.update(dict.fromkeys(map(_key, chain(*target.members)), 0))  # This file may lack some labels.
    kept = {*known, *map(_key, real)}
    return (codes_among(rows, kept, column) | set(map(_key, target.codes))) - kept


def _note_on_codes(name: str, codes: Sequence[str]) -> str:
    return (
        f"In the target {name!r}, rows with {quoted_list(codes, 10)} count as having no label. To keep such "
        f"a value, use {mention('not_missing', shell_command(codes[:1]))}."
    )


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
    return [value for index, value in enumerate(values) if index in found]


def assign_classes(
    column: TextColumn, target: Target, gaps: MissingWords, reading: ReadOptions, place: Callable[[int], str]
) -> Codes:
    """Each row's class among those of a model, or −1 where it has no label."""
    gaps, is_new = gaps.of_column(column.name), not reading.earlier_rules
    members = target.members or ((),) * len(target.classes)
    is_rest = len(members) == 2 and str(target.classes[0]) not in members[0] and len(members[0]) > 1
    codes = _codes_for(target, column, gaps, reading.not_missing) if is_new else set()
    present = set(map(_key, column.levels)) - gaps.in_values - codes
    if is_new and members[0] == TYPED_REST and not present <= YES_NO_CODES.keys():
        members = ((), ())  # Beside 2, a 1 is no way to say yes.
    class_of = {_key(str(label)): index for index, label in enumerate(target.classes)}
    class_of |= {_key(text): index for index, texts in enumerate(members) for text in texts}
    keys = list(class_of)
    by_level, strangers = [], []
    for level in column.levels:
        if (index := _find(level, keys)) is not None:
            by_level.append(class_of[keys[index]])
        elif _key(level) in present:
            by_level.append(0)
            strangers.append(level)
        else:
            by_level.append(-1)
    if coded := [level for level in column.levels if _key(level) in codes]:
        note_guesses(_note_on_codes(column.name, coded))

    def first_of(levels: list[str]) -> str:
        row = int(column.among(levels).argmax())
        return f"Column {column.name!r} holds {quoted(column.text(row))} in {place(row)}"

    if strangers:
        listed = f"but the model's labels are {quoted_list(target.classes, 10)}."
        none_match = is_new and len(present) > 1 and present == set(map(_key, strangers))
        if none_match or not (is_rest or target.has_rare_members):
            raise DataError(f"{first_of(strangers)}, {listed}")
        real = set(map(_key, reading.not_missing))
        for level in strangers if is_new else ():
            if _key(level) not in real and _may_be_no_negative(level, {*present, *keys}, members[1], target):
                raise DataError(
                    f"{first_of([level])}, {listed} If it stands for no label, use "
                    f"{mention('missing', shell_command([f'{column.name}={level}']))}; if it is a negative, "
                    f"{mention('not_missing', shell_command([level]))}."
                )
        warn(
            f"{first_of(strangers)}, a label that training "
            f"{'saw rarely or never' if target.has_rare_members else 'never saw'}; such labels "
            f"({counted(int(column.among(strangers).sum()), 'row')}) count as negative."
        )
    return np.array([*by_level, -1], dtype=np.int32)[column.codes]


def _may_be_no_negative(level: str, keys: Collection[str], positives: Sequence[str], target: Target) -> bool:
    """Whether an unlisted label is a positive one with a slip, or a number like 9 that follows no 8."""
    if bare(level) in map(bare, (str(target.classes[1]), *positives)):
        return True
    numbers = {float(key) for key in keys if PLAIN_NUMBER.fullmatch(key)}
    if target.has_rare_members or not PLAIN_NUMBER.fullmatch(_key(level)):  # Training may have had it.
        return False
    number = float(_key(level))
    is_inside = min(numbers) < number < max(numbers)
    return is_spelled_as_code(number) and not is_inside and numbers.isdisjoint([number - 1, number + 1])
