"""Writing files so that nothing is ever lost: atomically, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pactron.base.errors import PactronError, UsageError
from pactron.base.messages import shown_path

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, an output that is an input or cannot be written."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"The output must be the path of a file, not of type {type(path).__name__}.")
    output, shown = Path(path), shown_path(path)
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            output.stat()  # This finds a name that is too long, and a loop of links.
        if output.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise UsageError(f"The output {shown} is a folder; name a file.")
        if output.exists() and any(_is_same(output, source) for source in inputs):
            raise UsageError(f"The output {shown} is also an input; choose another name.")
        if output.exists() and not output.is_file():
            return  # To open a pipe on trial would end its reader's input.
        if not output.resolve().parent.is_dir():
            raise UsageError(f"Cannot write {shown}: its folder does not exist.")
        _try_writing(output)
    except OSError as error:
        raise UsageError(_cannot_write(path, error)) from error


def _is_same(output: Path, source: PathLike) -> bool:
    try:
        return output.samefile(source)
    except OSError:  # The reader will say what is wrong with the source.
        return False


def _try_writing(output: Path) -> None:
    """Do what `replacing` will need to, and change nothing."""
    if output.exists():
        output.open("rb+").close()  # Windows refuses this while Excel has the file open.
    draft = _draft_of(output.resolve())
    file = draft.open("xb")
    try:
        with file:
            file.write(b"\n")
    finally:
        draft.unlink()


def _draft_of(final: Path) -> Path:
    return final.with_name(f".{final.name[:48]}.{secrets.token_hex(4)}.part")


def _cannot_write(path: PathLike, error: OSError) -> str:
    held = isinstance(error, PermissionError) and os.path.isfile(path)  # noqa: PTH113  # Never raises.
    advice = " If a program such as Excel has it open, close it there; or choose another name." * held
    return f"Cannot write {shown_path(path)}: {error.strerror or error}.{advice}"


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole and on disk."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # A device or a pipe cannot be replaced, only written to.
            return
        final = Path(path).resolve()
        draft = _draft_of(final)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if final.exists():
                draft.chmod(final.stat().st_mode)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PactronError(_cannot_write(path, error)) from error


def write_atomically(path: PathLike, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def temporary_space() -> Iterator[None]:
    """Report a full or missing temporary folder as such."""
    try:
        yield
    except OSError as error:
        raise PactronError(
            f"Cannot write to the temporary folder: {error.strerror or error}. "
            "Free some space, or set TMPDIR to a folder with more."
        ) from error
