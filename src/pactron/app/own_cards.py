"""Cards that come into a study from outside: typed, or as a model file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pactron.app.folder import StudyFolder
from pactron.app.study import Study, Version
from pactron.base.errors import UsageError
from pactron.base.events import Event, Note, listening
from pactron.base.files import write_atomically
from pactron.core.ancestry import was_fitted
from pactron.workflows.outputs import MODEL
from pactron.workflows.own_cards import import_card
from pactron.workflows.show import ShownModel, show


def with_typed_card(folder: StudyFolder, study: Study, text: str) -> Study:
    text = text.replace("\r\n", "\n")
    with _hearing() as notes:
        found = import_card(text)
    write_atomically(folder.card(len(study.versions) + 1, ".txt"), text)
    return _with_model(folder, study, found, notes)


def with_model_file(folder: StudyFolder, study: Study, file: str) -> Study | None:
    """None if the file is no model, as JSON Lines are not."""
    if not MODEL.recognises(path := Path(folder.table(file))):
        return None
    with _hearing() as notes:
        found = show(path)
    if len(found.model.cards) > 1:
        raise UsageError("The app works with cards for two classes. Use the command line for this model.")
    path.unlink()
    return _with_model(folder, study, found, notes)


def _with_model(folder: StudyFolder, study: Study, found: ShownModel, notes: list[str]) -> Study:
    number = len(study.versions) + 1
    found.save(folder.card(number))
    return study.with_version(
        Version(number, "opened" if was_fitted(found.model) else "typed", notes=tuple(notes))
    )


@contextmanager
def _hearing() -> Iterator[list[str]]:
    notes: list[str] = []

    def hear(event: Event) -> None:
        if isinstance(event, Note):
            notes.append(event.message.source)

    with listening(hear):
        yield notes
