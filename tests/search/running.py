"""The search on problems whose terms are still to be worked out, as training does before each search."""

from pactron.search import find, losses
from pactron.training.card_rows import with_terms


def find_best_card(problem, *arguments):
    return find.find_best_card(with_terms(problem), *arguments)


def build_instance(problem, rules):
    return losses.build_instance(with_terms(problem), rules)
