"""The names in an export: plain identifiers made from the user's words, added columns and class labels."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.base.numbers import WHOLE_IN_DOUBLE
from pactron.core.answers import Outputs
from pactron.core.labels import Label
from pactron.core.record import ModelRecord
from pactron.export.fixed_point import INT64_MAX

# Signs that often are all that tells two levels apart, as in >50K and <=50K, or A+ and A-.
_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", r"\+": "plus", r"^-(?=\d)|-$": "minus"}
_LONGEST = 28


def slug(text: str, fallback: str) -> str:
    """`text` in lower-case ASCII letters, digits and single underscores, or `fallback` if none is left."""
    text = unicodedata.normalize("NFKD", text.casefold())
    for sign, word in _SIGNS.items():
        text = re.sub(sign, f" {word} ", text)
    letters = "".join(char for char in text if not unicodedata.combining(char))
    return "_".join(re.findall("[a-z0-9]+", letters))[:_LONGEST].rstrip("_") or fallback


class Names:
    """Hands out names that no other in the same space has."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def claim(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name


def check_clash(outputs: Outputs, columns: Iterable[str], key: Callable[[str], str] = str) -> None:
    taken = {key(name): name for name in columns}
    for name in outputs.names:
        if key(name) in taken:
            raise UsageError(
                f"The table already has a column {taken[key(name)]!r}; rename the added columns "
                f"with the option {mention('prefix')}."
            )


def typed_labels(model: ModelRecord) -> tuple[Label, ...]:
    """The classes as values of one type that a database or a tensor holds exactly; text if there is none."""
    classes = model.target.classes
    types = set(map(type, classes))
    if types == {int, float} and all(
        abs(label) <= WHOLE_IN_DOUBLE for label in classes if isinstance(label, int)
    ):
        return tuple(map(float, classes))
    if len(types) == 1 and all(abs(label) <= INT64_MAX for label in classes if isinstance(label, int)):
        return classes
    return tuple(map(str, classes))
