"""Dense perceptrons made at random, and their scores in Python's own integers."""

import math
import random
from decimal import Decimal
from fractions import Fraction

from pactron.base.numbers import EXACT, plain
from pactron.core.cards import Card, Term
from pactron.core.dense import Dense
from pactron.core.labels import Target
from pactron.core.record import ModelRecord
from tests.export.models import number

CLASSES = ((0, 1), (3, 4, 5, 6), ("walk", "*/ run", "sit"), (7, -2, 40), ("off", "on"))


def dense_of(inputs, weights, intercepts, specs, bits, classes):
    """`weights` has a row for each card, and `specs` a column for each input."""
    labels = [1] if len(classes) == 2 else range(len(classes))
    cards = tuple(
        Card(
            tuple(Term(t.column, t.op, t.value, w) for t, w in zip(inputs, row, strict=True) if w),
            intercept,
            label,
        )
        for row, intercept, label in zip(weights, intercepts, labels, strict=True)
    )
    read = {term.column for card in cards for term in card.terms}
    return ModelRecord(
        Target(classes),
        cards,
        tuple(spec for spec in specs if spec.name in read),
        tuple(spec.name for spec in specs),
        "first" if len(classes) == 2 else "highest",
        dense=Dense(bits, tuple(inputs), 1.0, 0.0, 1.0, 0.0),
    )


def power_of_two(exponent):
    return plain(Decimal(2**exponent) if exponent >= 0 else EXACT.scaleb(Decimal(5**-exponent), exponent))


def random_dense(seed, width=None, classes=None):
    """The model, and the lowest and highest count of its inputs in training."""
    draw = random.Random(seed)
    bits, classes = 2 + seed % 7, classes or CLASSES[seed % len(CLASSES)]
    low, high = draw.choice([(0, 16), (0, 255), (-128, 127), (0, 1023), (-2048, 2047), (-(2**30), 2**30)])
    shifts = draw.choice([[0], [2], [0, 1, 4], [0, 3, -1, -7]])
    inputs, specs = [], []
    for place in range(width or draw.choice((1, 3, 8, 13, 70))):
        name, shift = f"x{place}", draw.choice(shifts)
        inputs.append(Term(name, "per", power_of_two(shift)) if shift else Term(name, "times"))
        unit = Decimal(power_of_two(min(shift, 0)))
        specs.append(number(name, low * unit, high * unit, 9 * (shift < 0), had_missing=False))
    most, cards = 2 ** (bits - 1) - 1, len(classes) if len(classes) > 2 else 1
    is_read = [place == 0 or draw.random() < 0.9 for place in range(len(inputs))]
    weights = [[draw.randint(-most, most) * each for each in is_read] for _ in range(cards)]
    weights[0][0] = draw.choice((-most, most))
    size = draw.choice((0, 100, 30_000, 10**7))
    intercepts = [draw.randint(-size, size) for _ in range(cards)]
    if cards > 1 and seed % 2:  # Every row then has a tie.
        weights[-1], intercepts[-1] = weights[0], intercepts[0]
    return dense_of(inputs, weights, intercepts, specs, bits, classes), (low, high)


def unit_of(term):
    """What one count of the array is worth, in the models of `random_dense`."""
    return min(term.number, Decimal(1)) if term.op == "per" else Decimal(1)


def answer(model, row):
    """The scores and the place of the class, for exact cells by name."""

    def value(term):
        cell = Fraction(row[term.column])
        return math.floor(cell / Fraction(term.number)) if term.op == "per" else cell

    scores = [card.intercept + sum(term.points * value(term) for term in card.terms) for card in model.cards]
    return scores, int(scores[0] > 0) if len(scores) == 1 else scores.index(max(scores))
