"""The card as a fragment of HTML."""

from markupsafe import Markup

from pactron import explain
from pactron.core.claims import in_force
from pactron.core.record import ModelRecord
from pactron.report.markup import asset, render
from pactron.wording.sections import section_html
from pactron.wording.zones import zone_section


def card_html(model: ModelRecord) -> str:
    """The card with its risks, zones and claims, for a notebook or a page of your own. It has no script."""
    model = in_force(model)
    zones = zone_section(model)
    return render(
        "notebook.html",
        style=asset("notebook.css"),
        headline=explain.headline(model),
        cards=explain.card_texts(model),
        decision=explain.decision(model),
        notes=explain.scoring_notes(model),
        risks=[listing for listing in explain.listings(model) if listing.kind == "risk"],
        zones=zones and Markup(section_html(zones)),
        claims=explain.claims(model),
    )
