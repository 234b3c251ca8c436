"""Finding the images in a folder."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from sresolve.errors import SresolveError
from sresolve.files.atomic import canonical, identity
from sresolve.files.formats import FORMATS, SIGNATURE_BYTES, Format, format_of_content, format_of_name


@dataclass
class Listing:
    images: list[Path] = field(default_factory=list)
    n_passed_over: int = 0  # files that are hidden or not images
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
        images = [path for name in sorted(names) if _is_image(path := Path(parent, name))]
        listing.images += images
        listing.n_passed_over += len(names) - len(images)
    return listing


def images_in(path: Path, recursive: bool) -> list[Path]:
    """A file itself, or all the images in a folder, which must have some."""
    if not is_folder(path):
        return [path]
    listing = list_images(path, recursive=recursive)
    for message in listing.unreadable.values():
        raise SresolveError(message)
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
    if not identity(path):  # opening a pipe would wait for a writer
        return None
    try:
        with path.open("rb") as file:
            return format_of_content(file.read(SIGNATURE_BYTES))
    except OSError:
        return None


def _is_image(path: Path) -> bool:
    """By name, so that a broken image is reported, or else by content. Camera raw files only look like TIFF."""
    if path.name.startswith("."):
        return False
    if format_of_name(path):
        return identity(path) is not None or path.is_symlink()
    return sniffed_format(path) not in (None, FORMATS["tiff"])
