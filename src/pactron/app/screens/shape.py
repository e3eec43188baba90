"""Editing the card on a plot of each column's risk by bin."""

from dataclasses import dataclass
from typing import Any, cast

from msgspec.structs import replace

from pactron.app import bin_plot
from pactron.app.choices import SHAPES, as_words, offered, only, without
from pactron.app.editing import edit, measures_of, revise
from pactron.app.pages import Form
from pactron.app.screens.fit import begin
from pactron.app.study import Words
from pactron.app.study_pages import StudyPage
from pactron.base.errors import UsageError
from pactron.core.cards import columns_of
from pactron.core.drafts import Draft
from pactron.core.hypothesis import Shape
from pactron.core.record import ColumnSpec
from pactron.wording.cards import card_texts
from pactron.wording.model import cards_block
from pactron.wording.numbers import risk_text, short_percent
from pactron.wording.summary import short_claims
from pactron.workflows.editing.edits import Editor
from pactron.workflows.editing.effect import ColumnView, other_lines, titles_on, view_of

_WISHES = ("bins", "shape", "required", "forbidden")


@dataclass(frozen=True)
class Board:
    """All that the screen shows of a draft, but for its effect."""

    draft: Draft
    titles: dict[str, str]
    column: ColumnView | None
    shape: Shape
    on_offer: list[str]
    other_lines: list[Any]
    specs: list[ColumnSpec]


def view(page: StudyPage) -> dict[str, Any]:
    version, jobs, wanted = page.current_version(), page.jobs, page.query.text("column")
    editor = jobs.editor(version)

    def board() -> Board:
        own, draft = editor.result(), jobs.draft(version)
        titles = titles_on(own.on, draft)
        name = wanted if wanted in titles else next(iter(titles), None)
        column = None if name is None else view_of(own.on, draft, name)
        return Board(
            draft,
            titles,
            column,
            own.shape(draft, name or ""),
            own.on_offer(draft),
            other_lines(own.on, draft),
            [own.on.spec(draft, each) for each in dict.fromkeys([*titles, *columns_of([draft.card])])],
        )

    state = page.wait(
        jobs.task(
            "board",
            (jobs.identity(version), jobs.on_training(version), wanted),
            "Reading the training rows",
            board,
        )
    )
    earlier = (replace(version, place=max(version.place - 1, 0)), page.study.source_of(version))
    effect, before, source = (page.wait(jobs.effect(each)) for each in (version, *earlier))
    column = state.result and state.result.column
    return {
        "card": version,
        "source": page.study.source_of(version),
        "state": state,
        "plot": column and bin_plot.bin_plot(column),
        "frame": bin_plot,
        "effect": effect,
        "measures": [measures_of(each.result) if each.result else None for each in (effect, before, source)],
        "printed": effect.result and [cards_block(effect.result.model, card_texts(effect.result.model))],
        "model": page.at_leisure("Working out what still holds", lambda: jobs.model(version)),
        "claims": lambda model: list(short_claims(model)),
        "shapes": SHAPES,
        "risk_text": risk_text,
        "short_percent": short_percent,
    }


def move(page: StudyPage, form: Form) -> None:
    name, place, cut = form.text("column"), form.whole("bin"), form.text("cut")
    edit(
        page,
        form,
        f"Move a cut of {name} to {cut}",
        lambda editor, draft: editor.move_cut(draft, name, place, cut),
    )


def split(page: StudyPage, form: Form) -> None:
    name, place, cut = form.text("column"), form.whole("bin"), form.text("cut")
    edit(page, form, f"Split a bin of {name}", lambda editor, draft: editor.split(draft, name, place, cut))


def merge(page: StudyPage, form: Form) -> None:
    name, bins = form.text("column"), (form.whole("bin"), form.whole("other"))
    edit(page, form, f"Merge two bins of {name}", lambda editor, draft: editor.merge(draft, name, *bins))


def points(page: StudyPage, form: Form) -> None:
    name, place, typed = form.text("column"), form.whole("bin"), form.text("points")
    what = f"Set points of {name} to {typed}"
    edit(page, form, what, lambda editor, draft: editor.set_points(draft, name, place, typed))


def line_points(page: StudyPage, form: Form) -> None:
    place, typed = form.whole("line"), form.text("points")
    edit(
        page,
        form,
        f"Set a line's points to {typed}",
        lambda editor, draft: editor.set_term_points(draft, place, typed),
    )


def shape(page: StudyPage, form: Form) -> None:
    name, wanted = form.text("column"), cast(Shape, form.text("shape"))
    if wanted not in SHAPES:
        raise UsageError("Choose one of the shapes on offer.")
    edit(page, form, f"Set the shape of {name}", lambda editor, draft: editor.set_shape(draft, name, wanted))


def require(page: StudyPage, form: Form) -> None:
    name, required = form.text("column"), form.text("required") == "yes"
    what = f"Require {name}" if required else f"Stop requiring {name}"
    edit(page, form, what, lambda editor, draft: editor.require(draft, name, required))


def add(page: StudyPage, form: Form) -> str:
    name = form.text("column")
    edit(page, form, f"Add {name}", lambda editor, draft: editor.add(draft, name))
    return page.url(column=name)


def drop(page: StudyPage, form: Form) -> None:
    name = form.text("column")
    edit(page, form, f"Drop {name}", lambda editor, draft: editor.drop(draft, name))


def fit_column(page: StudyPage, form: Form) -> None:
    name = form.text("column")
    edit(page, form, f"Refit the points of {name}", lambda editor, draft: editor.fit_column(draft, name))


def fit_others(page: StudyPage, form: Form) -> None:
    edit(page, form, "Refit the other points", lambda editor, draft: editor.fit_others(draft))


def rename(page: StudyPage, form: Form) -> str | None:
    """Later fits take the names too. A fitted card is fitted again, as an edit would cost it its proof."""
    version = page.checked_version(form)
    typed = list(zip(form.all("column"), form.all("display_names"), form.all("units"), strict=False))

    def renamed(editor: Editor, draft: Draft) -> Draft:
        for line in typed:
            draft = editor.rename(draft, *line)
        return draft

    def named(words: Words) -> Words:
        own, found = tuple(f"{name}=" for name, *_ in typed), {}
        for place, option in enumerate(("display_names", "units"), 1):
            others = (word for word in words.get(option, ()) if not word.startswith(own))
            found[option] = (*others, *(f"{line[0]}={line[place]}" for line in typed if line[place].strip()))
        return found

    before = page.jobs.draft(version)
    if renamed(page.jobs.editor(version).result(), before) == before:
        return None
    if version.kind == "fitted":
        begin(page, version.options | named(version.options))
    else:
        edit(page, form, "Change the names and units", renamed)
    page.change(lambda study: study.choosing("table", named(study.chosen("table"))))
    return page.url("fit") if version.kind == "fitted" else None


def undo(page: StudyPage, form: Form) -> None:
    revise(page, form, lambda version: replace(version, place=max(version.place - 1, 0)))


def redo(page: StudyPage, form: Form) -> None:
    revise(page, form, lambda version: replace(version, place=min(version.place + 1, len(version.steps))))


def keep(page: StudyPage, form: Form) -> None:
    if (version := page.study.version) is not None and version.kind == "edited" and not version.kept:
        revise(page, form, lambda version: replace(version, kept=True))


def search(page: StudyPage, form: Form) -> str:
    """The wishes become settings of the fit, where the user can see them and take them back."""
    version = page.checked_version(form)
    wishes = as_words(page.jobs.editor(version).result().search_options(page.jobs.draft(version)))
    own = page.study.source_of(version).options
    words = without(offered(own, "fit"), _WISHES) | only(own, ["near"]) | only(wishes, _WISHES)
    page.change(lambda study: replace(study, choices=study.choices | {"fit": words}))
    begin(page)
    return page.url("fit")


ACTIONS = {
    action.__name__: action
    for action in (
        *(move, split, merge, points, line_points, shape, require, add, drop),
        *(fit_column, fit_others, rename, undo, redo, keep, search),
    )
}
