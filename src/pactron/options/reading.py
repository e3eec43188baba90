"""The reader's options. Each overrides one of its guesses."""

import codecs
import os
import re
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import msgspec

from pactron.base.checks import whole
from pactron.base.errors import ModelFileError, UsageError
from pactron.base.messages import listed, mention
from pactron.core.columns import fold
from pactron.options.declaration import Section, check_kinds, given, option, options_of
from pactron.options.syntax import one, texts

Format = Literal["csv", "xlsx", "xls", "parquet", "jsonl", "arff", "libsvm", "spss", "stata", "sas", "r"]
DecimalMark = Literal[".", ","]
EmptyRows = Literal["skip", "keep"]
HiddenRows = Literal["skip", "keep"]

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "caret": "^", "space": " "}
DATE_ORDERS = ("day-first", "month-first", "year-first")
USUAL_START = 1969  # Of two-digit years, as in POSIX and `strptime`.
HEADERLESS_WIDTH = "headerless_columns"
HEADINGS = "headings"
VALUE_LABELS = "value_labels"
# The rules of reading that a model's table was read by. A model that does not say has the earlier ones.
RULES, EARLIER_RULES, PRESENT_RULES = "rules", 1, 2
_FILE_DIGEST = "file"

# An option with the first tag says what a word means, so it holds for every file that a model meets. The
# rest describe one file. One with the second chooses or types a column, which a model has settled already.
_OF_THE_DATA, FOR_TRAINING = "of the data", "for training"
_OF_ONE_JOB = "of one job"  # No model keeps it: another job may want other rows of the same file.
_READING = Section("Reading the table")


def _guessed(metavar: str | None, text: str, usual: str | None = "guessed") -> Any:
    return option(None, metavar, text, _READING, usual=usual)


def _words(metavar: str, text: str, *tags: str) -> Any:
    return option((), texts(metavar), text, _READING, tags=(_OF_THE_DATA, *tags))


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """None and () leave the matter to the reader.

    `earlier_rules` is no option. It is set only to read the training table of a model that
    `has_earlier_rules`, as its own release did. A rule that would refuse or alter that table asks
    `files.reading.earlier_rules`, and stands aside. New rows get the present rules.
    """

    input_format: Format | None = _guessed("FORMAT", f"{listed(get_args(Format), 'or')}.")
    encoding: str | None = _guessed("NAME", "Such as utf-8, utf-16 or cp1252.")
    separator: str | None = _guessed("MARK", "comma, semicolon, tab, bar, caret, space or one character.")
    sheet: str | None = _guessed(
        "SHEET",
        "A sheet, or a data frame of R, by name or position.",
        "the first with a table",
    )
    skip_rows: int | None = _guessed("N", "Lines above the table, such as a title.")
    header_rows: int | None = _guessed("N", "Header rows; 0 for none.")
    column_names: str | None = _guessed(
        "NAMES", "A name for each column, in order, with commas between.", None
    )
    skip_footer: int | None = _guessed("N", "Rows to drop from the end, such as totals.")
    empty_rows: EmptyRows | None = _guessed(None, "Whether a row of empty cells counts as a row.")
    hidden_rows: HiddenRows | None = _guessed(
        None, "Whether a workbook's hidden or filtered rows count.", None
    )
    only_rows: Any = option(
        None,
        one("FILE", str, "a file", os.fspath),
        "Read only the rows whose numbers, from 1, this file lists.",
        _READING,
        tags=[_OF_ONE_JOB],
    )
    decimal_mark: DecimalMark | None = _guessed("MARK", "A point or a comma.")
    date_format: str | None = _guessed(
        "FORMAT", "day-first, month-first, year-first or a pattern such as %Y%m%d.", None
    )
    century_start: tuple[str, ...] = _words(
        "[COLUMN=]YEAR", "The first of the hundred years that two-digit years stand for. Repeatable."
    )
    missing: tuple[str, ...] = _words("[COLUMN=]WORD", "One more spelling of a missing cell. Repeatable.")
    not_missing: tuple[str, ...] = _words(
        "[COLUMN=]WORD", "A spelling, such as NA, that is a real value. Repeatable."
    )
    as_text: tuple[str, ...] = _words("COLUMNS", "Read these as levels.", FOR_TRAINING)
    as_number: tuple[str, ...] = _words("COLUMNS", "Read these as numbers.", FOR_TRAINING)
    keep: tuple[str, ...] = _words(
        "COLUMNS", "Offer these to the search, though they would be left out.", FOR_TRAINING
    )
    earlier_rules: bool = False

    def __post_init__(self) -> None:
        check_kinds(self)
        for name in ("skip_rows", "header_rows", "skip_footer"):
            if getattr(self, name) is not None:
                whole(name, getattr(self, name), 0)
        if not isinstance(self.only_rows, str | os.PathLike | None):
            raise UsageError(f"{mention('only_rows')} must be the path of a file of row numbers.")
        mark = self.separator_character
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise UsageError(
                f"{mention('separator')} must be one character or {', '.join(SEPARATORS)}, not {mark!r}."
            )
        if self.date_format not in (None, *DATE_ORDERS) and "%" not in str(self.date_format):
            raise UsageError(
                f"{mention('date_format')} must be {', '.join(DATE_ORDERS)} or a pattern such as %Y%m%d, "
                f"not {self.date_format!r}."
            )
        for word in self.century_start:
            if not re.fullmatch("1[0-9]{3}|2[0-9]{3}", word.rpartition("=")[2].strip()):
                raise UsageError(f"{mention('century_start')} takes a year such as 1930, not {word!r}.")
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

    def century_start_of(self, column: str) -> int | None:
        """The last that was given for this column, or else for all."""
        starts = {fold(name): int(year) for name, _, year in (w.rpartition("=") for w in self.century_start)}
        return starts.get(fold(column), starts.get(""))

    def of_the_layout(self) -> Self:
        """Only the options that find a file's cells, and none that says what a cell means.

        The century is fixed, so that such a reading does not change with today's date.
        """
        plain: dict[str, Any] = dict.fromkeys(_of_the_data(), ()) | {"century_start": (str(USUAL_START),)}
        return replace(self, decimal_mark=None, date_format=None, **plain)

    def stored(self, digest: str, headerless_width: int | None, headings: dict[str, str]) -> dict[str, Any]:
        """What a model keeps of the options that its training file, known by `digest`, was read with."""
        kept = ((each, value) for each, value in given(self) if _OF_ONE_JOB not in each.tags)
        changed = {each.name: list(value) if each.syntax else value for each, value in kept}
        if set(changed) - _of_the_data():
            changed[_FILE_DIGEST] = digest
        if headerless_width is not None:
            changed[HEADERLESS_WIDTH] = headerless_width
        if headings:
            changed[HEADINGS] = headings
        if self.earlier_rules:
            changed[RULES] = EARLIER_RULES
        return changed

    def after(self, stored: dict[str, Any], digest: str) -> Self:
        """These options on top of a model's. Those that describe one file apply to that file only."""
        same_file, lasting = stored.get(_FILE_DIGEST) == digest, _of_the_data()
        try:
            earlier = msgspec.convert(
                {name: value for name, value in stored.items() if same_file or name in lasting}, type(self)
            )
        except msgspec.ValidationError as error:
            raise ModelFileError(f"The model's reading options are damaged: {error}.") from None
        joined = {name: getattr(earlier, name) + getattr(self, name) for name in lasting}
        own = {each.name: value for each, value in given(self)} | joined
        return replace(earlier, **own | {"only_rows": self.only_rows}, earlier_rules=self.earlier_rules)


def has_earlier_rules(stored: dict[str, Any]) -> bool:
    """Whether the model that keeps this `reading` was fitted under the earlier rules."""
    return bool(stored.get(RULES, EARLIER_RULES) == EARLIER_RULES)


def _of_the_data() -> set[str]:
    return {each.name for each in options_of(ReadOptions) if _OF_THE_DATA in each.tags}


NO_OPTIONS = ReadOptions()
