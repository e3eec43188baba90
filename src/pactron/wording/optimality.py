"""What a search proved, and how a card differs from the one that it came from, in words."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import assert_never

from pactron.base.messages import counted, listed
from pactron.core.cards import Card
from pactron.core.changes import Added, Change, Dropped, Moved, Rescored, changes_between
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.core.objectives import objective_of
from pactron.core.optimum import Optimum
from pactron.core.record import ModelRecord, Proof, Sampling
from pactron.wording.cards import answer, shown_points
from pactron.wording.numbers import amount, exact, percent_down, percent_exact, percent_up
from pactron.wording.terms import Wording, term_text

_CLOSE = 1e-6  # A smaller share of a log loss is within the precision of the fit.

_STOPS = {
    "time_limit": "reached its time limit",
    "interrupted": "was interrupted",
    "aborted": "was aborted",
    "infeasible": "found that no card meets the constraints",
    "no_feasible_found": "stopped without a card that meets the constraints",
}


def change_sentences(model: ModelRecord, start: Card) -> Iterator[str]:
    """The changes that turn `start` into the model's card, one to a sentence."""
    changes = changes_between(start, model.cards[0])
    for number, change in enumerate(changes, 1):
        yield f"Change {number}: {_change(model, change)}."
    if not changes:
        yield "It has the same terms and points as the card that it started from."


def _change(model: ModelRecord, change: Change) -> str:
    term, points = term_text(change.term, model), shown_points(model, change.term.points)
    match change:
        case Added():
            return f"add {points} {'if' if change.term.is_condition else 'for'} {term}"
        case Dropped():
            return f"drop {term}"
        case Moved():
            return f"move {term} to {term_text(change.to, model)}"
        case Rescored():
            return f"give {term} {shown_points(model, change.points)} in place of {points}"
        case _:
            assert_never(change)


def distance_sentences(optimum: Optimum) -> Iterator[str]:
    """How far an edited card is from the proven best one."""
    if optimum.edited is None:
        return
    gap, best = optimum.edited - optimum.best, amount(optimum.best)
    rows = "" if optimum.holdout is None else ", on the rows that its fit did not hold out"
    objective = objective_of(optimum.objective)
    if abs(gap) <= _CLOSE * max(1, optimum.best) * objective.fits_risks:
        yield f"It does as well as the best card of this kind{rows}."
        return
    if optimum.objective == "errors":
        more = counted(int(abs(gap)), "more error" if gap > 0 else "fewer error")
        yield f"It makes {more} than the best card of this kind, which makes {best}{rows}."
    else:
        higher = f"{amount(abs(gap), digits=3)} {'higher' if gap > 0 else 'lower'}"
        yield f"Its {objective.noun} is {higher} than the {best} of the best card of this kind{rows}."
    if gap < 0:
        yield "So the edit took it outside the kind of card, or the constraints, that were searched."


def proof_details(model: ModelRecord) -> Iterator[str]:
    proofs = model.proofs
    by_loss = objective_of(proofs[0].objective.kind).fits_risks
    if len(proofs) == 1:
        yield from _proved_loss(proofs[0]) if by_loss else _proved(proofs[0])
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
        if limits := [*_constraints(model.hypothesis.constraints, Wording(model), by_loss)]:
            yield f"Constraints: {'; '.join(limits)}."
        if (near := model.hypothesis.near) is not None:
            yield from change_sentences(model, near.card)
    if by_loss:
        yield from _loss(model)
    elif limits := [*_error_limits(proofs[0])]:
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
        yield _stop(proof, _STOPS[proof.status])
        facts = _proven_sizes(proof, "prediction")
        if proof.lower_bound > 0 and by_errors:
            facts.append(f"no card of its kind makes fewer than {counted(int(proof.lower_bound), 'error')}")
        elif proof.lower_bound > 0:
            facts.append(f"no card of its kind costs less than {amount(proof.lower_bound, ROUND_FLOOR)}")
        yield f"Proven so far: {'; '.join(facts)}." if facts else "Nothing is proven so far."
    if proof.tolerance:
        slack = amount(proof.tolerance, ROUND_CEILING, 2)
        yield f"The costs were rounded for the search, so this holds to within {slack}."


def _proven_sizes(proof: Proof, constant: str) -> list[str]:
    if proof.proven_terms >= 1:
        return [f"no card of its kind with at most {counted(proof.proven_terms, 'term')} does better"]
    return [f"no constant {constant} does better"] if proof.proven_terms == 0 else []


def _stop(proof: Proof, how: str) -> str:
    if not proof.covered:
        return f"The search {how} before it had settled any of the sets of terms."
    share = "less than a millionth" if proof.covered < 1e-6 else percent_down(proof.covered)
    return f"The search {how}, having covered {share} of the sets of terms."


def _proved_loss(proof: Proof) -> Iterator[str]:
    if proof.status == "optimal":
        slack = f", to within {amount(proof.tolerance, ROUND_CEILING, 1)}" if proof.tolerance else ""
        yield f"Proven: no card of its kind has a lower log loss{slack}."
        return
    # It also stops before its time limit, once neither a proof nor a better card is in reach.
    yield _stop(proof, "stopped" if proof.status == "time_limit" else _STOPS[proof.status])
    facts = _proven_sizes(proof, "risk")
    if proof.lower_bound > 0 and proof.objective.value > 0:
        gap = percent_up(max(0.0, 1 - proof.lower_bound / proof.objective.value))
        floor = amount(proof.lower_bound, ROUND_FLOOR)
        facts.append(
            f"no card of its kind has a log loss below {floor}, so the gap is at most {gap} of the loss"
        )
    yield f"Proven so far: {'; '.join(facts)}." if facts else "Nothing is proven so far."


def _loss(model: ModelRecord) -> Iterator[str]:
    sampling = model.training.sampling if model.training else Sampling()
    weights = f", each times its {sampling.weight_column}" if sampling.weight_column else ""
    extras = [f"a ridge penalty of strength {exact(sampling.ridge)}"] if sampling.ridge else []
    if sampling.term_price:
        extras.append(f"{amount(sampling.term_price)} for each term")
    yield (
        f"The log loss measures how badly the risks fit. It is in nats, summed over the rows{weights}"
        f"{f', plus {listed(extras)}' if extras else ''}."
    )
    aims = [*_minimums(model.hypothesis.constraints)] if model.hypothesis else []
    choosers = [f"a {aim}" for aim in aims]
    if sampling.balanced or sampling.class_costs:
        choosers.append(f"the least cost, at {_error_costs(model, sampling)}")
    if choosers:
        yield f"The threshold was then chosen for {listed(choosers)}. The proof does not depend on it."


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
    if (columns := hypothesis.constraints.max_columns) is not None:
        size += f" on at most {counted(columns, 'column')},"
    sets = " Sets of levels are among the candidates." if hypothesis.level_sets else ""
    if hypothesis.near is not None:
        changes = counted(hypothesis.near.max_changes, "change")
        return (
            f"Its kind: cards within {changes} of the starting card, with {size} out of {pool}, "
            f"new {points} and {start}.{sets}"
        )
    return f"Its kind: {size} out of {pool}, with {points} and {start}.{sets}"


def _constraints(limits: Constraints, wording: Wording, by_loss: bool) -> Iterator[str]:
    def called(column: str) -> str:
        return wording.titles.get(column, column)

    if limits.required:
        yield f"uses {listed(map(called, limits.required))}"
    if limits.forbidden:
        yield f"does not use {listed(limits.forbidden, 'or')}"
    for column, (low, high) in sorted(limits.points.items()):
        yield f"points for {called(column)} from {low} to {high}"
    if limits.max_terms_per_column is not None:
        yield f"at most {counted(limits.max_terms_per_column, 'term')} for each column"
    for group in limits.term_limits:
        names = listed([*map(called, group.columns)] or ["no column"])
        yield f"at most {counted(group.max_terms, 'term')} from {names}"
    for cuts in sorted(set(limits.cuts.values())):
        names = listed(called(name) for name in sorted(limits.cuts) if limits.cuts[name] == cuts)
        yield f"{names} cut only at {listed(cuts, 'or')}" if cuts else f"{names} not cut"
    for column, levels in sorted(limits.levels.items()):
        yield f"{called(column)} is tested only for {listed(levels or ['no level'], 'or')}"
    for step in sorted(set(limits.steps.values())):
        names = listed(called(name) for name in sorted(limits.steps) if limits.steps[name] == step)
        yield f"{names} in steps of {step}"
    for column, order in sorted(limits.order.items()):
        yield f"{called(column)} in the order {', '.join(order)}"
    for codes in sorted(set(filter(None, limits.special.values()))):
        names = listed(called(name) for name in sorted(limits.special) if limits.special[name] == codes)
        yield f"no cut applies to {listed(codes, 'or')} in {names}"
    if limits.no_missing_terms:
        yield 'no term says "is missing"'
    if limits.min_weight_fraction_leaf:
        share = percent_exact(limits.min_weight_fraction_leaf)
        if limits.max_columns is None:
            yield f"each condition leaves at least {share} of the rows, by weight, on either side"
        else:
            yield f"each bin holds at least {share} of the rows, by weight"
    if not by_loss:
        yield from _minimums(limits)


def _minimums(limits: Constraints) -> Iterator[str]:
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


def _error_costs(model: ModelRecord, sampling: Sampling) -> str:
    if sampling.balanced:
        return "errors weighted so that every class weighs the same in all"
    if not sampling.class_costs:
        return "1 for each error"
    if len(sampling.class_costs) == 2:
        false_positive, false_negative = map(amount, sampling.class_costs)
        return f"{false_positive} for each false positive and {false_negative} for each false negative"
    return listed(
        f"{amount(cost)} for each missed case of {answer(model, label)}"
        for label, cost in enumerate(sampling.class_costs)
    )


def _cost(model: ModelRecord, sampling: Sampling) -> str:
    weights = f", times the row's {sampling.weight_column}" if sampling.weight_column else ""
    price = f", plus {amount(sampling.term_price)} for each term" if sampling.term_price else ""
    return f"The cost: {_error_costs(model, sampling)}{weights}{price}."
