"""The formats that hold only 8-bit pixels, and so need no more than their row in `formats.FORMATS`."""

from __future__ import annotations

import pkgutil
from typing import IO

from sresolve.files.codecs.pillow import encoded, header_of
from sresolve.files.formats import format_of_content
from sresolve.files.picture import Header, Picture


def read_header(data: bytes) -> Header:
    found = format_of_content(data)
    name = found.name.capitalize() if found else ""
    return header_of(pkgutil.resolve_name(f"PIL.{name}ImagePlugin:{name}ImageFile"), data)


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    # From the top down, since ImageMagick 6 shows a TGA of the usual order upside down.
    file.write(encoded(picture.frames[0], picture.format.extensions[0], orientation=1))
