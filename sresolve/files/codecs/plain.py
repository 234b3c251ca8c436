"""The formats that hold only 8-bit pixels, and so need no more than their row in `formats.FORMATS`."""

from __future__ import annotations

import pkgutil
import struct
from typing import IO

from sresolve.files.codecs.pillow import encoded, header_of
from sresolve.files.formats import format_of_content
from sresolve.files.picture import Header, Picture

_DDS_MASKS = 92  # where the header says which bits are red or grey, green, blue and alpha


def read_header(data: bytes) -> Header:
    found = format_of_content(data)
    name = found.name.capitalize() if found else ""
    return header_of(pkgutil.resolve_name(f"PIL.{name}ImagePlugin:{name}ImageFile"), data)


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    # From the top down, since ImageMagick 6 shows a TGA of the usual order upside down.
    frame = picture.frames[0]
    data = bytearray(encoded(frame, picture.format.extensions[0], orientation=1))
    if picture.format.name == "dds" and frame.pixels.shape[2] <= 2:
        # Pillow 12 states masks that lie outside a grey pixel, and other programs then show black.
        struct.pack_into("<4I", data, _DDS_MASKS, 0xFF, 0xFF, 0xFF, 0xFF00 * frame.has_alpha)
    file.write(data)
