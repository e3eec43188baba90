"""What both kinds of query make of a score: the class, the risk, the zone and the reasons."""

from collections.abc import Sequence

from pactron.core.record import ModelRecord
from pactron.core.scales import LEAST_RISK, Logistic
from pactron.export.names import typed_labels
from pactron.export.sql.dialect import Dialect, chain, chunks, indented, lines

_WIDEST_LOGIT = 36  # Beyond it a risk is at its limit, and PostgreSQL's exp() would come to fail.


def prediction(dialect: Dialect, model: ModelRecord, totals: list[str]) -> str:
    labels = [dialect.label(label) for label in typed_labels(model)]
    answers = [(total, labels[card.label]) for total, card in zip(totals, model.cards, strict=True)]
    if model.rule == "first":
        cases = [f"  WHEN {total} > 0 THEN {label}" for total, label in answers]
        return lines("CASE", *cases, f"  WHEN {totals[-1]} <= 0 THEN {labels[model.default_label]}", "END")
    if dialect.greatest is None:
        cases = [
            f"  WHEN {' AND '.join(f'{total} >= {other}' for other in totals if other != total)} THEN {label}"
            for total, label in answers
        ]
        return lines("CASE", *cases, "END")
    while len(totals) > 1:
        totals = [
            f"{dialect.greatest}({', '.join(group)})" if len(group) > 1 else group[0]
            for group in chunks(totals)
        ]
    return lines(f"CASE {totals[0]}", *(f"  WHEN {total} THEN {label}" for total, label in answers), "END")


def risk(dialect: Dialect, curve: Logistic, score: str) -> str:
    slope, offset, least, most = (
        repr(value) + "e0" * ("e" not in repr(value))
        for value in map(float, (curve.slope, curve.offset, LEAST_RISK, 1 - LEAST_RISK))
    )
    logit = f"{slope} * CAST({score} AS {dialect.double_type}) + {offset}"
    return lines(
        "CASE",
        f"  WHEN {logit} < -{_WIDEST_LOGIT} THEN {least}",
        f"  WHEN {logit} > {_WIDEST_LOGIT} THEN {most}",
        f"  ELSE 1 / (1 + exp(-({logit})))",
        "END",
    )


def zone(dialect: Dialect, model: ModelRecord, total: str, limits: Sequence[object]) -> str:
    """`limits` part the zones, in the units of `total`."""
    names = [dialect.string(each.name) for each in model.zones]
    cases = (f"  WHEN {total} <= {limit} THEN {name}" for limit, name in zip(limits, names, strict=False))
    return lines("CASE", *cases, f"  WHEN {total} IS NOT NULL THEN {names[-1]}", "END")


def reason_rank(losses: list[str], own: int) -> str:
    """The place, from 1, of a column among a row's reasons. NULL where it lost nothing."""
    ahead = [
        f"CASE WHEN {other} {'>=' if index < own else '>'} {losses[own]} THEN 1 ELSE 0 END"
        for index, other in enumerate(losses)
        if index != own
    ]
    return lines(f"CASE WHEN {losses[own]} > 0 THEN", indented(chain("+", ["1", *ahead])), "END")


def reason(dialect: Dialect, ranks: dict[str, str], place: int) -> str:
    """The name of the column that has this place. `ranks` has each column's `reason_rank`."""
    cases = [f"  WHEN {rank} = {place} THEN {dialect.string(name)}" for name, rank in ranks.items()]
    return lines("CASE", *cases, "END") if cases else "NULL"


def any_true(dialect: Dialect, tests: list[str]) -> str:
    """A truth value that is never NULL."""
    return lines("CASE WHEN", indented(chain("OR", tests)), f"THEN {dialect.true} ELSE {dialect.false} END")
