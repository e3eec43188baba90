"""A model in plain words, for any medium.

Our own words are ASCII. The user's names and levels pass through as they are, so escape every string for
the medium; only `model_lines` and `model_text` are ready to print.
"""

from pactron.explain.cards import (
    CardLine,
    CardText,
    Tally,
    card_texts,
    decision,
    headline,
    shown_score,
    tallies,
    tally,
)
from pactron.explain.claims import Claim
from pactron.explain.classes import answer, class_name
from pactron.explain.listings import Listing, listings
from pactron.explain.notes import scoring_notes
from pactron.explain.numbers import percent, percent_down, percent_exact, percent_up, risk_text, signed
from pactron.explain.standing import claims
from pactron.explain.terms import term_text
from pactron.explain.text import model_lines, model_text

__all__ = [
    "CardLine",
    "CardText",
    "Claim",
    "Listing",
    "Tally",
    "answer",
    "card_texts",
    "claims",
    "class_name",
    "decision",
    "headline",
    "listings",
    "model_lines",
    "model_text",
    "percent",
    "percent_down",
    "percent_exact",
    "percent_up",
    "risk_text",
    "scoring_notes",
    "shown_score",
    "signed",
    "tallies",
    "tally",
    "term_text",
]
