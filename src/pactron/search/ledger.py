"""The best cards found so far."""

from pactron.search.instance import Found, Instance


class Ledger:
    """The best card of each length. It starts with the better of the two constant cards."""

    def __init__(self, instance: Instance) -> None:
        self.cards: dict[int, Found] = {0: instance.no_card}
        if len(instance.quotas.required):
            return
        card_limits, positive = instance.card_limits, instance.rows.positive
        if instance.row_counts.sum(where=positive) <= card_limits.max_misses:
            self.record(Found(instance.totals[1], 0, (), (), 0))
        if instance.row_counts.sum(where=~positive) <= card_limits.max_alarms and card_limits.max_intercept:
            self.record(Found(instance.totals[0], 0, (), (), 1))

    def record(self, found: Found) -> None:
        self.cards[found.length] = min(found, self.cards.get(found.length, found))

    def up_to(self, length: int) -> Found:
        return min(found for found in self.cards.values() if found.length <= length)

    @property
    def best(self) -> Found:
        return min(self.cards.values())
