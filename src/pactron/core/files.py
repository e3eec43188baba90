"""Writing files so that nothing is ever lost: atomically, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pactron.core.errors import PactronError, UsageError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, an output that is an input or cannot be written."""
    output = Path(path)
    if output.is_dir():
        raise UsageError(f"The output {str(output)!r} is a folder; name a file.")
    if not output.resolve().parent.is_dir():
        raise UsageError(f"Cannot write {str(output)!r}: its folder does not exist.")
    if output.exists() and any(Path(source).exists() and output.samefile(source) for source in inputs):
        raise UsageError(f"The output {str(output)!r} is also an input; choose another name.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole and on disk."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # A device or a pipe cannot be replaced, only written to.
            return
        final = Path(path).resolve()
        draft = final.with_name(f".{final.name[:80]}.{secrets.token_hex(4)}.part")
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
        raise PactronError(f"Cannot write {os.fspath(path)!r}: {error.strerror or error}.") from error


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
