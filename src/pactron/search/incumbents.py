"""The best cards found so far. An *incumbent* is the card that the rest of the search has to beat."""

from pactron.search.presolve.instance import Instance, RankedCard
from pactron.search.presolve.log_loss import constant_loss, loss_value


class Incumbents:
    """The best card of each length. It starts with the better of the two constant cards."""

    def __init__(self, instance: Instance) -> None:
        self.cards: dict[int, RankedCard] = {0: instance.no_card}
        near = instance.near
        if len(instance.term_constraints.required) or (near and len(near.start) > near.max_changes):
            return
        if instance.log_loss is not None:
            self.record(
                RankedCard(loss_value(constant_loss(instance.totals), instance.log_loss), 0, (), (), 0)
            )
            return
        card_limits, positive = instance.card_limits, instance.rows.positive
        if instance.row_counts.sum(where=positive) <= card_limits.max_misses:
            self.record(RankedCard(instance.totals[1], 0, (), (), 0))
        if instance.row_counts.sum(where=~positive) <= card_limits.max_alarms and card_limits.max_intercept:
            self.record(RankedCard(instance.totals[0], 0, (), (), 1))

    def record(self, found: RankedCard) -> None:
        self.cards[found.length] = min(found, self.cards.get(found.length, found))

    def up_to(self, length: int) -> RankedCard:
        return min(found for found in self.cards.values() if found.length <= length)

    @property
    def best(self) -> RankedCard:
        return min(self.cards.values())
