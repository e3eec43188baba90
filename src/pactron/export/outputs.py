"""The columns that SQL and ONNX add to a row."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pactron.core.errors import UsageError
from pactron.core.labels import Label
from pactron.core.record import ModelRecord
from pactron.export.fixed import INT64_MAX


@dataclass(frozen=True)
class Outputs:
    scores: tuple[str, ...]
    prediction: str
    flag: str | None

    @classmethod
    def of(cls, model: ModelRecord, prefix: str, flag: bool) -> "Outputs":
        return cls(
            tuple(prefix + name for name in model.score_names),
            f"{prefix}prediction",
            f"{prefix}unfamiliar" if flag else None,
        )

    @property
    def names(self) -> list[str]:
        return [*self.scores, self.prediction, *([self.flag] if self.flag else [])]

    def check_clash(self, columns: Iterable[str], key: Callable[[str], str] = str) -> None:
        taken = {key(name): name for name in columns}
        for name in self.names:
            if key(name) in taken:
                raise UsageError(
                    f"The table already has a column {taken[key(name)]!r}; rename the added columns "
                    "with the option prefix."
                )


def typed_labels(model: ModelRecord) -> tuple[Label, ...]:
    """The classes as values of one type that a database or a tensor holds exactly; text if there is none."""
    classes = model.target.classes
    types = set(map(type, classes))
    if types == {int, float} and all(abs(label) <= 2**53 for label in classes if isinstance(label, int)):
        return tuple(map(float, classes))
    if len(types) == 1 and all(abs(label) <= INT64_MAX for label in classes if isinstance(label, int)):
        return classes
    return tuple(map(str, classes))
