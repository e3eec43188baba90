"""How well a split of the rows tells the labels apart, by log loss."""

import numpy as np

from pactron.core.arrays import Array, Floats


def split_gains(mass: Array, positive_mass: Array, total: int, positives: int) -> Floats:
    """For each split, the nats saved by giving each side its own risk. One side has `mass` of `total`."""
    sides = _loss(mass, positive_mass) + _loss(total - mass, positives - positive_mass)
    return np.asarray(_loss(np.array(total), np.array(positives)) - sides)


def _loss(mass: Array, positive_mass: Array) -> Floats:
    return np.asarray(_x_log_x(mass) - (_x_log_x(positive_mass) + _x_log_x(mass - positive_mass)))


def _x_log_x(whole: Array) -> Floats:
    return np.asarray(whole * np.log(np.maximum(whole, 1)))
