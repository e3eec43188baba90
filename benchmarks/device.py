"""Accuracy against bytes of flash on a Cortex-M0 and an AVR: `--bits` beside emlearn's trees and forests.

Needs gcc, arm-none-eabi-gcc and avr-gcc with their C libraries, and the Python package emlearn. The table
is scikit-learn's digits. Each program is one function from an array of bytes to a class, linked with whatever
it calls. The accuracy is that of the C, on the host, over five stratified folds. The bytes are their mean.
"""

import argparse
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.code_size import CHIPS, build

# The source of a program that was fitted on some rows, and how Python predicts with the same model.
Program = tuple[str, Callable[[Any], Any]]

_MAIN = """#include <stdio.h>
int main(void) {
    uint8_t in[64];
    while (fread(in, sizeof in, 1, stdin)) printf("%d\\n", classify(in));
    return 0;
}
"""


def _dense(bits: int, X: Any, y: Any) -> Program:
    import polars as pl

    import pactron

    def frame(rows: Any) -> pl.DataFrame:
        return pl.DataFrame(rows, schema=[f"pixel{index}" for index in range(64)], orient="row")

    model = pactron.fit(frame(X).with_columns(digit=y), "digit", bits=bits)
    header = model.export("c", ranges=(0, 16))
    source = f"{header}\nint classify(const uint8_t *in) {{ return card_predict(in); }}\n"
    return source, lambda rows: model.predict(frame(rows))


def _trees(count: int, depth: int | None, X: Any, y: Any) -> Program:
    import emlearn
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    kind = DecisionTreeClassifier if count == 1 else partial(RandomForestClassifier, count)
    trees = kind(max_depth=depth, random_state=0).fit(X, y)
    # A tree splits between two whole numbers, and emlearn writes `x < int(cut)`. This makes that `x <= cut`.
    for each in getattr(trees, "estimators_", [trees]):
        each.tree_.threshold[:] = np.floor(each.tree_.threshold) + 1
    header = emlearn.convert(trees, method="inline", dtype="uint8_t").save(name="trees")
    source = f"{header}\nint classify(const uint8_t *in) {{ return trees_predict(in, 64); }}\n"
    return f"#include <stdint.h>\n{source}", lambda rows: trees.predict(rows + 0.5)


def _run(source: str, X: Any, options: list[str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        code, program = Path(folder, "main.c"), Path(folder, "main")
        code.write_text(source + _MAIN, encoding="utf-8")
        subprocess.run(["gcc", *options, code, "-o", program, "-lm"], check=True)
        printed = subprocess.run(
            [program], input=X.astype(np.uint8).tobytes(), capture_output=True, check=True
        )
    return np.array(printed.stdout.split(), np.int64)


def main() -> None:
    import emlearn
    from sklearn.datasets import load_digits
    from sklearn.model_selection import StratifiedKFold

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="run only the first fold")
    warnings.simplefilter("ignore")
    X, y = load_digits(return_X_y=True)
    X = X.astype(np.int64)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    folds = folds[:1] if parser.parse_args().quick else folds
    fits = {
        **{f"pactron, {bits} bits": partial(_dense, bits) for bits in (2, 3, 4)},
        "emlearn, tree of depth 5": partial(_trees, 1, 5),
        "emlearn, full tree": partial(_trees, 1, None),
        "emlearn, 10 trees of depth 5": partial(_trees, 10, 5),
        "emlearn, 10 full trees": partial(_trees, 10, None),
    }
    options = ["-std=c99", "-w", f"-I{emlearn.includedir}"]
    print(f"{'model':30}{'accuracy':>9}{''.join(f'{chip:>11}' for chip in CHIPS)}  rows unlike Python")
    for title, fit in fits.items():
        right, unlike, sizes = [], 0, []
        for training, test in folds:
            source, predict = fit(X[training], y[training])
            found = _run(source, X[test], options)
            right += list(found == y[test])
            unlike += int((found != np.asarray(predict(X[test]), np.int64)).sum())
            sizes.append([build(source, chip, options).size for chip in CHIPS])
        means = "".join(f"{size:11,.0f}" for size in np.mean(sizes, axis=0))
        print(f"{title:30}{np.mean(right):9.1%}{means}  {unlike}", flush=True)


if __name__ == "__main__":
    main()
