"""The model file: versioned JSON that a person can read. docs/internals/model-format.md describes it."""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from pactron.base.errors import ModelFileError
from pactron.base.events import warn
from pactron.base.files import PathLike, write_atomically
from pactron.base.jsontext import JsonError, read_strictly, readable_json, to_plain
from pactron.base.messages import shown_path
from pactron.core.claims import (
    change_since_fit,
    claims_checksum,
    has_claims,
    sealed,
    why_no_claims,
    without_claims,
)
from pactron.core.model_checks import find_fault
from pactron.core.record import Change, ModelRecord
from pactron.core.withholding import as_released, withdrawn

FORMAT = "pactron-model"
VERSION = 3
MAX_BYTES = 64 * 2**20

_LIMIT = f"a model file holds at most {MAX_BYTES >> 20} MiB"
_LONGEST_REASON = 240
# The rule and the claims come before the bookkeeping. Other fields follow in the record's order.
_FIRST_FIELDS = (
    *("cards", "rule", "target", "certificate", "withheld", "cautions"),
    *("proofs", "perceptron", "hypothesis", "training"),
)


class _File(ModelRecord, frozen=True):
    format: str = ""
    version: int = 0
    checksum: str = ""


def read_model(path: PathLike) -> ModelRecord:
    """The model in a file. Whatever is wrong with the file raises `ModelFileError`.

    A model that was changed after its fit comes without its claims, and with a warning.
    """
    name = shown_path(path)
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelFileError(f"Cannot read the model file {name}: {reason}.") from None
    if len(content) > MAX_BYTES:
        raise ModelFileError(f"{name} is too large: {_LIMIT}.")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:  # The bad bytes become surrogates, which are refused below.
        text = content.decode(errors="surrogateescape")
    try:
        _check_heading(name, read_strictly(text))
        file = _checked(text)
    except JsonError as error:
        if FORMAT not in text:
            raise _foreign(name, text) from None
        raise ModelFileError(f"The model file {name} is damaged: {_brief(error)}.") from None
    record = _as_saved(ModelRecord(**{name: getattr(file, name) for name in ModelRecord.__struct_fields__}))
    if (change := _change_in(file)) is None:
        return withdrawn(sealed(record))
    model = _dropping_claims(record, change, f"The model in {name} was edited.")
    assert model.origin is not None
    return replace(model, origin=replace(model.origin, as_written=replace(record, digest="")))


def write_model(record: ModelRecord, path: PathLike) -> None:
    """Write atomically. Equal models give equal bytes, and nothing is written that could not be read."""
    if change := change_since_fit(record):
        record = _dropping_claims(record, change, "The model is saved without its claims.")
    record = as_released(record)
    try:
        fields = to_plain(sealed(_as_saved(record)))
        if has_claims(record):
            fields["checksum"] = claims_checksum(record)
        first = {name: fields[name] for name in _FIRST_FIELDS if name in fields}
        text = readable_json({"format": FORMAT, "version": VERSION, **first, **fields})
        if len(text.encode(errors="replace")) > MAX_BYTES:
            raise JsonError(_LIMIT)
        read_strictly(text)
        _checked(text)
    except JsonError as error:
        raise ModelFileError(f"Cannot save the model as {shown_path(path)}: {_brief(error)}.") from None
    write_atomically(path, text)


def _as_saved(record: ModelRecord) -> ModelRecord:
    return replace(record, origin=record.origin and replace(record.origin, as_written=None))


def _change_in(file: _File) -> Change | None:
    if not has_claims(file):
        return None
    if file.digest and file.checksum:
        return change_since_fit(file) or (None if file.checksum == claims_checksum(file) else "claims")
    of_version_2 = (
        *(file.digest, file.checksum, file.training and file.training.features, file.profile),
        *(file.cautions, file.logistic, file.credit_scale, file.zones),
        *(file.cross_validation, file.change_path, file.validation),
        *(file.centres, file.periods, file.bootstrap, file.auc_by_size),
    )
    return "digest" if file.version > 1 or any(of_version_2) else None


def _dropping_claims(record: ModelRecord, change: Change, lead: str) -> ModelRecord:
    model = without_claims(record, change)
    assert model.origin is not None
    warn(f"{lead} {why_no_claims(model.origin)}")
    return model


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


def _checked(text: str) -> _File:
    try:
        file = msgspec.json.decode(text, type=_File)
    except (msgspec.MsgspecError, ArithmeticError) as error:
        raise JsonError(str(error).replace(" - at `$.", " at `")) from None
    if fault := find_fault(file):
        raise JsonError(fault)
    return file


def _brief(error: Exception) -> str:
    """A reason may quote the file, so keep it to one short line."""
    reason = " ".join(str(error).split()).rstrip(".").encode(errors="backslashreplace").decode()
    half = _LONGEST_REASON // 2
    return reason if len(reason) <= _LONGEST_REASON else f"{reason[:half]} ... {reason[-half:]}"
