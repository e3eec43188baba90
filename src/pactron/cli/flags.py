"""The library names options as Python does. Here `max_terms` becomes `--max-terms`."""

import re
from typing import Any

# Quoted text is the user's own. A single word is a name only at the start, after "option" or before "=".
_QUOTE_OR_NAME = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|(?<![\w-])(?P<assigned>[a-z_]+)=(?:True)?"""
    r"|(?<![\w-])[a-z]+(?:_[a-z]+)+\b|^[a-z]+(?=[ :])|(?<=[Oo]ption )[a-z]+\d*\b"
)


def in_flags(message: object, command: Any) -> str:
    """`message` with the flags of `command`, whose parameters have their Python names."""
    flags = {parameter.name: parameter.opts[0] for parameter in command.params if parameter.opts[0][0] == "-"}

    def flag(found: re.Match[str]) -> str:
        if found["assigned"] in flags:
            return str(flags[found["assigned"]] + " " * found[0].endswith("="))
        return str(flags.get(found[0], found[0]))

    return _QUOTE_OR_NAME.sub(flag, str(message))
