"""Which population a claim is about, where that is not simply the one that the rows were drawn from."""

from pactron.base.frozen import Frozen

Shares = tuple[tuple[float, ...], ...]  # Of a population: [actual][predicted].


class Population(Frozen, frozen=True):
    """A claim is about rows that have a label, and `unlabelled` rows of the table had none.

    Where it is `weighted`, a row stands for a part of the population in proportion to its weight. If each of
    two classes has one weight, `class_weights` has them, with the heavier as 1. A `prevalence` then sets the
    share of positives, whatever the rows and their weights give.

    For a risk by a horizon, so many rows were `censored` before it. Estimates allow for them by weights, and
    bounds count them against the card.
    """

    unlabelled: int = 0
    prevalence: float | None = None
    weighted: bool = False
    class_weights: tuple[float, ...] = ()
    censored: int | None = None

    @property
    def thinned(self) -> bool:
        """Whether all bounds rest on a draw that keeps each row with a chance in proportion to its weight."""
        return self.weighted and not self.class_weights

    @property
    def mixes_classes(self) -> bool:
        """Whether the classes have other shares than among the certified rows."""
        return self.prevalence is not None or len(set(self.class_weights)) > 1

    @property
    def reweighted(self) -> bool:
        return self.weighted or self.prevalence is not None or bool(self.censored)

    def positive_share(self, sampled: float) -> float:
        """The share of positives in the population, if it is `sampled` among the certified rows."""
        if self.prevalence is not None:
            return self.prevalence
        negative, positive = self.class_weights or (1.0, 1.0)
        return positive * sampled / (positive * sampled + negative * (1 - sampled))


AS_SAMPLED = Population()
