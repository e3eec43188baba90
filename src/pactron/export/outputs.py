"""The columns that an export adds to a row."""

from collections.abc import Callable, Iterable

from pactron.base.errors import UsageError
from pactron.base.messages import mention
from pactron.core.answers import Outputs
from pactron.core.labels import Label
from pactron.core.record import ModelRecord
from pactron.export.fixed import INT64_MAX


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
    if types == {int, float} and all(abs(label) <= 2**53 for label in classes if isinstance(label, int)):
        return tuple(map(float, classes))
    if len(types) == 1 and all(abs(label) <= INT64_MAX for label in classes if isinstance(label, int)):
        return classes
    return tuple(map(str, classes))
