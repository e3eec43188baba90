"""The study's cards side by side, on the training rows."""

from typing import Any

from pactron.app.editing import measures_of
from pactron.app.study_pages import StudyPage
from pactron.core.cards import columns_of
from pactron.wording.cards import card_texts
from pactron.wording.model import cards_block
from pactron.wording.summary import short_claims


def view(page: StudyPage) -> dict[str, Any]:
    study, current = page.study, page.current_version()
    usual = current.made_from or max(current.number - 1, 1) if current.number > 1 else len(study.versions)
    wanted = page.query.whole("with", usual)
    other = study.numbered(wanted if 1 <= wanted <= len(study.versions) else usual)
    pair = sorted({current.number, other.number})
    return {
        "effects": [(each, page.wait(page.jobs.effect(each))) for each in study.versions],
        "pair": [
            (study.numbered(number), page.wait(page.jobs.model(study.numbered(number)))) for number in pair
        ],
        "measures_of": measures_of,
        "columns": lambda effect: len(columns_of(effect.model.cards)),
        "printed": lambda model: [cards_block(model, card_texts(model)), *short_claims(model)],
    }


ACTIONS: dict[str, Any] = {}
