"""How the table is read: each column's type and role, and every guess."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from pactron.app.choices import CELLS, LAYOUT, SIDES, declared, label_of, value_of
from pactron.app.pages import Form
from pactron.app.study import Study, Words
from pactron.app.study_pages import StudyPage
from pactron.base.errors import UsageError

_COLUMNS_TO_A_PAGE = 50
_KINDS = {
    "number": "Numbers",
    "text": "Categories",
    "yesno": "Yes or no",
    "date": "Dates",
    "datetime": "Times",
}
# Each is one of two options that list columns, or neither.
_EITHER = {"type": ("as_number", "as_text"), "role": ("keep", "ignore")}
# Each has words such as `age=years`.
_KEYED = {
    "display_names": "",
    "units": "such as mmHg",
    "special": "such as -7, 999",
    "missing": "such as unknown",
    "order": "lowest first",
}


@dataclass(frozen=True)
class Settings:
    """What the user has said of one column. It `serves` as the outcome, or describes the rows."""

    type: str
    role: str
    serves: str | None
    keyed: dict[str, str]

    @classmethod
    def of(cls, name: str, chosen: Words) -> "Settings":
        type_, role = (
            next((each for each in two if name in chosen.get(each, ())), "") for two in _EITHER.values()
        )
        serves = next((label_of(each) for each in SIDES if name in chosen.get(each, ())), None)
        keyed = {
            each: ", ".join(
                word[len(name) + 1 :] for word in chosen.get(each, ()) if word.startswith(f"{name}=")
            )
            for each in _KEYED
        }
        return cls(type_, role, serves, keyed)


def view(page: StudyPage) -> dict[str, Any]:
    if page.study.table is None:
        return {}
    page.scopes, chosen = ["table"], page.study.chosen("table")
    state, first = page.wait(page.jobs.inspection()), page.query.whole("from", 0)
    columns = state.result[0].found.columns if state.result else ()
    page.know(columns=[column.name for column in columns])
    return {
        "state": state,
        "columns": [
            (each, Settings.of(each.name, chosen)) for each in columns[first : first + _COLUMNS_TO_A_PAGE]
        ],
        "pages": range(0, len(columns), _COLUMNS_TO_A_PAGE),
        "first": first,
        # The table itself shows which columns are left out.
        "guesses": [
            note
            for note in (state.result[0].found.notes if state.result else ())
            if note.options != ("keep",)
        ],
        "kinds": _KINDS,
        "keyed": {name: (label_of(name), hint) for name, hint in _KEYED.items()},
        "reading": [*(() if page.study.seal else LAYOUT), *CELLS],
        "per_column": [
            name
            for name in (*_KEYED, *_EITHER["type"], *_EITHER["role"])
            if name in chosen and name not in CELLS
        ],
    }


def upload(page: StudyPage, name: str, chunks: Iterable[bytes]) -> None:
    """The first table of a study that began with a card, or one in place of a table that was not yet used."""
    file, digest = page.folder.add_table(name, chunks)

    def with_table(study: Study) -> Study:
        if study.seal is not None:
            raise UsageError("The study has its table. For another, start a new study.")
        return replace(study, table=file, digest=digest, made_up=False, choices=study.choices | {"table": {}})

    page.change(with_table)


def column(page: StudyPage, form: Form) -> None:
    name = form.text("column")

    def with_settings(study: Study) -> Study:
        chosen, words = study.chosen("table"), {}
        for field, options in _EITHER.items():
            for option in options if field in form.fields else ():
                others = tuple(each for each in chosen.get(option, ()) if each != name)
                words[option] = others + (name,) * (form.text(field) == option)
        for option in _KEYED.keys() & form.fields.keys():
            text = form.text(option).strip()
            values = [each.strip() for each in text.split(",")] if option == "missing" else [text]
            others = tuple(word for word in chosen.get(option, ()) if not word.startswith(f"{name}="))
            words[option] = others + tuple(f"{name}={value}" for value in values if value)
            value_of(declared("table", option), words[option])
        return study.choosing("table", words)

    page.change(with_settings)


ACTIONS = {"column": column}
