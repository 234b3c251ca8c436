"""Finding the images in a folder."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sresolve.errors import SresolveError
from sresolve.files.atomic import canonical, identity
from sresolve.files.formats import FORMATS, SIGNATURE_BYTES, Format, format_of_content, format_of_name
from sresolve.files.unsupported import unsupported_format


@dataclass
class Listing:
    images: list[Path] = field(default_factory=list)
    n_passed_over: int = 0  # files that are hidden or not images
    unsupported: list[str] = field(default_factory=list)  # a message for each file of a format that is not read
    unreadable: dict[str, str] = field(default_factory=dict)  # folders, with the message for each


def list_images(folder: Path, *, recursive: bool, left_out: Path | None = None) -> Listing:
    """In order of name. Hidden subfolders, links to folders and the folder `left_out` are not entered."""
    listing, excluded = Listing(), canonical(left_out) if left_out else None

    def unreadable(error: OSError) -> None:
        listing.unreadable[error.filename] = (
            f"{error.filename}: cannot be listed ({error.strerror}); check its permissions"
        )

    if canonical(folder) == excluded:
        return listing
    for parent, subfolders, names in os.walk(folder, onerror=unreadable):
        visible = (name for name in sorted(subfolders) if recursive and not name.startswith("."))
        subfolders[:] = [name for name in visible if canonical(Path(parent, name)) != excluded]
        for name in sorted(names):
            _sort_into(listing, Path(parent, name))
    return listing


def images_in(path: Path, recursive: bool) -> list[Path]:
    """A file itself, or all the images in a folder, which must have some."""
    if not is_folder(path):
        return [path]
    listing = list_images(path, recursive=recursive)
    for message in listing.unreadable.values():
        raise SresolveError(message)
    if not listing.images and listing.unsupported:
        raise SresolveError(listing.unsupported[0])
    if not listing.images:
        remedy = "name another folder" if recursive else "name another folder, or add --recursive"
        raise SresolveError(f"{path}: holds no images; {remedy}")
    return listing.images


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises for a name that is too long or forbidden


def bare_name(path: Path) -> str:
    """Without the extension, if that is an image format's."""
    return path.stem if format_of_name(path) else path.name


def sniffed_format(path: Path) -> Format | None:
    return format_of_content(_head(path))


def _head(path: Path) -> bytes:
    if identity(path):  # opening a pipe would wait for a writer
        with suppress(OSError), path.open("rb") as file:
            return file.read(SIGNATURE_BYTES)
    return b""


def _sort_into(listing: Listing, path: Path) -> None:
    """An image by its name, so that a broken one is reported, or else by content. Many other files begin as TIFF."""
    if path.name.startswith("."):
        listing.n_passed_over += 1
    elif format_of_name(path) and (identity(path) or path.is_symlink()):
        listing.images.append(path)
    elif unsupported := unsupported_format(head := _head(path), path):
        listing.unsupported.append(f"{path}: {unsupported.message}")
    elif format_of_content(head) not in (None, FORMATS["tiff"]):
        listing.images.append(path)
    else:
        listing.n_passed_over += 1
