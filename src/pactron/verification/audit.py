"""Every claim of a model that needs no search, set against its table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict, astuple, replace

from pactron.base.errors import DataError, UsageError
from pactron.base.messages import counted, mention, quoted_list
from pactron.base.numbers import SAFE_DIGITS
from pactron.core.ancestry import one_way
from pactron.core.cards import Card
from pactron.core.certificate import Certificate
from pactron.core.hypothesis import HypothesisClass
from pactron.core.record import ColumnSpec, ModelRecord, Proof, Training, Variant
from pactron.core.sample import Sample
from pactron.core.scales import Cox
from pactron.core.scoring import card_scores
from pactron.core.zones import claims_in_force
from pactron.evaluation.certify import METHODS, accepted_codes, code_of, method_name
from pactron.evaluation.confusion import count_errors
from pactron.evaluation.fingerprint import has_digest, match_training
from pactron.evaluation.measures import validate_holdout
from pactron.evaluation.overlap import sketches_agree
from pactron.evaluation.row_keys import what_it_takes
from pactron.evaluation.splits import SplitSample
from pactron.theory.binomial import allowed_misses
from pactron.theory.code import NEWEST_CODE
from pactron.training.card_rows import CardRows, Limits, training_limits
from pactron.training.costs import reported
from pactron.training.findings import holdout_zones, with_estimates, with_findings
from pactron.training.fitter import certifies_minimums
from pactron.training.losses import curve_rows, first_rows
from pactron.training.variants import class_of
from pactron.verification.dense import dense_mismatches
from pactron.verification.membership import breaches
from pactron.verification.missing_cells import broken_rules

Mismatches = Iterator[str]


# Another machine's logarithms differ in their last digits, and sums of weights with the order of the rows.
BOUND_TOLERANCE = 1e-13
SUM_TOLERANCE = 1e-9

_SAME_FIT = 1e-6  # The figures of calibration are found by iteration.

_SURE_DECIMALS = 8
_SAME_RISK = 1e-6
_LAST_DIGITS = "Some numbers differ in their last digits; have pandas read with float_precision='round_trip'."


def differences(where: str, stated: object, found: object, tolerance: float = BOUND_TOLERANCE) -> Mismatches:
    """Where two values of a model file differ. A list is followed only to its first entry that does."""
    if isinstance(stated, msgspec.Struct) and type(stated) is type(found):
        for name in stated.__struct_fields__:
            yield from differences(f"{where}.{name}", getattr(stated, name), getattr(found, name), tolerance)
    elif isinstance(stated, tuple) and isinstance(found, tuple):
        if len(stated) != len(found):
            yield f"{where} has a length of {len(stated):,}, but the table gives {len(found):,}."
            return
        for index, pair in enumerate(zip(stated, found, strict=True)):
            if different := list(differences(f"{where}[{index}]", *pair, tolerance)):
                yield from different
                return
    elif not _same(stated, found, tolerance):
        yield f"{where} is {_shown(stated)}, but the table gives {_shown(found)}."


def _same(stated: object, found: object, tolerance: float) -> bool:
    if isinstance(found, float) and isinstance(stated, int | float):
        return abs(stated) < 1e308 and math.isclose(stated, found, rel_tol=tolerance)
    return stated == found


def _shown(value: Any) -> str:
    if isinstance(value, msgspec.Struct):
        return "present"
    return "none" if value is None else repr(value) if isinstance(value, str) else str(value)


def _nearly(stated: object, found: object) -> bool:
    if isinstance(stated, msgspec.Struct) and isinstance(found, msgspec.Struct):
        return _nearly(astuple(stated), astuple(found))
    if isinstance(stated, tuple) and isinstance(found, tuple):
        return len(stated) == len(found) and all(map(_nearly, stated, found))
    return isinstance(stated, float) and isinstance(found, float) and abs(stated - found) < _SAME_FIT


def validation_mismatches(model: ModelRecord, rows: SplitSample) -> Mismatches:
    if (stated := model.validation) is None:
        return
    found, certified = None, model.certificate is not None
    if rows.held_out is not None:
        found = validate_holdout(model, rows.held_out, rows.sampling, certified=certified, like=stated)
    if found is not None:
        close = {
            name: value
            for name, value in asdict(stated.calibration).items()
            if name != "bands" and _nearly(value, getattr(found.calibration, name))
        }
        found = replace(found, calibration=replace(found.calibration, **close))
    yield from differences("validation", stated, found, SUM_TOLERANCE)


def zone_mismatches(model: ModelRecord, rows: SplitSample) -> Mismatches:
    """Zones from another table cannot be counted again, but their counts must earn their claims."""
    claims = {zone.claim.rate: zone.claim for zone in model.zones if zone.claim}
    if claims_in_force(model.zones, model.cards) != model.zones:
        yield "The zones were certified for another card, or for other limits."
    for rate, claim in claims.items():
        allowed = allowed_misses(
            claim.class_rows, claim.lower, confidence=claim.confidence, models=claim.models or 1
        )
        if allowed is None or claim.errors > allowed:
            yield f"The counts of a zone do not certify its {rate}."
    if not any(claim.held_out for claim in claims.values()):
        return
    if rows.held_out is None:
        yield "The zones are said to rest on held-out rows, but the fit had none."
        return
    least = {str(rate): claim.lower for rate, claim in claims.items()}
    found = holdout_zones(
        model, rows.held_out, rows.sampling, least.get("sensitivity"), least.get("specificity")
    )
    yield from differences("zones", model.zones, found.zones, SUM_TOLERANCE)


def _in_columns(names: list[str], only_in_gaps: bool) -> str:
    hint = " A level such as 'None' is missing on one side; pandas keeps it with keep_default_na=False."
    which = "column" if len(names) == 1 else "columns"
    return (
        f"The table is not the one that the model was fitted on: it differs in the {which} "
        f"{quoted_list(names)}.{hint * only_in_gaps}"
    )


def _has_same_times(stated: Cox, found: Cox) -> bool:
    return stated.times == found.times and np.allclose(stated.shares, found.shares, 0, 2 * _SAME_RISK)


def _comparable(model: ModelRecord, found: ModelRecord, exactly: bool) -> Iterator[ColumnSpec]:
    """The model's columns, less what need not agree.

    For floats of full precision, a perceptron states only an upper limit on a column's decimals. Unless the
    table is `exactly` that of the fit, the last digits of a range may differ.
    """
    recounted = {spec.name: spec for spec in found.columns}
    for spec in model.columns:
        other = recounted.get(spec.name, spec)
        if not exactly and spec.decimals > _SURE_DECIMALS:
            yield replace(spec, low=other.low, high=other.high, decimals=other.decimals)
        elif model.perceptron is not None and spec.decimals > max(SAFE_DIGITS, other.decimals):
            yield replace(spec, decimals=other.decimals)
        else:
            yield spec


@dataclass(eq=False)
class Audit:
    """`rows` are split as the model says."""

    model: ModelRecord
    stated: Training
    rows: SplitSample

    @property
    def training(self) -> Sample:
        return self.rows.training

    @cached_property
    def card_rows(self) -> CardRows:
        hypothesis = self.model.hypothesis
        return first_rows(self.training, self.stated.sampling, hypothesis.scale if hypothesis else None)

    def mismatches(self, paid_for: int) -> Mismatches:
        rows = self.rows.whole
        match = match_training(self.model, rows.table, rows.labels, rows.counts)
        differing = [
            feature.name
            for feature in self.stated.features
            if not has_digest(feature, rows.table[feature.name], rows)
        ]
        if differing and (match == "same" or len(differing) < len(self.stated.features)):
            yield _in_columns(differing, only_in_gaps=match == "same")
            return
        if match == "different":
            yield (
                "The table is not the one that the model was fitted on, or the cards read other columns. "
                "To test the model on new rows, use evaluate."
            )
            return
        draw = self.stated.sampling.draw
        if draw is not None and draw.as_written and rows.keys is not None and rows.keys.draw != draw:
            yield f"{what_it_takes(draw)} These rows differ from that table, or in some number's last digits."
            return
        if self.stated.table_columns < paid_for:
            yield (
                f"The certificate pays for a choice among {counted(self.stated.table_columns, 'column')}, "
                f"but the table has {paid_for:,}. Name those that the fit never saw with "
                f"{mention('added_column')}."
            )
        for check in (
            self._findings,
            self._class,
            self._certificate,
            self._curve,
            self._threshold,
            self._proofs,
            self._variants,
            self._held_out,
        ):
            try:
                yield from check()
            except (UsageError, DataError) as error:
                yield error.message

    def _findings(self) -> Mismatches:
        model, stated = self.model, self.stated
        found = with_findings(model, self.rows, version_1=not stated.features, coarse=stated.coarsened)
        recounted = found.training
        assert recounted is not None
        exactly = one_way(stated.fingerprint) in ("", recounted.fingerprint)
        nearly = bool(stated.features) and one_way(stated.loose_fingerprint) == recounted.loose_fingerprint
        if not (exactly or nearly):
            yield "The table is not the one that the model was fitted on, in columns that no card reads."
        elif not exactly and (self.rows.held_out is not None or self.training.groups is not None):
            yield f"The rows that were drawn depend on every digit. {_LAST_DIGITS}"
        if (stated.errors, stated.rows) != (recounted.errors, recounted.rows):
            yield (
                f"The model states {counted(stated.errors, 'error')} on {counted(stated.rows, 'row')}, "
                f"but makes {recounted.errors:,} on {recounted.rows:,}."
            )
        else:
            yield from differences("training.confusion", stated.confusion, recounted.confusion)
        if not sketches_agree(model, stated, recounted, self.rows.whole):
            yield "The sketch of the training rows is not that of the table."
        yield from differences("columns", tuple(_comparable(model, found, exactly)), found.columns)
        for name in ("risk", "score_counts", "cutoffs", "class_shares", *["profile"] * exactly):
            if getattr(model, name):
                yield from differences(name, getattr(model, name), getattr(found, name), SUM_TOLERANCE)

    def _class(self) -> Mismatches:
        if self.model.dense is not None:
            yield from dense_mismatches(self.model, self.model.dense, self.training, self.stated.sampling)
        if self.model.hypothesis is not None:
            yield from self._members("The", self.model.cards, self.model.hypothesis)

    def _members(self, whose: str, cards: tuple[Card, ...], hypothesis: HypothesisClass) -> Mismatches:
        rows, constraints = self.training, hypothesis.constraints
        limits = training_limits(constraints, rows) if len(cards) == 1 else Limits()
        for card_rows, card in zip(self.card_rows.along(cards), cards, strict=True):
            problem = card_rows.problem(card.label, hypothesis, limits).cases
            clauses = breaches(
                card,
                hypothesis,
                problem.table,
                list(problem.terms or ()),
                weights=problem.row_costs,
                counts=problem.counts,
                log_loss=card_rows.objective.fits_risks,
            )
            yield from (f"{whose} card {clause}." for clause in chain(clauses, broken_rules(card, problem)))
        if constraints.min_sensitivity is None and constraints.min_specificity is None:
            return
        if len(cards) > 1:
            yield "Minimum rates need two classes."
        elif constraints.certified_minimums:
            if not certifies_minimums(self._on_training_rows(cards), constraints):
                yield f"{whose} card's certified rates fall short of the stated minimums."
        elif not self.card_rows.within(cards[0], limits):
            yield f"{whose} card's training rates fall short of the stated minimums."

    def _on_training_rows(self, cards: tuple[Card, ...]) -> Certificate:
        method = METHODS[method_name(replace(self.stated.sampling, holdout=None))]
        version = code_of(self.model, self.stated.sampling)
        return method.certify(replace(self.model, cards=cards), self.rows, version)

    def _certificate(self) -> Mismatches:
        model, sampling, stated = self.model, self.stated.sampling, self.model.certificate
        found: Certificate | None = None
        if model.perceptron is not None:
            from pactron.training.rosenblatt import repeat_run

            run, found = repeat_run(model, self.training, sampling)
            yield from differences("perceptron", model.perceptron, run or model.perceptron, SUM_TOLERANCE)
        if stated is None:
            return
        if model.perceptron is None or sampling.holdout is not None:
            method = METHODS.get(stated.method)
            if method is None or method.held_out != (sampling.holdout is not None):
                yield from differences("certificate.method", stated.method, method_name(sampling))
                return
            found = method.certify(model, self.rows, stated.code_version)
            if (version := stated.code_version) not in accepted_codes(model, sampling):
                yield f"certificate.code_version is {version}, but this class is priced by {NEWEST_CODE}."
        yield from differences("certificate", stated, found)

    def _held_out(self) -> Mismatches:
        if (withheld := self.model.withheld) is not None:
            found = with_estimates(withheld, self.model, self.rows)
            yield from differences("withheld", withheld, found, SUM_TOLERANCE)
        yield from validation_mismatches(self.model, self.rows)
        yield from zone_mismatches(self.model, self.rows)

    def _curve(self) -> Mismatches:
        """Risks are compared, as rows that the score separates leave the slope itself loose."""
        model, scale = self.model, self.model.credit_scale
        if model.hypothesis is None or len(model.cards) > 1:
            return
        wanted = None if scale is None else scale.request
        rows = curve_rows(self.training, self.stated.sampling, model.hypothesis, wanted)
        curve, found = (None, None) if rows is None else rows.curve(model.cards[0], wanted)
        yield from differences("credit_scale", scale, found)
        if curve is None or type(model.curve) is not type(curve):
            yield from differences("cox" if model.cox else "logistic", model.curve, curve)
            return
        assert model.curve is not None
        scores = card_scores(model.cards[0], self.training.table).floats()
        if np.abs(curve.risk(scores) - model.curve.risk(scores)).max() > _SAME_RISK:
            yield f"The {'Cox' if model.cox else 'logistic'} curve is not the one that fits these rows."
        elif isinstance(curve, Cox) and model.cox and not _has_same_times(model.cox, curve):
            yield "The risks by earlier times are not those of these rows."

    def _threshold(self) -> Mismatches:
        """A risk score decides its rows as its stated rule does. Certified minimums have their own check."""
        rows, hypothesis = self.card_rows, self.model.hypothesis
        if hypothesis is None or not rows.objective.fits_risks or hypothesis.constraints.certified_minimums:
            return
        card = self.model.cards[0]
        limits = training_limits(hypothesis.constraints, self.training)
        if not rows.within(card, limits):  # The check of the class says so.
            return
        found = rows.finished(card, hypothesis, limits)
        if rows.errors_by_class(found) != rows.errors_by_class(card):
            yield f"The card starts at {card.intercept}, but its threshold's rule gives {found.intercept}."

    def _proofs(self) -> Mismatches:
        model = self.model
        if not model.proofs or model.hypothesis is None:
            return
        each_card_rows = self.card_rows.along(model.cards)
        for index, (card_rows, card, proof) in enumerate(
            zip(each_card_rows, model.cards, model.proofs, strict=True)
        ):
            where = f"proofs[{index}]"
            yield from differences(
                where,
                proof,
                self._restated(card_rows, card, proof, model.hypothesis),
                SUM_TOLERANCE if card_rows.objective.fits_risks else BOUND_TOLERANCE,
            )
            if proof.status in ("infeasible", "no_feasible_found"):
                yield f"{where}.status is {proof.status}, but there is a card."
            if proof.lower_bound > proof.objective.value:
                yield f"{where}.lower_bound is above the objective of the card itself."
            if not self.card_rows.within(model.cards[0], Limits.of(proof)):
                yield f"The card makes more errors than the limits of {where} allow."

    def _restated(self, card_rows: CardRows, card: Card, proof: Proof, hypothesis: HypothesisClass) -> Proof:
        found = card_rows.restated(proof, card)[0]
        if proof.proven_terms >= 0:  # A card for which there was no time was offered no terms.
            problem = card_rows.problem(card.label, hypothesis, Limits.of(proof))
            found = replace(found, candidates=len(problem.usable_terms()))
        if proof.status == "optimal":
            found = replace(found, lower_bound=reported(card_rows.as_searched(card)), covered=1.0)
        if not card_rows.limits_steer_search:
            return replace(found, max_false_positives=None, max_false_negatives=None)
        if hypothesis.constraints.certified_minimums:
            return found
        limits = training_limits(hypothesis.constraints, self.training)
        return replace(found, max_false_positives=limits[0], max_false_negatives=limits[1])

    def _variants(self) -> Mismatches:
        for name in ("size_path", "weight_path", "alternatives", "change_path"):
            for index, variant in enumerate(getattr(self.model, name)):
                yield from self._variant(f"{name}[{index}]", variant)

    def _variant(self, where: str, variant: Variant) -> Mismatches:
        error_upper = None if self.model.withheld else self._on_training_rows(variant.cards).error_upper
        assert self.model.hypothesis is not None
        hypothesis = class_of(variant, self.model.hypothesis)
        yield from self._members(f"In {where}, the", variant.cards, hypothesis)
        cost = None if self.card_rows.kind == "errors" else reported(self.card_rows.total(variant.cards))
        errors = count_errors(variant.cards, self.training)
        yield from differences(
            where, variant, replace(variant, errors=errors, error_upper=error_upper, cost=cost)
        )
