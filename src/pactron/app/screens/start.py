"""The first screen: a file, an example, a typed score or a saved study."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from pactron.app.folder import STUDY_FILE, StudyFolder, new_study, saved_studies
from pactron.app.pages import Form, Page, study_address
from pactron.app.study import Study, Words
from pactron.base.errors import DataError, UsageError
from pactron.options.examples import ExampleName

_EXAMPLES: dict[str, tuple[str, str]] = {
    "pneumonia": ("Death from pneumonia", "A bedside risk score from 4,000 made-up patients."),
    "credit": ("Loan defaults", "A credit scorecard from 4,000 made-up loans."),
    "relapse": ("Relapse by two years", "Made-up patients with follow-up times, at several hospitals."),
    "breast-cancer": ("Breast cancer", "The 569 real biopsies of the Wisconsin diagnostic table."),
}
_OF_AN_EXAMPLE: dict[str, dict[str, Words]] = {
    "credit": {"fit": {"pdo": ("20",)}},
    "relapse": {"table": {"time": ("follow_up_months",), "horizon": ("24",), "competing": ("died",)}},
}


def view(_page: Page) -> dict[str, Any]:
    saved = [
        (
            each,
            address_of(each.name, each.study),
            datetime.fromtimestamp(each.changed).strftime("%Y-%m-%d %H:%M"),
        )
        for each in saved_studies()
    ]
    return {"examples": _EXAMPLES, "saved": saved, "folder": str(Path.cwd())}


def address_of(name: str, study: Study | None) -> str:
    """Of the screen where its work stands."""
    screen = "data"
    if study is not None and (study.seal or study.versions):
        screen = "fit" if study.fitting or not study.versions else "shape" if study.seal else "use"
    return f"{study_address(name)}/{screen}"


def _saved(folder: StudyFolder, study: Study) -> str:
    folder.save(study)
    return address_of(folder.name, study)


def upload(_page: Page, name: str, chunks: Iterable[bytes]) -> str:
    """A table, or a model file."""
    if name == STUDY_FILE:
        raise DataError(
            f"A study is a whole folder. Move that folder into {Path.cwd()}, and it will be listed here."
        )
    title = name.rpartition(".")[0] or name or "Study"
    with new_study(title) as folder:
        file, digest = folder.add_table(name, chunks)
        if not file.lower().endswith(".json"):
            return _saved(folder, Study(title, file, digest))
        from pactron.app.own_cards import with_model_file

        return _saved(folder, with_model_file(folder, Study(title), file) or Study(title, file, digest))


def example(_page: Page, form: Form) -> str:
    from pactron.base.events import ignore, listening
    from pactron.workflows.examples import EXAMPLES, example_csv

    if (name := form.text("name")) not in _EXAMPLES:
        raise UsageError("There is no such example.")
    known = EXAMPLES[name]
    with new_study(name) as folder, listening(ignore):
        file, digest = folder.add_table(f"{name}.csv", [example_csv(cast(ExampleName, name)).encode()])
        study = Study(
            _EXAMPLES[name][0], file, digest, known.make_row is not None, _OF_AN_EXAMPLE.get(name, {})
        )
        return _saved(
            folder, study.choosing("table", {"target": (known.target,), "positive": (known.positive,)})
        )


def typed(_page: Page, form: Form) -> str:
    from pactron.app.own_cards import with_typed_card

    title = form.text("title").strip() or "Published score"
    with new_study(title) as folder:
        return _saved(folder, with_typed_card(folder, Study(title), form.text("card")))


ACTIONS = {"example": example, "typed": typed}
