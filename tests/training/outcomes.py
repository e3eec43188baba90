import numpy as np
import pandas as pd

STAGES = ["none", "slight", "marked", "grave"]


def patients(rows=600, seed=0, shift=0.0):
    """A table with each kind of column, whose outcome follows a known logistic model."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(2, 9, rows) * 10,
            "smoker": random.random(rows) < 0.3,
            "job": random.choice(list("abcdef"), rows),
            "stage": random.choice(STAGES, rows),
            "months": np.where(random.random(rows) < 0.2, -7, random.integers(0, 6, rows) * 2 + 10),
            "dose": np.where(random.random(rows) < 0.2, np.nan, random.integers(0, 4, rows) / 2),
        }
    )
    logits = (
        2.0 * (X.age > 50)
        + 1.2 * X.smoker
        + 1.8 * X.job.isin(["a", "d", "e"])
        + 1.5 * X.stage.isin(STAGES[2:])
        + 1.5 * (X.months == -7)
        + 1.0 * X.dose.isna()
        + shift
        - 4.5
    )
    return X, pd.Series(random.random(rows) < 1 / (1 + np.exp(-logits)), name="ill").astype(int)


def write_patients(path, **options):
    X, y = patients(**options)
    X.assign(ill=y).to_csv(path, index=False)
    return path
