"""Made-up patients, with a column of each sort."""

import numpy as np
import polars as pl

CUTS = {"age": [50, 60, 70], "marker": [1, 2, 5]}


def cohort(rows=900, seed=0):
    """`marker` has missing cells and the special code -9. `noise` has no bearing on `died`."""
    random = np.random.default_rng(seed)
    age, marker = random.normal(62, 12, rows).round(), random.lognormal(0.7, 0.8, rows).round(2)
    ward = random.choice(["east", "north", "south"], rows, p=[0.5, 0.3, 0.2])
    smoker = random.random(rows) < 0.3
    odds = np.exp(-2.2 + 0.06 * (age - 62) + 0.12 * marker + 0.8 * (ward == "south") + 0.7 * smoker)
    died, lost = random.random(rows) < odds / (1 + odds), random.random(rows)
    return pl.DataFrame(
        {
            "age": age,
            "marker": pl.Series(np.where(lost < 0.1, np.nan, np.where(lost < 0.16, -9, marker))).fill_nan(
                None
            ),
            "ward": ward,
            "smoker": np.where(smoker, "yes", "no"),
            "noise": random.normal(0, 1, rows).round(3),
            "died": np.where(died, "yes", "no"),
        }
    )
