"""What every header has, whatever its inputs: a name, whole sums, classes and zones."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.core.labels import Label
from pactron.core.record import ModelRecord
from pactron.export.c.syntax import signed_type
from pactron.export.fixed_point import INT64_MAX, WholeModel
from pactron.export.names import Names, slug

Ranges = Mapping[str, tuple[Decimal, Decimal]]

_OWN_MACROS = ("CARDS", "SCORE_SCALE", "SELF_TEST", "SELF_TEST_MAIN", "SELF_TEST_ROWS", "RISK_SCALE")


@dataclass(frozen=True)
class Outline(ABC):
    model: ModelRecord
    name: str
    whole: WholeModel
    class_macros: tuple[str, ...]
    zone_macros: tuple[str, ...]

    @property
    def macro(self) -> str:
        return self.name.upper()

    @property
    @abstractmethod
    def parameter(self) -> str:
        """How a function takes a case, which it calls `in`."""

    @property
    def score_type(self) -> str:
        return signed_type(self.whole.reach).name

    @property
    def label_numbers(self) -> list[int] | None:
        """The labels themselves, where they are whole numbers that C can return."""
        numbers = [_as_whole(label) for label in self.model.target.classes]
        distinct = {number for number in numbers if number is not None and abs(number) <= INT64_MAX}
        return [int(number or 0) for number in numbers] if len(distinct) == len(numbers) else None

    @property
    def class_type(self) -> str:
        reach = max(map(abs, self.label_numbers or [len(self.class_macros)]))
        return "int" if reach < 2**15 else signed_type(reach).name


def _as_whole(label: Label) -> int | None:
    if isinstance(label, str):
        return int(label) if re.fullmatch("-?[0-9]{1,19}", label) else None
    return None if isinstance(label, float) and not label.is_integer() else int(label)


class Macros:
    """Hands out the names of a header's constants, first those of the classes and zones."""

    def __init__(self, model: ModelRecord, name: str) -> None:
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,23}", name):
            raise UsageError(
                f"{mention('name')} must be a letter and then up to 23 letters, digits or underscores, not "
                f"{name!r}."
            )
        self._name, self._names = name, Names(f"{name.upper()}_{own}" for own in _OWN_MACROS)
        self.classes = self._each("class", map(str, model.target.classes))
        self.zones = self._each("zone", (zone.name for zone in model.zones))

    def __call__(self, *words: str) -> str:
        return self._names.claim("_".join([self._name, *words]).upper()[:58])

    def _each(self, word: str, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(self(word, slug(text, str(index))) for index, text in enumerate(texts))
