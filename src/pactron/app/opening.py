"""The first look at a test table, which fixes the cards and the minimums that it can certify."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pactron.app.folder import SEALED_ROWS, StudyFolder, saved_studies
from pactron.app.pages import Form
from pactron.app.study import Study, TestTable
from pactron.app.study_pages import StudyPage
from pactron.base.errors import UsageError


def opening(page: StudyPage, place: int) -> dict[str, Any]:
    """For the form that opens a test table."""
    test = page.study.tests[place] if page.study.tests else None
    return {"place": place, "test": test, "seen_in": test and test.fixed is None and _seen_in(page, test)}


def _seen_in(page: StudyPage, test: TestTable) -> str | None:
    """Another study in the folder that has shown its user some of these rows."""
    digest = test.digest or page.study.digest
    for saved in saved_studies():
        if (other := saved.study) is None or saved.name == page.folder.name:
            continue
        if any(each.fixed is not None and (each.digest or other.digest) == digest for each in other.tests):
            return saved.name
        if (
            other.digest == digest
            and other.seal
            and (test.file or _listed(saved.name) != _listed(page.folder.name))
        ):
            return saved.name
    return None


def _listed(name: str) -> bytes | None:
    path = Path(StudyFolder(name).path(SEALED_ROWS))
    return path.read_bytes() if path.is_file() else None


def open_rows(page: StudyPage, form: Form) -> None:
    """The study is saved before any result is worked out, so nothing can undo the look."""

    def opened(study: Study) -> Study:
        page.study = study
        page.checked_version(form)
        if study.tests[place := chosen_place(study, form)].fixed is not None:
            return study
        fixed = tuple(each.number for each in study.versions if str(each.number) in form.all("card"))
        if not fixed:
            raise UsageError("Tick at least one card to certify.")
        if _seen_in(page, study.tests[place]) and not form.text("word"):
            raise UsageError(
                "These rows can certify a card only on your word. If you cannot give it, test on a new file."
            )
        chosen = {"minimums": study.chosen("threshold"), "rival": study.chosen(f"rival-{place}")}
        return replace(
            study.with_test(place, replace(study.tests[place], fixed=fixed, **chosen)),
            versions=tuple(replace(each, kept=each.kind == "edited") for each in study.versions),
            revision=study.revision + 1,
        )

    page.change(opened)


def chosen_place(study: Study, form: Form) -> int:
    if (place := form.whole("test")) >= len(study.tests):
        raise UsageError("The study has no such test table.")
    return place
