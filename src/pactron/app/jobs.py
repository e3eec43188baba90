"""The jobs of a study, each as a task."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pactron.app.choices import COLUMNS, KEYED, SIDES, YES, built, offered, only, without
from pactron.app.folder import TRAINING_ROWS, StudyFolder
from pactron.app.study import Study, Version, Words
from pactron.app.tasks import Task, Tasks
from pactron.base.errors import UsageError
from pactron.base.events import ignore, listening
from pactron.core.drafts import Draft
from pactron.core.record import ModelRecord
from pactron.options.columns import FittedColumns
from pactron.options.describe import DescribeOptions
from pactron.options.fit import FitOptions, LabelOptions
from pactron.options.reading import ReadOptions
from pactron.workflows import preview
from pactron.workflows.describe import Description, describe_rows
from pactron.workflows.editing.drafting import Drafting
from pactron.workflows.editing.edits import Editor
from pactron.workflows.editing.effect import Effect, effect_of
from pactron.workflows.inspect import InspectedTable, inspect
from pactron.workflows.own_cards import import_card
from pactron.workflows.show import editable, opened
from pactron.workflows.table_rows import TableRows

Result = TypeVar("Result")

_PREVIEW_ROWS = 6


class NotYetError(UsageError):
    """The work on an earlier `screen` must come first."""

    def __init__(self, message: str, screen: str) -> None:
        super().__init__(message)
        self.screen = screen


@dataclass(frozen=True)
class Call:
    """A job's table and options, which serve both the job and the command that repeats it."""

    table: str
    words: Words

    def options(self, declaring: type[Result]) -> Result:
        return built(declaring, self.words)

    def for_reading(self) -> "Call":
        """With no other options, so that a task which only reads is not repeated for their sake."""
        return Call(self.table, only(self.words, vars(ReadOptions())))

    def rows(self) -> TableRows:
        """For a fit. A finished model takes `columns` too."""
        return TableRows(self.table, self.options(ReadOptions))

    def model_rows(self) -> TableRows:
        return replace(self.rows(), columns=self.options(FittedColumns))


def key_of(*inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="deterministic")).hexdigest()[:12]


@dataclass(frozen=True)
class Jobs:
    tasks: Tasks
    folder: StudyFolder
    study: Study

    def task(
        self, kind: str, inputs: object, title: str, work: Callable[[], Result], **how: bool
    ) -> Task[Result]:
        return self.tasks.get(self.key(kind, inputs), title, work, **how)

    def key(self, kind: str, inputs: object) -> tuple[Hashable, ...]:
        return (*self.own_key(kind), key_of(self.study.digest, inputs))

    def own_key(self, kind: str) -> tuple[Hashable, ...]:
        """Of a task that a study has only one of."""
        return self.owner, kind

    @property
    def owner(self) -> str:
        """A deleted study's name may be used again, and a copied one has the same id."""
        return f"{self.folder.name}/{self.study.id}"

    def change(self, how: Callable[[Study], Study]) -> None:
        """For a task that has ended. By then the folder may hold another study."""
        self.folder.change(lambda study: how(study) if study.id == self.study.id else study)

    # The table

    def whole_table(self) -> Call:
        return self._whole_table

    @cached_property
    def _whole_table(self) -> Call:
        """One page asks many times, and checking the file is not free."""
        if self.study.table is None:
            raise NotYetError("This step needs a table.", "data")
        path = self.folder.table(self.study.table, self.study.digest)
        return Call(path, offered(self.study.chosen("table"), "table"))

    def part(self, listed: str) -> Words:
        return {} if self.study.sealed is None else {"only_rows": (self.folder.path(listed),)}

    def training(self, words: Words | None = None) -> Call:
        """The rows that anyone may see. The date has done its work once the latest rows are sealed."""
        whole = self.whole_table()
        chosen = whole.words if words is None else offered(words, "table", "fit")
        unread = tuple(dict.fromkeys(chosen.get("ignore", ()) + chosen.get("date", ())))
        off_card = (*unread, *(name for side in SIDES for name in chosen.get(side, ())))
        # What was said of a column no longer counts once no card may read it.
        said = {
            name: tuple(word for word in typed if not word.startswith(tuple(f"{each}=" for each in off_card)))
            for name, typed in only(chosen, KEYED).items()
        }
        own = without(chosen | said, ["holdout", "date"]) | {"ignore": unread}
        return Call(whole.table, own | self.part(TRAINING_ROWS))

    def inspection(self) -> Task[tuple[InspectedTable, dict[str, list[str]]]]:
        """Without the outcome, so that it tells nothing of any column against it."""
        call = self.training().for_reading()
        return self.task(
            "inspection",
            call,
            "Reading the table",
            lambda: (
                inspect(call.rows(), LabelOptions()),
                _quietly(preview.first_cells, call.rows(), _PREVIEW_ROWS),
            ),
        )

    def column_names(self, call: Call) -> Task[list[str]]:
        layout = call.for_reading()
        return self.task(
            "names", layout, "Reading the table", lambda: list(preview.first_cells(layout.rows(), 1))
        )

    def labels(self, target: str) -> Task[list[preview.LabelCount]]:
        call = self.whole_table().for_reading()
        return self.task(
            "labels",
            (call, target),
            "Counting the outcomes",
            lambda: preview.label_counts(call.rows(), target),
        )

    def description(self) -> Task[Description]:
        call = self.training()
        call = replace(
            call, words=call.words | {"ignore": call.words["ignore"] + call.words.get("centre", ())}
        )
        return self.task(
            "description",
            call,
            "Setting each column against the outcome",
            lambda: describe_rows(call.rows(), call.options(DescribeOptions)),
        )

    def fit_call(self, words: Words) -> Call:
        """`near` is kept as the number of a card."""
        call = self.training(words)
        start = [self.folder.card(int(number)) for number in words.get("near", ()) if number.isdecimal()]
        return replace(call, words=call.words | {"near": tuple(start)})

    # The cards

    def for_foreign(self, version: Version) -> Words:
        """A card from elsewhere does not know how the study's table is read."""
        if self.study.source_of(version).kind == "fitted" or self.study.table is None:
            return {}
        return without(self.whole_table().words, [*COLUMNS, "positive", "holdout", "date"])

    def check_sealed(self) -> None:
        self.whole_table()
        if self.study.seal is None:
            raise NotYetError(
                "This step needs the outcome to be chosen, and the test rows set aside.", "outcome"
            )

    def on_training(self, version: Version) -> Call:
        self.check_sealed()
        words = self.for_foreign(version) | only(self.whole_table().words, ["independent"])
        return Call(self.whole_table().table, without(words, ["centre"]) | self.part(TRAINING_ROWS))

    def identity(self, version: Version) -> object:
        """All that decides its model."""
        source = self.study.source_of(version)
        return source.number, version.draft, version.draft and self.on_training(version)

    def editor(self, version: Version) -> Task[Editor]:
        source, call = self.study.source_of(version), self.on_training(version)

        def prepared() -> Editor:
            model = opened(self.folder.card(source.number))
            if source.kind == "fitted":
                options = self.fit_call(source.options).options(FitOptions)
            else:
                model, options = _quietly(_imported, editable(model), call), FitOptions()
            return Editor(_quietly(Drafting.of, model, call.model_rows()), options)

        return self.task(
            "editor", (source.number, call), "Reading the training rows", prepared, holds_rows=True
        )

    def draft(self, version: Version) -> Draft:
        return version.draft or self.editor(version).result().start

    def effect(self, version: Version) -> Task[Effect]:
        return self.task(
            "effect",
            (self.identity(version), self.on_training(version)),
            "Scoring the training rows",
            lambda: effect_of(self.editor(version).result().on, self.draft(version)),
        )

    def is_changed(self, version: Version) -> bool:
        """Requiring a column, or choosing a shape that it has already, leaves the card and its claims."""
        return version.draft is not None and not version.draft.reads_as(self.source_model(version).cards[0])

    def source_model(self, version: Version) -> ModelRecord:
        path = self.folder.card(self.study.source_of(version).number)
        return self.task("file", (path, _stamp(path)), "Opening the card", lambda: opened(path)).result()

    def edited_text(self, version: Version) -> str:
        return self.editor(version).result().on.text(self.draft(version))

    def model(self, version: Version) -> Task[ModelRecord]:
        """An edited card is imported on the training rows, which gives it only the claims that hold."""

        def made() -> ModelRecord:
            if not self.is_changed(version):
                return self.source_model(version)
            return _quietly(_imported, self.edited_text(version), self.on_training(version))

        return self.task("model", self.identity(version), "Working out what still holds", made)


def _imported(text: str, call: Call) -> ModelRecord:
    return import_card(text, call.model_rows(), independent=call.words.get("independent") == YES).model


def _quietly(job: Callable[..., Result], *arguments: Any) -> Result:
    """For a job whose notes have been shown already."""
    with listening(ignore):
        return job(*arguments)


def _stamp(path: str) -> int | None:
    return Path(path).stat().st_mtime_ns if Path(path).exists() else None
