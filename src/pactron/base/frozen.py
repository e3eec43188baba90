"""The base of every value that is stored in a file."""

import msgspec


class Frozen(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Immutable, compared by value, and checked against its annotations when it is loaded."""
