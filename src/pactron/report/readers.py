"""A study as the paper that its reader wants."""

from pactron.base.messages import counted
from pactron.documents.blocks import Paper
from pactron.report import clinical, credit, general
from pactron.report.study import Study
from pactron.wording.cards import headline

_OUTLINES = {"general": general.outline, "clinical": clinical.outline, "credit": credit.outline}


def paper(study: Study, title: str | None = None, authors: str = "") -> Paper:
    return Paper(
        title or headline(study.model),
        _OUTLINES[study.reader](study),
        _subtitle(study, titled=bool(title)),
        authors,
        "This file holds the model and summaries of rows, but no rows of the data.",
        lists_chapters=study.reader != "general",
    )


def _subtitle(study: Study, titled: bool) -> str:
    model = study.model
    size = counted(sum(len(card.terms) for card in model.cards), "term")
    text = f"{headline(model)}, with {size}" if titled else f"A point score with {size}"
    if model.training is None:
        return f"{text}."
    how = "fitted" if study.fit.was_trained else "assessed"
    edited = " and then edited" * (study.history.fit is not None)
    return f"{text}, {how} on {counted(model.training.rows, 'row')}{edited}."
