"""The model file: versioned JSON that a person can read. docs/model-file.md describes it."""

import codecs
import json
import os
from pathlib import Path
from typing import Any

import msgspec

from pactron.core.errors import ModelFileError
from pactron.core.files import PathLike, write_atomically
from pactron.core.jsontext import JsonError, read_strictly, readable_json, to_plain
from pactron.core.model_checks import find_fault
from pactron.core.record import ModelRecord

FORMAT = "pactron-model"
VERSION = 2
MAX_BYTES = 64 * 2**20

_LIMIT = f"a model file holds at most {MAX_BYTES >> 20} MiB"
_LONGEST_REASON = 240
# The rule and the claims come before the bookkeeping. Other fields follow in the record's order.
_FIRST_FIELDS = ("cards", "rule", "target", "certificate", "proofs", "perceptron", "hypothesis", "training")


class _File(ModelRecord, frozen=True):
    format: str = ""
    version: int = 0


def read_model(path: PathLike) -> ModelRecord:
    """The model in a file. Whatever is wrong with the file raises `ModelFileError`."""
    name = repr(os.fspath(path))
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelFileError(f"Cannot read the model file {name}: {reason}.") from None
    if len(content) > MAX_BYTES:
        raise ModelFileError(f"{name} is too large: {_LIMIT}.")
    text = _decoded(content)
    try:
        _check_heading(name, read_strictly(text))
        return _checked_record(text)
    except JsonError as error:
        if FORMAT not in text:
            raise _foreign(name, text) from None
        raise ModelFileError(f"The model file {name} is damaged: {_brief(error)}.") from None


def write_model(record: ModelRecord, path: PathLike) -> None:
    """Write atomically. Equal models give equal bytes, and nothing is written that could not be read."""
    try:
        fields = to_plain(record)
        first = {name: fields[name] for name in _FIRST_FIELDS if name in fields}
        text = readable_json({"format": FORMAT, "version": VERSION, **first, **fields})
        if len(text.encode(errors="replace")) > MAX_BYTES:
            raise JsonError(_LIMIT)
        read_strictly(text)
        _checked_record(text)
    except JsonError as error:
        raise ModelFileError(f"Cannot save the model as {os.fspath(path)!r}: {_brief(error)}.") from None
    write_atomically(path, text)


def _decoded(content: bytes) -> str:
    # Windows editors and shells add a byte-order mark. Undecodable bytes become surrogates, refused later.
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            return content.decode("utf-16")
        except UnicodeDecodeError:
            pass
    return content.decode("utf-8-sig", errors="surrogateescape")


def _foreign(name: str, text: str = "?") -> ModelFileError:
    if not text.strip():
        return ModelFileError(f"The model file {name} is empty.")
    return ModelFileError(f"{name} is not a pactron model file; `pactron fit DATA -o card.json` writes one.")


def _check_heading(name: str, document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _foreign(name)
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise JsonError(f"its version must be a whole number from 1, not {json.dumps(version)}")
    if version > VERSION:
        raise ModelFileError(
            f"The model file {name} has format version {version}, newer than this pactron reads "
            f"({VERSION}); upgrade pactron."
        )


def _checked_record(text: str) -> ModelRecord:
    try:
        file = msgspec.json.decode(text, type=_File)
    except (msgspec.MsgspecError, ArithmeticError) as error:
        raise JsonError(str(error).replace(" - at `$.", " at `")) from None
    record = ModelRecord(**{name: getattr(file, name) for name in ModelRecord.__struct_fields__})
    if fault := find_fault(record):
        raise JsonError(fault)
    return record


def _brief(error: Exception) -> str:
    """A reason may quote the file, so keep it to one short line."""
    reason = " ".join(str(error).split()).rstrip(".").encode(errors="backslashreplace").decode()
    half = _LONGEST_REASON // 2
    return reason if len(reason) <= _LONGEST_REASON else f"{reason[:half]} ... {reason[-half:]}"
