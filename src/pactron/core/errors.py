"""The errors that users see. Each message is one line that names the cause."""


class PactronError(Exception):
    """Base of all our errors. The command line prints the message and exits with `exit_status`."""

    exit_status = 1


class DataError(PactronError, ValueError):
    """The table cannot be read or used as it is."""


class ModelFileError(PactronError, ValueError):
    """A model file or checkpoint is damaged, too new or made for something else."""


class UsageError(PactronError, ValueError):
    """An option is out of range or contradicts another."""

    exit_status = 2


class InfeasibleError(PactronError, ValueError):
    """No model meets the constraints, or none was found in time."""

    exit_status = 3


class PactronWarning(UserWarning):
    """Something that the user should know, though the work went on."""
