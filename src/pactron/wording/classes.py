"""What a model's classes are called."""

from pactron.core.columns import fold
from pactron.core.record import ModelRecord
from pactron.wording.quoting import visible


def class_name(model: ModelRecord, label: int) -> str:
    """The class as `predict` writes it."""
    return visible(str(model.target.classes[label]))


def outcome(model: ModelRecord, label: int) -> str:
    """The class with its column: `diagnosis = malignant`."""
    name = class_name(model, label)
    if model.target.column is not None:
        return f"{model.target.column} = {name}"
    return f"class {name}"


def answer(model: ModelRecord, label: int) -> str:
    """The class in a sentence: its name, with the column if the name alone means nothing."""
    name = class_name(model, label)
    worded = any(char.isalpha() for char in name.replace(" or ", ""))
    telling = worded and fold(name) not in ("yes", "no", "true", "false", "y", "n")
    return name if telling else outcome(model, label)
