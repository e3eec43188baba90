"""A claim belongs to one card. A digest ties the two together, and a changed model loses its claims.

This guards against mistakes, not forgery: anyone can compute a digest. Only `verify` shows that claims hold.
"""

import json
from decimal import Decimal
from hashlib import blake2b
from typing import Any, TypeVar

from msgspec.structs import replace

from pactron.base.jsontext import to_plain
from pactron.base.numbers import plain
from pactron.core.ancestry import remembered, without_sketches
from pactron.core.cards import columns_of
from pactron.core.record import Change, ModelRecord, Origin
from pactron.core.withholding import as_released, withdrawn

Record = TypeVar("Record", bound=ModelRecord)

# Each field that holds a claim or a finding, with its value in a model that has none.
_NO_CLAIMS: dict[str, Any] = {
    **dict.fromkeys(("hypothesis", "perceptron", "certificate", "training", "profile")),
    **dict.fromkeys(("cross_validation", "validation", "optimum", "withheld", "not_cross_validated")),
    **dict.fromkeys(("proofs", "risk", "score_counts", "class_shares", "cautions", "cutoffs"), ()),
    **dict.fromkeys(("size_path", "weight_path", "alternatives", "change_path", "auc_by_size"), ()),
    **dict.fromkeys(("centres", "periods", "bootstrap", "dense", "widths")),
}
_NO_SCALES: dict[str, Any] = {"logistic": None, "credit_scale": None, "zones": (), "cox": None}
_CAUSES: dict[Change, str] = {
    "cards": "Its cards, or the way that they read the columns, were changed after the fit",
    "scales": "Its risk curve, credit scale or zones were changed after the fit",
    "claims": "The claims in its file were changed after the fit",
    "digest": "Its file has lost the digest that ties the claims to the cards",
}


def has_claims(model: ModelRecord) -> bool:
    return any(getattr(model, name) for name in _NO_CLAIMS)


def without_claims(model: Record, change: Change) -> Record:
    """What is left of `model` after a change. It still knows its training table, as `origin`."""
    origin = Origin(change, remembered(model)) if has_claims(model) else model.origin
    model = replace(model, **_NO_CLAIMS, digest="", origin=origin)
    if change != "cards":
        return model
    read = set(columns_of(model.cards))
    return replace(model, **_NO_SCALES, columns=tuple(spec for spec in model.columns if spec.name in read))


def sealed(model: Record) -> Record:
    """`model` with the digest of its cards. Only code that has just worked out the claims may call this."""
    return replace(model, digest=_digest(model) if has_claims(model) else "")


def amended(model: Record, **fields: Any) -> Record:
    """`replace`, for what pactron itself adds to a fitted model, such as zones. The claims stay in force."""
    return sealed(replace(in_force(model), **fields))


def change_since_fit(model: ModelRecord) -> Change | None:
    """None also for a model without a digest, which was put together by hand."""
    if not model.digest or not has_claims(model) or model.digest == (digest := _digest(model)):
        return None
    return "scales" if model.digest.split("-")[0] == digest.split("-")[0] else "cards"


def in_force(model: Record) -> Record:
    """`model`, less its claims if it was changed after they were made, and less any false bounds."""
    change = change_since_fit(model)
    return withdrawn(model) if change is None else without_claims(model, change)


def why_no_claims(origin: Origin) -> str:
    return f"{_CAUSES[origin.change]}, so its proof, certificate and risks no longer apply."


def claims_checksum(model: ModelRecord) -> str:
    """Of the claims themselves, for the model file. The sketches and profile may be deleted, for privacy."""
    training = model.training and without_sketches(model.training)
    model = replace(model, training=training, profile=None)
    return _hash({name: value for name in _NO_CLAIMS if (value := getattr(model, name))})


def _digest(model: ModelRecord) -> str:
    """Two hashes: of all that decides a row's score and label, and of the other readings of the score."""
    model = as_released(model)
    columns = {spec.name: replace(spec, title=None, unit=None) for spec in model.columns}
    reading = {} if model.training is None else model.training.reading
    rule = (model.cards, model.rule, model.target, model.features, columns, reading)
    scales = [getattr(model, name) for name in _NO_SCALES if name != "cox" or model.cox]
    return f"{_hash(rule)}-{_hash(scales)}"


def _hash(value: Any) -> str:
    """The same for 2 and 2.0, and for any order of keys, as programs that reformat JSON change those."""
    exact = json.loads(json.dumps(to_plain(value)), parse_int=Decimal, parse_float=Decimal)
    text = json.dumps(exact, sort_keys=True, default=plain)
    return blake2b(text.encode(), digest_size=8).hexdigest()
