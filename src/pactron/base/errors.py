"""The errors that users see. Each message is one line that names the cause."""

from typing import Literal

from pactron.base.messages import Message, mention


class PactronError(Exception):
    """Base of all our errors. The command line prints the `message` and exits with `exit_status`."""

    exit_status = 1

    def __init__(self, message: str) -> None:
        self.message = Message(message)
        super().__init__(str(self.message))

    @property
    def options(self) -> tuple[str, ...]:
        """The options that the message names, as the cause or as a remedy."""
        return self.message.options


class DataError(PactronError, ValueError):
    """The table cannot be read or used as it is."""


class ModelFileError(PactronError, ValueError):
    """A model file or checkpoint is damaged, too new or made for something else."""


class OtherSearchError(ModelFileError):
    """A checkpoint was made for other data or options."""


class UsageError(PactronError, ValueError):
    """An option is out of range or contradicts another."""

    exit_status = 2


_NO_CARD = {
    "infeasible": "No card made of the candidate terms meets the constraints, and that is proven. "
    "Relax one, or allow more terms.",
    "no_feasible_found": "No card that meets the constraints was found in time, though one may exist. "
    f"Raise {mention('time_limit')}, or relax a constraint.",
    "aborted": "The search was aborted before it found a card that meets the constraints.",
}


class InfeasibleError(PactronError, ValueError):
    """No model meets the constraints. That is proven only if `status` is `infeasible`."""

    search_seconds = 0.0
    class_sizes: tuple[int, ...] = ()  # Of the rows that a fit was given.

    def __init__(
        self, status: Literal["infeasible", "no_feasible_found", "aborted"], message: str = ""
    ) -> None:
        super().__init__(message or _NO_CARD[status])
        self.status = status
        self.exit_status = 1 if status == "aborted" else 3

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.status, self.message.source)


class ExportError(PactronError, ValueError):
    """The format cannot express this model exactly."""


class OutputError(PactronError):
    """Standard output is closed or full."""


class CancelledError(PactronError):
    """A `Control` stopped a fit that had no card yet."""


class PactronWarning(UserWarning):
    """Something that the user should know, though the work went on."""
