"""The studies in the app's folder, which is the working directory. Every path of the app is made here.

Paths are relative, so that a model names no place on this machine, and a command can be copied as it is.
"""

import hashlib
import re
import shutil
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Self

from pactron.app.study import Study, read_study, study_text
from pactron.base.errors import DataError, ModelFileError, PactronError, UsageError
from pactron.base.files import replacing, write_atomically
from pactron.base.messages import quoted

UPLOAD_GIGABYTES = 2
TOO_LARGE = (
    f"The file is larger than the app's limit of {UPLOAD_GIGABYTES} GB. Save it as Parquet or in a zip file, "
    "or use the command line."
)
STUDY_FILE, TRAINING_ROWS, SEALED_ROWS = "study.json", "training-rows.csv", "sealed-rows.csv"
TABLES, OUTPUTS = "tables", "outputs"

_LONGEST_STEM, _LONGEST_ENDING = 40, 12
_DIGEST_LETTERS = 12
_DEVICES = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?")  # Windows has no files of these names.
_locks: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)


class NoSuchStudyError(UsageError):
    pass


def safe_name(given: str) -> str:
    """The last part of a path, with only letters, digits, points and dashes, and never first one of those."""
    last = unicodedata.normalize("NFC", re.split(r"[/\\]", given)[-1])
    stem, point, ending = re.sub(r"[^\w.]+", "-", last).strip(".-_").rpartition(".")
    name = f"{stem[:_LONGEST_STEM]}.{ending[:_LONGEST_ENDING]}" if point else ending[:_LONGEST_STEM]
    return f"table-{name}".strip("-") if not name or _DEVICES.fullmatch(name) else name


@lru_cache(64)
def _digest(path: Path, *_facts: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _numbered(name: str) -> Iterator[str]:
    stem, point, ending = name.partition(".")
    yield name
    yield from (f"{stem}-{number}{point}{ending}" for number in count(2))


@dataclass(frozen=True)
class StudyFolder:
    name: str

    @classmethod
    def made_for(cls, title: str) -> Self:
        for name in _numbered(safe_name(title.replace(".", "-"))):
            try:
                Path(name).mkdir()
            except FileExistsError:
                continue
            except OSError as error:
                raise PactronError(f"Cannot make a folder for the study: {error.strerror}.") from None
            return cls(name)
        raise AssertionError

    def path(self, *parts: str) -> str:
        """Names from an address or a study's file may be anything, so each is checked, links included."""
        names = (self.name, *parts)
        plain = all(
            name.strip(".") and name.isprintable() and not re.search(r"[/\\:*?]", name) for name in names
        )
        with suppress(OSError, RuntimeError):
            if plain and Path(*names).resolve().is_relative_to(Path.cwd().resolve()):
                return "/".join(["."] * self.name.startswith("-") + [*names])
        raise NoSuchStudyError(f"{quoted('/'.join(names))} is not inside the app's folder.")

    def table(self, file: str, digest: str = "") -> str:
        """With a `digest`, it must be the very file that was added: rows are known by their places in it."""
        path = self.path(TABLES, *file.split("/", 1))
        try:
            facts = Path(path).stat()
            is_same = not digest or digest == _digest(Path(path).resolve(), facts.st_size, facts.st_mtime_ns)
        except OSError as error:
            raise DataError(f"Cannot read the study's table {quoted(path)}: {error.strerror}.") from None
        if not is_same:
            raise DataError(
                f"The table {quoted(path)} was changed after it was added. Put the original back, or start a "
                "new study from the changed one."
            )
        return path

    def card(self, number: int, ending: str = ".json") -> str:
        return self.path(f"card-{number}{ending}")

    def output(self, file: str) -> str:
        return self._in(OUTPUTS, file)

    def _in(self, part: str, file: str) -> str:
        with suppress(OSError):  # Writing the file will then say what is wrong.
            Path(self.path(part)).mkdir(exist_ok=True)
        return self.path(part, file)

    def load(self) -> Study:
        try:
            return read_study(Path(self.path(STUDY_FILE)).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise NoSuchStudyError(f"There is no study {quoted(self.name)} in the app's folder.") from None
        except OSError as error:
            raise ModelFileError(f"Cannot read the study's file: {error.strerror}.") from None

    def save(self, study: Study) -> None:
        write_atomically(self.path(STUDY_FILE), study_text(study))

    @property
    def lock(self) -> threading.RLock:
        return _locks[self.name]

    def change(self, how: Callable[[Study], Study]) -> Study:
        """Of the study as it is on disk now, so that another tab's change is never undone."""
        with self.lock:
            before = self.load()
            if (after := how(before)) != before:
                self.save(after)
            return after

    def add_table(self, given: str, chunks: Iterable[bytes]) -> tuple[str, str]:
        """The name that the file gets, which no other has, and its digest."""
        with self.lock:
            name = next(
                each for each in _numbered(safe_name(given)) if not Path(self._in(TABLES, each)).exists()
            )
            write_atomically(path := self.path(TABLES, name), b"")
        digest, size = hashlib.sha256(), 0
        try:
            with replacing(path) as draft:
                for chunk in chunks:
                    if (size := size + len(chunk)) > UPLOAD_GIGABYTES * 10**9:
                        raise DataError(TOO_LARGE)
                    digest.update(chunk)
                    draft.write(chunk)
        except BaseException:
            Path(path).unlink()
            raise
        return name, digest.hexdigest()

    def under_own_name(self, file: str, given: str, digest: str) -> str:
        """An added table whose `given` name was taken gets it back, in a folder named by its digest."""
        if (name := safe_name(given)) == file:
            return file
        try:
            Path(self.path(TABLES, part := digest[:_DIGEST_LETTERS])).mkdir(exist_ok=True)
            Path(self.path(TABLES, file)).replace(self.path(TABLES, part, name))
        except OSError:
            return file
        return f"{part}/{name}"


@contextmanager
def new_study(title: str) -> Iterator[StudyFolder]:
    """A folder that is removed again unless all goes well."""
    folder = StudyFolder.made_for(title)
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder.name, ignore_errors=True)
        raise


@dataclass(frozen=True)
class Saved:
    """A study that cannot be opened has a `fault`."""

    name: str
    changed: float
    study: Study | None
    fault: str = ""


def saved_studies() -> list[Saved]:
    """The latest first."""
    found = []
    for file in Path().glob(f"*/{STUDY_FILE}"):
        with suppress(OSError, NoSuchStudyError):
            name, changed = file.parent.name, file.stat().st_mtime
            try:
                found.append(Saved(name, changed, StudyFolder(name).load()))
            except ModelFileError as error:
                found.append(Saved(name, changed, None, str(error)))
    return sorted(found, key=lambda each: -each.changed)
