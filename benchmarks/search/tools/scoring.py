"""The loss of a tool's points, with the intercept or the curve that suits them best."""

from typing import Any

import numpy as np


def losses(scores: Any, task: dict[str, Any]) -> dict[str, Any]:
    more = {"log_loss": least_log_loss(scores, task["y"])} if task.get("objective") == "log-loss" else {}
    return {"errors": fewest_errors(scores, task["y"]), **more}


def fewest_errors(scores: Any, y: Any) -> int:
    _, rank = np.unique(scores, return_inverse=True)
    # Raising the threshold past a score loses its positives and gains its negatives.
    changes = np.cumsum(np.bincount(rank, np.where(y == 1, 1, -1)))
    return int(np.sum(y == 0) + min(0, changes.min()))


def least_log_loss(scores: Any, y: Any) -> float:
    """In total nats, at the slope and offset that suit the scores best."""
    levels, rank = np.unique(scores, return_inverse=True)
    positives, rows = np.bincount(rank, y), np.bincount(rank)
    design = np.column_stack([(levels - levels.mean()) / (np.ptp(levels) or 1), np.ones(len(levels))])

    def loss(line: Any) -> float:
        return float(rows @ np.logaddexp(0, design @ line) - positives @ design @ line)

    line = np.zeros(2)
    for _ in range(60):
        risks = 0.5 + 0.5 * np.tanh(design @ line / 2)
        hessian = design.T * (rows * risks * (1 - risks)) @ design + 1e-12 * np.eye(2)
        step = np.linalg.solve(hessian, design.T @ (positives - rows * risks))
        line = min((line + step / 2**halvings for halvings in range(8)), key=loss)
    return loss(line)
