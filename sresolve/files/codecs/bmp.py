"""BMP. Written by imagecodecs, whose header, unlike Pillow's, declares the alpha channel."""

from __future__ import annotations

import struct
from typing import IO

import imagecodecs
from PIL.BmpImagePlugin import BmpImageFile

from sresolve.files.codecs.pillow import header_of
from sresolve.files.depth import packed
from sresolve.files.metadata import INCHES_A_METRE
from sresolve.files.picture import Header, Picture

_RESOLUTION_OFFSET, _PALETTE_OFFSET = 38, 54
_FILE_HEADER, _V5_HEADER = 14, 124  # bytes


def read_header(data: bytes) -> Header:
    return header_of(BmpImageFile, data, _profile(data))


def _profile(data: bytes) -> bytes | None:
    """BITMAPV5HEADER can embed one, which Pillow passes over. Its offset counts from that header's start."""
    header = data[_FILE_HEADER : _FILE_HEADER + _V5_HEADER]
    if int.from_bytes(header[:4], "little") != _V5_HEADER or header[56:60] != b"DEBM":
        return None
    offset, length = struct.unpack_from("<II", header, 112)
    return data[_FILE_HEADER + offset :][:length]


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    frame = picture.frames[0]
    file.write(imagecodecs.bmp_encode(packed(frame.pixels)))
    # The encoder takes one resolution for both axes, and states 96 dpi when there is none.
    file.seek(_RESOLUTION_OFFSET)
    per_metre = (min(round(dpi * INCHES_A_METRE), 2**31 - 1) for dpi in frame.metadata.dpi or (0, 0))
    file.write(struct.pack("<2i", *per_metre))
    if frame.pixels.shape[2] == 1:
        # The encoder sets each entry's reserved byte, which must be zero; Pillow then takes the picture for colour.
        file.seek(_PALETTE_OFFSET)
        file.write(b"".join(bytes((level, level, level, 0)) for level in range(256)))
