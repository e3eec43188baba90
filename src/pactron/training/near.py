"""The card that a fit must stay near, in the words of the fit's table."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from pactron.base.errors import DataError, UsageError
from pactron.base.events import note_guesses
from pactron.base.messages import mention, quoted
from pactron.base.numbers import EXACT, PLAIN_NUMBER
from pactron.core.ancestry import lineage
from pactron.core.cards import Card, Term
from pactron.core.changes import with_whole_points
from pactron.core.columns import YES_NO, Column, NumberColumn, Table, TextColumn, fold
from pactron.core.conditions import InLevels, meaning
from pactron.core.hypothesis import Constraints, Near
from pactron.core.labels import Target
from pactron.core.modelfile import read_model
from pactron.core.record import ModelRecord, Training
from pactron.core.sample import Sample
from pactron.core.scoring import card_scores, holds_in
from pactron.evaluation.overlap import Seen, overlap_with_training
from pactron.tables.memory.matching import conform, specs_to_match
from pactron.tables.names import find_name
from pactron.tables.words import YES_NO_CODES, MissingWords
from pactron.training.checked_options import CheckedOptions
from pactron.wording.overlap import TOO_ALIKE


def starting_model(given: Any) -> ModelRecord:
    """`given` is a model, a fitted estimator or the path of a model file."""
    model = read_model(given) if isinstance(given, str | os.PathLike) else getattr(given, "model_", given)
    if not isinstance(model, ModelRecord):
        raise UsageError(f"{mention('near')} takes a model or the path of a model file, not {quoted(given)}.")
    if len(model.cards) > 1 or model.perceptron or model.dense:
        raise UsageError(f"{mention('near')} needs one card of points, for two classes.")
    return model


@dataclass(frozen=True)
class Start:
    """`seen` is whether the starting card has seen the rows, and `ancestors` are the tables that it has."""

    near: Near
    seen: Seen
    ancestors: tuple[Training, ...]

    def check(self, options: CheckedOptions) -> None:
        """Refuses what needs rows that are new to the starting card."""
        if self.near.fixed_beforehand:
            return
        unknown = self.seen.overlap == "unknown"
        why = self.seen.reason
        word = f" If it never saw them, say so with {mention('new_rows', True)}." * unknown
        for option, given in (("holdout", options.holdout), ("cross_validate", options.folds)):
            if given:
                raise UsageError(
                    f"{mention(option)} would flatter this fit, as the starting card may have seen the "
                    f"left-out rows. {why}{word}"
                )
        if options.prespecified:
            raise UsageError(
                f"The starting card {'may have been' if unknown else 'was'} fitted on these rows, so the "
                f"class is not prespecified.{word}"
            )
        if unknown:
            note_guesses(f"The certificate pays for the whole card, not just for its changes. {why}{word}")


def read_start(options: CheckedOptions, sample: Sample, constraints: Constraints) -> Start | None:
    if options.near is None or options.max_changes is None:
        return None
    model = starting_model(options.near)
    given = with_whole_points(_on_scale(model) if options.hypothesis().scale else model.cards[0])
    card = _starting_card(model, given, sample, constraints)
    seen = overlap_with_training(model, sample, read_for_it=False)
    if seen.may_hide:
        seen = Seen("unknown", TOO_ALIKE)
    intercept = given.intercept if options.has_usual_threshold else None
    near = Near(card, int(options.max_changes), not seen.bars(bool(options.new_rows)), intercept=intercept)
    start = Start(near, seen, lineage(model, same_table=seen.overlap == "all"))
    start.check(options)
    return start


def _on_scale(model: ModelRecord) -> Card:
    """The starting card in its printed points, which are those that a search on a credit scale gives."""
    card, scale = model.cards[0], model.credit_scale
    if scale is None:
        raise UsageError(
            "The starting card is on no credit scale, so its points cannot stay as they are on one. Fit "
            f"without {mention('near')}, or without the scale."
        )
    terms = tuple(replace(term, points=EXACT.multiply(term.points, scale.multiplier)) for term in card.terms)
    return Card(terms, EXACT.multiply(card.intercept, scale.multiplier))


def _starting_card(model: ModelRecord, card: Card, sample: Sample, constraints: Constraints) -> Card:
    _check_classes(model.target, sample.labels.target)
    columns = {spec.name: _column(spec.name, sample.table) for spec in model.columns}
    as_it_reads = Table.of(
        (conform(columns[spec.name], spec, MissingWords.of((), ())) for spec in specs_to_match(model)),
        sample.table.rows,
    )
    terms = []
    for term in filter(lambda term: term.points, card.terms):
        terms.append(_respelled(term, columns))
        if not _same_values(terms[-1], sample.table, term, as_it_reads):
            raise _unreadable(term, columns[term.column])
        if len(term.columns) > 1 and (constraints.max_columns or constraints.max_terms_per_column):
            raise UsageError(
                f"The starting card's term {quoted(term.text)} reads several columns, so it goes with "
                f"neither {mention('max_columns')} nor {mention('max_terms_per_column')}; limit "
                f"{mention('max_terms')} or {mention('max_changes')} instead."
            )
    return Card(tuple(terms), 0)


def _check_classes(start: Target, now: Target) -> None:
    theirs, ours = ([fold(str(label)) for label in target.classes] for target in (start, now))
    if theirs == ours[::-1]:
        raise UsageError(
            f"The starting card gives points for {quoted(start.classes[1])}, but this fit's positive label "
            f"is {quoted(now.classes[1])}; make them agree with the option {mention('positive')}."
        )


def _column(wanted: str, table: Table) -> Column:
    name = find_name(wanted, table.names)
    if name is None:
        raise DataError(f"The starting card reads {quoted(wanted)}, which is not among the table's columns.")
    return table[name]


def _respelled(term: Term, columns: dict[str, Column]) -> Term:
    """A typed card knows neither how a table spells its names and levels, nor if 0 and 1 are no and yes."""
    column = columns[term.column]
    term = replace(term, column=column.name)
    if term.parts:
        return replace(term, parts=tuple(_respelled(part, columns) for part in term.parts))
    if term.op == "missing":
        return term
    test = meaning(term)
    if isinstance(column, NumberColumn):
        return _on_numbers(term, test.levels, column) if isinstance(test, InLevels) else term
    if column.kind == "yesno":
        return _on_yes_and_no(term, column)
    if not isinstance(test, InLevels):
        raise _unreadable(term, column)
    spelled = {fold(level): level for level in column.levels}

    def spell(level: str) -> str:
        return level if level in column.levels else spelled.get(fold(level), level)

    levels, order = (tuple(map(spell, each)) for each in (term.levels, term.order))
    return replace(term, value=term.value and spell(term.value), levels=levels, order=order)


def _on_numbers(term: Term, levels: tuple[str, ...], column: Column) -> Term:
    numbers = [str(YES_NO.index(level)) if level in YES_NO else level for level in levels]
    if column.kind != "number" or not all(map(PLAIN_NUMBER.fullmatch, numbers)):
        raise _unreadable(term, column)
    parts = tuple(Term(column.name, "==", number) for number in numbers)
    either = parts[0] if len(parts) == 1 else Term(column.name, "any", parts=parts)
    return replace(either, points=term.points)


def _on_yes_and_no(term: Term, column: TextColumn) -> Term:
    if isinstance(test := meaning(term), InLevels):
        levels = [YES_NO[YES_NO_CODES[fold(each)]] for each in test.levels if fold(each) in YES_NO_CODES]
    elif term.is_condition:
        truths = holds_in(term, Table.of([NumberColumn(column.name, np.array([0.0, 1.0]))]))
        levels = [level for level, true in zip(YES_NO, truths, strict=True) if true]
    else:
        levels = ["yes"]
    if not levels:
        raise _unreadable(term, column)
    if len(set(levels)) > 1:
        return Term(column.name, "in", None, term.points, YES_NO)
    return Term(column.name, "=", levels[0], term.points)


def _same_values(term: Term, table: Table, typed: Term, as_typed: Table) -> bool:
    ours, theirs = card_scores(Card((term,), 0), table), card_scores(Card((typed,), 0), as_typed)
    return np.array_equal(ours.floats(), theirs.floats())


def _unreadable(term: Term, column: Column) -> DataError:
    holds = {"text": "text", "yesno": "yes and no"}.get(column.kind, f"{column.kind}s")
    return DataError(
        f"The starting card's term {quoted(term.text)} does not fit the way that this table writes "
        f"{quoted(column.name)}, which holds {holds}. Edit the card to match."
    )
