"""Writing so that a destination holds either what it held before or the whole new content."""

from __future__ import annotations

import filecmp
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from sresolve.errors import SresolveError

# Only this string means a standard stream. A Path is always a file, since Path("./-") loses its "./".
STDIO = "-"
Location = str | Path


def name_of(location: Location, stream: str = "stdin") -> str:
    return stream if location == STDIO else str(location)


def identity(location: Location, descriptor: int = 0) -> tuple[int, int] | None:
    """What all names of one regular file have in common, links and redirections included."""
    try:
        status = os.fstat(descriptor) if location == STDIO else Path(location).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_stream(location: Location) -> bool:
    """Whether this is a standard stream, a pipe or a device, which cannot be replaced by renaming."""
    return location == STDIO or Path(location).is_fifo() or Path(location).is_char_device()


def check_destination(
    location: Location, *, force: bool = False, inputs: Iterable[Location] = (), new_folders: bool = False
) -> None:
    """Refuse, before any work, a destination that cannot or must not be written.

    With `new_folders`, the caller will create the folders that are missing.
    """
    name = name_of(location, "stdout")
    existing = identity(location, 1)
    if existing and any(existing == identity(source) for source in inputs):
        raise SresolveError(f"{name}: is also an input, and inputs are never overwritten; choose another name")
    with _explained(name):
        if is_stream(location):
            return
        path = _behind_links(location)
        with suppress(FileNotFoundError, NotADirectoryError):
            path.lstat()  # tells of a name that is too long, which `exists` takes for a free one since Python 3.14
        if path.is_dir():
            raise SresolveError(f"{name}: is a folder; give the name of a file")
        if path.exists() and not (force and existing):
            raise SresolveError(f"{name}: already exists; add --force to replace a file, or choose another name")
        folder = next(filter(Path.exists, path.parents)) if new_folders else path.parent
        if not folder.is_dir():
            raise SresolveError(f"{name}: there is no folder {folder}; create it, or choose another")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise SresolveError(f"{name}: its folder is not writable; choose another folder")


def check_destinations(locations: Sequence[Location], *, force: bool, inputs: Sequence[Location]) -> None:
    """`check_destination` for the outputs of one run, which must also differ from one another."""
    seen = set()
    for location in locations:
        check_destination(location, force=force, inputs=inputs)
        if (key := canonical(location)) in seen:
            raise SresolveError(f"{location}: is given for two outputs; give each its own name")
        seen.add(key)


def canonical(location: Location) -> str:
    """Equal for two names that would be written to one place."""
    name = STDIO if location == STDIO else str(_behind_links(location))
    return name.casefold() if sys.platform in ("darwin", "win32") else name


@contextmanager
def write_atomically(location: Location, *, force: bool = True) -> Iterator[IO[bytes]]:
    """A seekable file whose content reaches `location` only if the block ends without an error.

    Without `force`, a file that has appeared there since the destination was checked is left alone.
    """
    with _explained(name_of(location, "stdout")):
        writer = _spooled(location) if is_stream(location) else _renamed(_behind_links(location), force)
        with writer as file:
            yield file


@contextmanager
def _renamed(path: Path, force: bool) -> Iterator[IO[bytes]]:
    # Not derived from the file's name, which may already be as long as the file system allows.
    sibling = path.with_name(f".sresolve-{os.urandom(8).hex()}.tmp")
    try:
        sibling.touch(exist_ok=False)
        with sibling.open("r+b") as file:
            if path.exists():
                shutil.copymode(path, sibling)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        if force or not _linked(sibling, path):
            sibling.replace(path)
    finally:
        sibling.unlink(missing_ok=True)


def _linked(existing: Path, new: Path) -> bool:
    """Unlike a rename, a link fails if its name is taken. FAT and some network drives have no links."""
    try:
        new.hardlink_to(existing)
    except OSError:
        # A job that is run again, because its worker died, may meet its own result.
        if new.exists() and not filecmp.cmp(existing, new, shallow=False):
            raise FileExistsError from None
        return False
    return True


@contextmanager
def _spooled(location: Location) -> Iterator[IO[bytes]]:
    with tempfile.NamedTemporaryFile() as spool:
        yield spool
        spool.seek(0)
        with nullcontext(sys.stdout.buffer) if location == STDIO else Path(location).open("wb") as stream:
            shutil.copyfileobj(spool, stream)
            stream.flush()


def _behind_links(location: Location) -> Path:
    return Path(os.path.realpath(location))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError as error:
        raise SresolveError(f"{name}: was made by something else meanwhile; add --force to replace it") from error
    except BrokenPipeError as error:
        raise SresolveError(f"{name}: the reader closed the pipe early; check the command that reads it") from error
    except OSError as error:
        raise SresolveError(
            f"{name}: cannot be written ({error.strerror or error}); check the name, free space and permissions"
        ) from error
