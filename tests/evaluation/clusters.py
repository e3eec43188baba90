"""Tables of related rows, and honest tables that resemble them."""

import numpy as np

from tests.evaluation.tables import labels_of, sample_of, table_of


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def clustered(random, with_identifier=True):
    """Units whose risk owes nothing to their features, so that every card's true error is 50%."""
    units, mean_size = random.choice([10, 16, 25, 40, 80]), random.choice([5, 10, 25, 50])
    sizes = np.full(units, mean_size) if random.random() < 0.5 else 1 + random.poisson(mean_size, units)
    unit = np.repeat(np.arange(units), sizes)
    unit = random.permutation(unit) if random.random() < 0.5 else unit
    lean = random.choice([0.2, 0.28, 0.4, 0.5])
    y = random.random(len(unit)) < 0.5 + lean * random.choice([-1, 1], units)[unit]
    width, noise = random.integers(3, 10), random.choice([0.03, 0.3, 1.0] if with_identifier else [0, 0.03])
    telling = random.integers(1, width + 1) if with_identifier else width
    X = random.normal(size=(len(unit), width))
    X[:, :telling] = noise * X[:, :telling] + random.normal(size=(units, telling))[unit]
    columns = {f"m{index}": (50 + 20 * X[:, index]).round() for index in range(width)}
    if with_identifier:
        columns["k"] = [f"u{each:02}" for each in unit] if random.random() < 0.5 else unit + 100
    return sample_of(table_of(**columns), labels_of(y))


def honest(random):
    """Independent rows, with categories and measurements that bear strongly on the label and each other."""
    rows, wards = random.choice([150, 500, 3000]), random.choice([4, 8, 12, 20])
    ward, education = random.integers(wards, size=rows), random.binomial(15, 0.55, rows)
    age, health = random.integers(18, 90, rows), random.normal(size=rows)
    logits = random.normal(0, 0.6, wards)[ward] - 0.25 * (education - 8) + 0.04 * (age - 55)
    logits += random.choice([0.5, 2, 5]) * health - random.choice([0, 2])
    names = random.permutation([f"grade {letter}" for letter in "abcdefghijklmnop"])
    table = table_of(
        ward=[f"W{each}" for each in ward],
        education=names[education],
        years=education + 4,
        age=age,
        income=(20 + 3 * education + random.normal(0, 8, rows)).round(),
        pressure=(100 + 0.5 * age + random.normal(0, 10, rows)).round(),
        marker=health.round(2),
        grade=(2 * health + random.normal(size=rows)).round(),
        smoker=random.random(rows) < sigmoid(health),
    )
    return sample_of(table, labels_of(random.random(rows) < sigmoid(logits)))
