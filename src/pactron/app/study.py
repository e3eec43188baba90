"""A study as plain data, and its file. docs/app.md describes the format."""

import json
import secrets
from typing import Literal, Self

import msgspec
from msgspec.structs import replace

from pactron.base.errors import ModelFileError
from pactron.base.frozen import Frozen
from pactron.base.jsontext import to_plain
from pactron.core.drafts import Draft

FORMAT = "pactron-study"
VERSION = 1

# By an option's Python name, its values as they are typed. A switch is `yes` or `no`.
Words = dict[str, tuple[str, ...]]


class Step(Frozen, frozen=True):
    what: str
    draft: Draft
    screen: str = "shape"


class Version(Frozen, frozen=True):
    """A card of the study. All but the `edited` have a model file.

    One that is `opened` was fitted elsewhere. An edited one is the first `place` of its `steps` from the card
    `source`, and once it is `kept`, a further edit makes a new version, which has it as `parent`. `options`
    and `notes` are a fit's.
    """

    number: int
    kind: Literal["fitted", "typed", "opened", "edited"]
    options: Words = {}  # noqa: RUF012
    notes: tuple[str, ...] = ()
    source: int | None = None
    steps: tuple[Step, ...] = ()
    place: int = 0
    kept: bool = False
    parent: int | None = None

    @property
    def name(self) -> str:
        return f"Card {self.number}"

    @property
    def made_from(self) -> int | None:
        return self.parent or self.source

    @property
    def in_force(self) -> tuple[Step, ...]:
        return self.steps[: self.place]

    @property
    def draft(self) -> Draft | None:
        return self.steps[self.place - 1].draft if self.place else None


class Seal(Frozen, frozen=True):
    training_rows: int
    training_events: int
    sealed_rows: int
    sealed_events: int
    notes: tuple[str, ...] = ()


class TestTable(Frozen, frozen=True):
    """The sealed rows, or else a `file`.

    The `fixed` cards, the `minimums` and the `rival` came before the first look. `settings` are those that
    its first results were read with.
    """

    file: str | None = None
    digest: str = ""
    fixed: tuple[int, ...] | None = None
    minimums: Words = {}  # noqa: RUF012
    rival: Words = {}  # noqa: RUF012
    settings: Words | None = None

    @property
    def name(self) -> str:
        return self.file or "The sealed rows"


class Study(Frozen, frozen=True):
    """`choices` are by scope, as `choices.py` has them. `fitting` has the options of an unfinished fit.

    `current` is the number of the card in view. `test` is the place of the test table in view, and
    `zones_test` of the one that certifies the zones. `revision` counts the changes to the cards, so that a
    page which shows an earlier state cannot make one.
    """

    title: str
    table: str | None = None
    digest: str = ""
    made_up: bool = False
    choices: dict[str, Words] = {}  # noqa: RUF012
    seal: Seal | None = None
    fitting: Words | None = None
    versions: tuple[Version, ...] = ()
    current: int = 0
    tests: tuple[TestTable, ...] = ()
    test: int = 0
    zones_test: int = 0
    files: dict[str, str] = {}  # noqa: RUF012  # The tables to `score` and to check for `drift`.
    revision: int = 0
    looks: tuple[int, ...] = ()  # The places of the test tables that have given results, in that order.
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))

    @property
    def version(self) -> Version | None:
        return self.numbered(self.current) if self.current else None

    @property
    def sealed(self) -> TestTable | None:
        return next((test for test in self.tests if test.file is None), None)

    def numbered(self, number: int) -> Version:
        return self.versions[number - 1]

    def source_of(self, version: Version) -> Version:
        return self.numbered(version.source) if version.kind == "edited" and version.source else version

    def chosen(self, scope: str) -> Words:
        return self.choices.get(scope, {})

    def choosing(self, scope: str, words: Words) -> Self:
        """An option without words goes back to its default."""
        kept = {name: typed for name, typed in (self.chosen(scope) | words).items() if typed}
        return replace(self, choices=self.choices | {scope: kept})

    def with_test(self, place: int, test: TestTable) -> Self:
        return replace(self, tests=(*self.tests[:place], test, *self.tests[place + 1 :]))

    def with_version(self, version: Version) -> Self:
        """It takes the place of any with its number, and comes into view."""
        versions = (*self.versions[: version.number - 1], version, *self.versions[version.number :])
        return replace(self, versions=versions, current=version.number, revision=self.revision + 1)


def study_text(study: Study) -> str:
    """It is written at every edit and holds every step, so compiled code does the work."""
    fields = {"format": FORMAT, "version": VERSION, **msgspec.structs.asdict(study)}
    return msgspec.json.format(msgspec.json.encode(fields, enc_hook=to_plain).decode(), indent=1) + "\n"


def read_study(content: bytes) -> Study:
    try:
        fields = msgspec.json.decode(content.decode("utf-8-sig"), type=dict[str, msgspec.Raw])
        kind, version = (msgspec.json.decode(fields.pop(name, b"null")) for name in ("format", "version"))
        if kind != FORMAT:
            raise msgspec.ValidationError("it is not a study")
        if version != VERSION:
            raise ModelFileError(
                f"The study has format version {json.dumps(version)}, and this pactron reads {VERSION}; "
                "upgrade pactron."
            )
        study = msgspec.json.decode(msgspec.json.encode({"id": "", **fields}), type=Study)
    except (UnicodeError, ArithmeticError, RecursionError, msgspec.MsgspecError) as error:
        raise ModelFileError(f"The study's file is damaged: {str(error)[:200]}.") from None
    if not _is_consistent(study):
        raise ModelFileError("The study's file is damaged: it names a card or a test table that it lacks.")
    return study


def _is_consistent(study: Study) -> bool:
    numbers = range(1, len(study.versions) + 1)
    sources = [each.number for each in study.versions if each.kind != "edited"]
    return (
        [each.number for each in study.versions] == list(numbers)
        and study.current in (numbers or [0])
        and {study.test, study.zones_test} <= set(range(len(study.tests) or 1))
        and all(place in range(len(study.tests)) for place in study.looks)
        and all(number in numbers for test in study.tests for number in test.fixed or ())
        and all(each.source in sources for each in study.versions if each.kind == "edited")
        and all(each.parent in (None, *numbers) for each in study.versions)
        and all(0 <= each.place <= len(each.steps) for each in study.versions)
    )
