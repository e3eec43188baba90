"""How much of a random test runs. PACTRON_SLOW=1 runs all of it."""

import os

SLOW = os.environ.get("PACTRON_SLOW") == "1"


def seeds(usual, every):
    """The `usual` seeds, which between them take each branch of a test, or all of those below `every`."""
    return range(every) if SLOW else usual
