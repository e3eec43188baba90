"""A fitted model's classes, to and from the labels of Python arrays."""

import numpy as np
from msgspec.structs import replace

from pactron.core.arrays import Array
from pactron.core.columns import fold
from pactron.core.errors import DataError, UsageError
from pactron.core.labels import Label, Labels, Target
from pactron.core.wording import quoted, quoted_list


def class_array(target: Target) -> Array:
    """The classes as an array, of objects where NumPy would otherwise change one."""
    array = np.array(target.classes)
    unchanged = list(map(repr, array.tolist())) == list(map(repr, target.classes))
    return array if unchanged else np.array(target.classes, dtype=object)


def labels_in(target: Target, labels: Labels) -> Labels:
    """`labels` in the classes of `target`. Each is a class, or a value that training counted as one."""
    spellings = {fold(value): code for code, values in enumerate(target.members) for value in values}

    def code_of(label: Label) -> int:
        whole = isinstance(label, float) and label.is_integer()
        if (spelled := fold(str(int(label) if whole else label))) in spellings:
            return spellings[spelled]
        if label in target.classes:
            return target.classes.index(label)
        raise DataError(f"y holds {quoted(label)}, but the classes are {quoted_list(target.classes)}.")

    return Labels(
        target, np.array([code_of(label) for label in labels.target.classes], np.int32)[labels.codes]
    )


def with_positive(labels: Labels, positive: Label) -> Labels:
    """Two classes in the order that makes `positive` the second."""
    classes = labels.target.classes
    if len(classes) != 2 or not np.isscalar(positive) or positive not in classes:
        raise UsageError(f"positive must be one of two classes, not {positive!r} of {quoted_list(classes)}.")
    return (
        labels if positive == classes[1] else labels_in(replace(labels.target, classes=classes[::-1]), labels)
    )
