"""The reader's options. Each overrides one of its guesses."""

import codecs
from typing import Any, Literal, Self

import msgspec

from pactron.base.checks import whole
from pactron.base.errors import ModelFileError, UsageError
from pactron.base.frozen import Frozen

Format = Literal["csv", "xlsx", "xls", "parquet", "jsonl", "arff", "libsvm", "spss", "stata", "sas"]
DecimalMark = Literal[".", ","]
EmptyRows = Literal["skip", "keep"]

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
DATE_ORDERS = ("day-first", "month-first", "year-first")

# These say what a word means, so they hold for every file that a model meets. The rest describe one file.
_OF_THE_DATA = ("missing", "not_missing", "as_text", "as_number", "keep")
_FILE_DIGEST = "file"
HEADERLESS_WIDTH = "headerless_columns"
HEADINGS = "headings"


class ReadOptions(Frozen, frozen=True, omit_defaults=True):
    """None and () leave the matter to the reader."""

    input_format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    column_names: str | None = None
    skip_footer: int | None = None
    empty_rows: EmptyRows | None = None
    decimal_mark: DecimalMark | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    as_text: tuple[str, ...] = ()
    as_number: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("skip_rows", "header_rows", "skip_footer"):
            if getattr(self, name) is not None:
                whole(name, getattr(self, name), 0)
        mark = self.separator_character
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise UsageError(f"separator must be one character or {', '.join(SEPARATORS)}, not {mark!r}.")
        if self.date_format not in (None, *DATE_ORDERS) and "%" not in str(self.date_format):
            raise UsageError(
                f"date_format must be {', '.join(DATE_ORDERS)} or a pattern such as %Y%m%d, "
                f"not {self.date_format!r}."
            )
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)
            except (LookupError, ValueError):
                raise UsageError(f"There is no encoding {self.encoding!r}; try utf-8 or cp1252.") from None

    @property
    def separator_character(self) -> str | None:
        return (
            None
            if self.separator is None
            else {**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)
        )

    def stored(self, digest: str, headerless_width: int | None, headings: dict[str, str]) -> dict[str, Any]:
        """What a model keeps of the options that its training file, known by `digest`, was read with."""
        changed = {name: _as_json(value) for name, value in msgspec.to_builtins(self).items()}
        if set(changed) - set(_OF_THE_DATA):
            changed[_FILE_DIGEST] = digest
        if headerless_width is not None:
            changed[HEADERLESS_WIDTH] = headerless_width
        if headings:
            changed[HEADINGS] = headings
        return changed

    def after(self, stored: dict[str, Any], digest: str) -> Self:
        """These options on top of a model's. Those that describe one file apply to that file only."""
        same_file = stored.get(_FILE_DIGEST) == digest
        reused = {
            name: value
            for name, value in stored.items()
            if name in _OF_THE_DATA or (same_file and name not in (_FILE_DIGEST, HEADERLESS_WIDTH, HEADINGS))
        }
        try:
            earlier = msgspec.convert(reused, type(self))
        except msgspec.ValidationError as error:
            raise ModelFileError(f"The model's reading options are damaged: {error}.") from None
        given = {name: getattr(self, name) for name in msgspec.to_builtins(self)}
        joined = {name: getattr(earlier, name) + getattr(self, name) for name in _OF_THE_DATA}
        return msgspec.structs.replace(earlier, **{**given, **joined})


def _as_json(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


NO_OPTIONS = ReadOptions()
