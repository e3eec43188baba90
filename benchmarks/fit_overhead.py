"""What a fit from arrays costs beside its search: python -m benchmarks.fit_overhead [--quick]"""

import argparse
import time
from unittest.mock import patch

import numpy as np

import pactron.search.find
from pactron import DiscretePerceptron


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer repeats")
    repeats = 3 if parser.parse_args().quick else 20
    random = np.random.default_rng(0)
    normal = random.normal(size=(40_000, 64))
    y = (normal[:, :3] > 0).sum(axis=1) + random.normal(size=len(normal)) > 1.5
    for name, X, options in (
        ("0/1 integers", (normal > 0).astype(np.int64), {"numeric": "raw"}),
        (
            "0/1 integers, balanced",
            (normal > 0).astype(np.int64),
            {"numeric": "raw", "class_weight": "balanced"},
        ),
        ("17-digit floats", normal, {}),
    ):
        clf = DiscretePerceptron(3, **options)
        beside = min(_seconds_beside_search(clf, X, y) for _ in range(repeats))
        copy = min(_seconds_to_copy(X) for _ in range(repeats))
        print(f"40,000 x 64, {name}: {1000 * beside:.1f} ms, or {beside / copy:.1f} copies of X")


def _seconds_beside_search(clf: DiscretePerceptron, X: np.ndarray, y: np.ndarray) -> float:
    search, inside = pactron.search.find.find_best_card, []

    def timed(*task):
        start = time.process_time()
        result = search(*task)
        inside.append(time.process_time() - start)
        return result

    with patch.object(pactron.search.find, "find_best_card", timed):
        start = time.process_time()
        clf.fit(X, y)
        return time.process_time() - start - sum(inside)


def _seconds_to_copy(X: np.ndarray) -> float:
    start = time.process_time()
    X.copy()
    return time.process_time() - start


if __name__ == "__main__":
    main()
