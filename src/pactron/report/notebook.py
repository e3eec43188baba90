"""The card as a fragment of HTML."""

from markupsafe import Markup

from pactron.core.claims import in_force
from pactron.core.record import ModelRecord
from pactron.report.markup import asset, render
from pactron.wording.cards import card_texts, decision, headline
from pactron.wording.claims import claims
from pactron.wording.listings import risk_listing
from pactron.wording.notes import scoring_notes
from pactron.wording.sections import section_html
from pactron.wording.zones import zone_section


def card_html(model: ModelRecord) -> str:
    """The card with its risks, zones and claims, for a notebook or a page of your own. It has no script."""
    model = in_force(model)
    zones = zone_section(model)
    return render(
        "notebook.html",
        style=asset("notebook.css"),
        headline=headline(model),
        cards=card_texts(model),
        decision=decision(model),
        notes=scoring_notes(model),
        risks=[risks] if (risks := risk_listing(model)) else [],
        zones=zones and Markup(section_html(zones)),
        claims=claims(model),
    )
