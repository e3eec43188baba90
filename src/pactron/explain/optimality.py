"""What a search proved, in words."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR

from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.record import ModelRecord, Proof, Sampling
from pactron.core.wording import counted, listed
from pactron.explain.cards import answer
from pactron.explain.numbers import amount, percent_down, percent_exact

_STOPS = {
    "time_limit": "reached its time limit",
    "interrupted": "was interrupted",
    "aborted": "was aborted",
    "infeasible": "found that no card meets the constraints",
    "no_feasible_found": "stopped without a card that meets the constraints",
}


def proof_details(model: ModelRecord) -> Iterator[str]:
    proofs = model.proofs
    if len(proofs) == 1:
        yield from _proved(proofs[0])
    elif model.status == "optimal":
        yield "No list of cards can do better than that."
    else:
        yield (
            "Each card was searched on the rows that the cards before it leave, so its proof holds only "
            "given those cards. Another list, or another order, may do better."
        )
        for number, proof in enumerate(proofs, 1):
            value = proof.objective.value
            score = (
                counted(int(value), "error") if proof.objective.kind == "errors" else f"cost {amount(value)}"
            )
            yield f"Card {number}, {score}. {' '.join(_proved(proof))}"
    if model.hypothesis is not None:
        yield _kind(model.hypothesis, proofs)
        if limits := [*_constraints(model.hypothesis.constraints)]:
            yield f"Constraints: {'; '.join(limits)}."
    if limits := [*_error_limits(proofs[0])]:
        yield f"So only cards with {listed(limits)} on the training rows were compared."
        if model.hypothesis is not None and model.hypothesis.constraints.certified_minimums:
            yield "A card beyond that may also reach the certified rates, and do better."
    if model.training is not None and proofs[0].objective.kind == "cost":
        yield _cost(model, model.training.sampling)


def _proved(proof: Proof) -> Iterator[str]:
    by_errors = proof.objective.kind == "errors"
    if proof.status == "optimal":
        yield f"Proven: no card of its kind {'makes fewer errors' if by_errors else 'costs less'}."
    else:
        covered = percent_down(proof.covered)
        yield f"The search {_STOPS[proof.status]}, having covered {covered} of the sets of terms."
        facts = []
        if proof.proven_terms >= 1:
            facts.append(
                f"no card of its kind with at most {counted(proof.proven_terms, 'term')} does better"
            )
        elif proof.proven_terms == 0:
            facts.append("no constant prediction does better")
        if proof.lower_bound > 0 and by_errors:
            facts.append(f"no card of its kind makes fewer than {counted(int(proof.lower_bound), 'error')}")
        elif proof.lower_bound > 0:
            facts.append(f"no card of its kind costs less than {amount(proof.lower_bound, ROUND_FLOOR)}")
        yield f"Proven so far: {'; '.join(facts)}." if facts else "Nothing is proven so far."
    if proof.tolerance:
        slack = amount(proof.tolerance, ROUND_CEILING, 2)
        yield f"The costs were rounded for the search, so this holds to within {slack}."


def _kind(hypothesis: HypothesisClass, proofs: tuple[Proof, ...]) -> str:
    fewest, most = min(proof.candidates for proof in proofs), max(proof.candidates for proof in proofs)
    pool = counted(
        most,
        "candidate condition"
        if hypothesis.numeric == "cuts" and not hypothesis.constraints.steps
        else "candidate term",
    )
    if fewest < most:
        pool = f"{fewest:,} to {pool}"
    size = (
        "any number of terms"
        if hypothesis.max_terms is None or hypothesis.max_terms > most
        else f"at most {counted(hypothesis.max_terms, 'term')}"
    )
    limit = hypothesis.max_intercept
    start = (
        "any whole start"
        if limit is None
        else f"a start from {-limit} to {limit}"
        if limit
        else "a start of 0"
    )
    points = f"whole points from {-hypothesis.max_weight} to {hypothesis.max_weight}"
    return f"Its kind: {size} out of {pool}, with {points} and {start}."


def _constraints(limits: Constraints) -> Iterator[str]:
    if limits.required:
        yield f"uses {listed(limits.required)}"
    if limits.forbidden:
        yield f"does not use {listed(limits.forbidden, 'or')}"
    for column, (low, high) in sorted(limits.points.items()):
        yield f"points for {column} from {low} to {high}"
    if limits.max_terms_per_column is not None:
        yield f"at most {counted(limits.max_terms_per_column, 'term')} for each column"
    for group in limits.term_limits:
        yield f"at most {counted(group.max_terms, 'term')} from {listed(group.columns or ['no column'])}"
    for cuts in sorted(set(limits.cuts.values())):
        names = listed(name for name in sorted(limits.cuts) if limits.cuts[name] == cuts)
        yield f"{names} cut only at {listed(cuts, 'or')}" if cuts else f"{names} not cut"
    for column, levels in sorted(limits.levels.items()):
        yield f"{column} is tested only for {listed(levels or ['no level'], 'or')}"
    for step in sorted(set(limits.steps.values())):
        names = listed(name for name in sorted(limits.steps) if limits.steps[name] == step)
        yield f"{names} in steps of {step}"
    if limits.min_weight_fraction_leaf:
        share = percent_exact(limits.min_weight_fraction_leaf)
        yield f"each condition leaves at least {share} of the rows, by weight, on either side"
    source = "certified" if limits.certified_minimums else "training"
    for name, least in (("sensitivity", limits.min_sensitivity), ("specificity", limits.min_specificity)):
        if least is not None:
            yield f"{source} {name} of at least {percent_exact(least)}"


def _error_limits(proof: Proof) -> Iterator[str]:
    for most, noun in (
        (proof.max_false_negatives, "false negative"),
        (proof.max_false_positives, "false positive"),
    ):
        if most is not None:
            yield f"at most {counted(most, noun)}"


def _cost(model: ModelRecord, sampling: Sampling) -> str:
    if sampling.balanced:
        errors = "errors weighted so that every class weighs the same in all"
    elif sampling.class_costs and len(sampling.class_costs) == 2:
        false_positive, false_negative = map(amount, sampling.class_costs)
        errors = f"{false_positive} for each false positive and {false_negative} for each false negative"
    elif sampling.class_costs:
        errors = listed(
            f"{amount(cost)} for each missed case of {answer(model, label)}"
            for label, cost in enumerate(sampling.class_costs)
        )
    else:
        errors = "1 for each error"
    weights = f", times the row's {sampling.weight_column}" if sampling.weight_column else ""
    price = f", plus {amount(sampling.term_price)} for each term" if sampling.term_price else ""
    return f"The cost: {errors}{weights}{price}."
