"""C's integer types, and the user's text inside C source."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from pactron.base.errors import ExportError
from pactron.base.messages import printable
from pactron.export.fixed_point import INT64_MAX
from pactron.export.preface import wrapped

Lines = list[str]

# Keywords of C and C++, and lower-case macros of common compilers and headers.
RESERVED = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return
    co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype default
    delete do double dynamic_cast else enum errno explicit export extern false far float for friend goto i386
    if imaginary inline int interface linux long mips mutable namespace near new noexcept noreturn not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict return
    short signed sizeof small sparc static static_assert static_cast stderr stdin stdout struct sun switch
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unix
    unsigned using virtual void volatile while xor xor_eq""".split()  # noqa: SIM905
)
_LONGEST_STRING = 4095


@dataclass(frozen=True)
class IntType:
    name: str
    low: int
    high: int

    @property
    def bytes(self) -> int:
        return (self.high.bit_length() + 7) // 8

    def goes_below(self, value: int) -> bool:
        """The lowest int64_t is outside the range of our widest type, yet a caller can pass it."""
        return value > self.low or self.low == -INT64_MAX


_TYPES = (
    *(
        kind
        for bits in (8, 16, 32)
        for kind in (
            IntType(f"int{bits}_t", -(2 ** (bits - 1)), 2 ** (bits - 1) - 1),
            IntType(f"uint{bits}_t", 0, 2**bits - 1),
        )
    ),
    IntType("int64_t", -INT64_MAX, INT64_MAX),  # C has no literal for the one value below.
)


def narrowest(low: int, high: int) -> IntType:
    return next(kind for kind in _TYPES if kind.low <= low and high <= kind.high)


def signed_type(reach: int) -> IntType:
    """The narrowest type that holds −`reach` and `reach`."""
    return narrowest(-max(reach, 1), reach)


def _commentable(text: str) -> str:
    """With nothing that ends a comment, opens one, or makes a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text))


def comment(text: str) -> str:
    return f"/* {_commentable(text)} */"


def block_comment(lines: list[str], indent: str = "") -> list[str]:
    if len(lines) == 1:
        return [indent + comment(lines[0])]
    body = (f"{indent} * {_commentable(line)}".rstrip() for line in lines)
    return [f"{indent}/*", *body, f"{indent} */"]


def integer(value: int) -> str:
    """Where `long` has 32 bits, some compilers take 2147483648 for unsigned, and its negation too."""
    return "(-2147483647 - 1)" if value == -(2**31) else str(value)


def define(macro: str, value: int, remark: str | None = None) -> str:
    text = integer(value)
    line = f"#define {macro} ({text})" if text.startswith("-") else f"#define {macro} {text}"
    return line if remark is None else f"{line} {comment(remark)}"


def function(remark: str, signature: str, body: Iterable[str]) -> Lines:
    indented = (f"    {line}" for line in body)
    return [*block_comment(wrapped(remark)), f"static inline {signature}", "{", *indented, "}"]


def string(text: str) -> str:
    """A literal of the UTF-8 bytes of `text`, in ASCII."""
    encoded = text.encode()
    if 0 in encoded or len(encoded) > _LONGEST_STRING:
        raise ExportError(
            f"A C string cannot hold the label {text[:40]!r}: it has a NUL character or over "
            f"{_LONGEST_STRING} bytes. Rename it."
        )
    chars = (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in encoded)
    return '"' + "".join(f"\\{char}" if char in ('"', "\\", "?") else char for char in chars) + '"'
