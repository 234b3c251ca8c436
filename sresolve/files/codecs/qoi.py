"""QOI, by imagecodecs. Pillow's coder is written in Python, and takes many times as long as the enlargement."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import IO

import imagecodecs

from sresolve.files.colour import LINEAR_LIGHT
from sresolve.files.depth import packed
from sresolve.files.picture import Frame, FrameHeader, Header, Metadata, Picture

_END = bytes(7) + b"\x01"


def read_header(data: bytes) -> Header:
    cols, rows, channels, is_linear = struct.unpack_from(">IIBB", data, 4)
    if _END not in data:  # the decoder would repeat the last pixel
        raise ValueError("it ends early")
    metadata = Metadata(colour_chunks=(LINEAR_LIGHT,) if is_linear else ())

    def decode(_: range) -> Iterator[Frame]:
        yield Frame(imagecodecs.qoi_decode(data), channels == 4, None, "rgb", metadata)

    return Header([FrameHeader((rows, cols), channels, metadata)], decode)


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    file.write(imagecodecs.qoi_encode(packed(picture.frames[0].pixels)))
