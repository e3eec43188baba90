"""The card as a fragment of HTML."""

from pactron import explain
from pactron.core.record import ModelRecord
from pactron.report.markup import asset, render


def card_html(model: ModelRecord) -> str:
    """The card and the two claims, for a notebook or a page of your own. It has no script."""
    return render(
        "notebook.html",
        style=asset("notebook.css"),
        headline=explain.headline(model),
        cards=explain.card_texts(model),
        decision=explain.decision(model),
        notes=explain.scoring_notes(model),
        claims=explain.claims(model),
    )
