"""The steps of a verification: read the rows as the model did, audit it, and repeat its proofs."""

from contextlib import suppress
from dataclasses import replace as changed

from pactron.assessment.readers import as_in_training
from pactron.assessment.sampling import SplitSample
from pactron.core.claims import change_since_fit, why_no_claims
from pactron.core.columns import Column, LazyColumns, Table
from pactron.core.errors import DataError, ModelFileError, UsageError
from pactron.core.record import ColumnSpec, Feature, ModelRecord, Origin, Sampling, Training
from pactron.core.sample import Sample
from pactron.core.wording import quoted_list
from pactron.search.problem import SearchSettings
from pactron.verification.audit import Audit
from pactron.verification.reproof import repeat_proofs
from pactron.verification.result import Optimality, Verification


def verify(model: ModelRecord, sample: Sample, search: SearchSettings | None = None) -> Verification:
    """Work out again every claim that needs no search, and with `search` the proofs too.

    `sample` is the whole training table, held-out rows included, with all of the model's features.
    """
    if change := change_since_fit(model):
        return _of_changed(Origin(change, as_written=model), sample)
    if model.training is None and model.origin is not None:
        return _of_changed(model.origin, sample)
    return _verified(model, sample, search)


def _of_changed(origin: Origin, sample: Sample) -> Verification:
    """A changed model never verifies. Where its old claims are at hand, this says which of them fail."""
    changed_model = f"The model was edited. {why_no_claims(origin)}"
    if origin.as_written is not None and origin.as_written.training is not None:
        with suppress(UsageError, DataError):
            found = _verified(origin.as_written, sample, None)
            return Verification((changed_model, *found.mismatches), found.checked, "not_claimed")
    return Verification((changed_model,), (), "not_claimed")


def _verified(model: ModelRecord, sample: Sample, search: SearchSettings | None) -> Verification:
    stated = training_of(model)
    _check_side_columns(stated.sampling, sample)
    if absent := [name for name in model.features if name not in sample.table.columns]:
        raise DataError(f"That takes every column of the fit, and {quoted_list(absent)} could not be read.")
    paid_for = len(model.features) if stated.sampling.prespecified else sample.table_columns
    sample = changed(
        sample, table=_as_the_model_reads(sample.table, model), table_columns=stated.table_columns
    )
    audit = Audit(model, stated, SplitSample.of(sample, stated.sampling))
    mismatches = list(dict.fromkeys(audit.mismatches(paid_for)))
    optimality: Optimality = "not_rechecked" if model.proofs else "not_claimed"
    if search is not None and model.proofs and not mismatches:
        optimality, mismatches = repeat_proofs(model, audit.card_rows, search)
    return Verification(tuple(mismatches), _checked(model), optimality, _unchecked(model))


def training_of(model: ModelRecord) -> Training:
    if model.fitted_on is None:
        raise ModelFileError("The model says nothing of its training rows, so there is nothing to verify.")
    return model.fitted_on


def _check_side_columns(sampling: Sampling, sample: Sample) -> None:
    for option, stated, given in (
        ("sample_weight", sampling.weight_column, sample.weights),
        ("counts", sampling.count_column, sample.counts),
        ("groups", sampling.group_column, sample.groups),
    ):
        if stated is not None and given is None:
            raise UsageError(f"The model was fitted with {option}; give the same to verify it.")
        if stated is None and given is not None:
            raise UsageError(f"The model was fitted without {option}; leave that out to verify it.")


def _as_the_model_reads(table: Table, model: ModelRecord) -> Table:
    """The certificate pays for the model's way of reading a column, however this copy spells it."""
    training, table = training_of(model), as_in_training(model, table)
    described: tuple[Feature | ColumnSpec, ...] = (*training.features, *model.columns)
    spellings = training.spellings | {spec.name: spec.spelling for spec in described}

    def load(name: str) -> Column:
        column = table[name]
        return changed(column, spelling=spellings.get(name, column.spelling))

    return Table(LazyColumns(dict.fromkeys(model.features), load), table.rows)


def _unchecked(model: ModelRecord) -> tuple[str, ...]:
    parts = {
        "the rows behind the zones": any(zone.claim and not zone.claim.held_out for zone in model.zones),
        "the cross-validation": model.cross_validation,
    }
    return tuple(name for name, present in parts.items() if present)


def _checked(model: ModelRecord) -> tuple[str, ...]:
    claims = [zone.claim for zone in model.zones if zone.claim]
    parts = {
        "the rows": training_of(model).fingerprint,
        "the errors": True,
        "the certificate": model.certificate,
        "the class of cards": model.hypothesis,
        "the objective": model.proofs,
        "the risks": model.risk or model.class_shares,
        "the paths": model.size_path or model.weight_path or model.change_path,
        "the alternatives": model.alternatives,
        "the validation": model.validation,
        "the zones": any(claim.held_out for claim in claims),
    }
    return tuple(name for name, present in parts.items() if present)
