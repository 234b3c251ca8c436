"""AVIF. Pillow reads and writes 8 bits; deeper stills are decoded by imagecodecs."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import imagecodecs
import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from sresolve.core.arrays import Size
from sresolve.core.imaging.tiles import Tile, tile_size
from sresolve.files import exif
from sresolve.files.codecs.pillow import embedded, encoded, header_of
from sresolve.files.colour import cicp_chunks
from sresolve.files.depth import widened
from sresolve.files.metadata import ORIENTATION
from sresolve.files.picture import Frame, FrameHeader, Header, Picture, plain_space

_DEFAULT_QUALITY = 90
_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20


def read_header(data: bytes) -> Header:
    header = header_of(AvifImageFile, data)
    # Neither library reports the depth or the colour codes. The first such boxes are the main picture's.
    configuration = re.search(rb"av1C\x81.(.)", data, re.DOTALL)
    flags = configuration[1][0] if configuration else 0
    bits = 12 if flags & _TWELVE_BITS else 10 if flags & _HIGH_DEPTH else 8
    metadata = header.frames[0].metadata
    if not metadata.icc and (codes := re.search(rb"colrnclx\0(.)\0(.)", data, re.DOTALL)):
        metadata = replace(metadata, colour_chunks=cicp_chunks(codes[1][0], codes[2][0]))
    deep_still = bits > 8 and len(header.frames) == 1
    shown = _clean_aperture(data, header.frames[0].stored_size)

    def decode(indices: range) -> Iterator[Frame]:
        if deep_still:
            pixels = widened(np.atleast_3d(imagecodecs.avif_decode(data)), bits)
            has_alpha, space = plain_space(pixels.shape[2])
            yield Frame(pixels[shown], has_alpha, None, space, metadata)
        else:
            yield from (
                replace(frame, pixels=frame.pixels[shown], metadata=metadata) for frame in header.decode(indices)
            )

    entry = FrameHeader(tile_size(shown), 8 if deep_still else 4, metadata)
    # Pillow does not report a sequence's repeat count; for ever is the usual one.
    return Header([entry] * len(header.frames), decode, plays=0)


def _clean_aperture(data: bytes, size: Size) -> Tile:
    """The part that is shown. The box holds four fractions: its width and height, and the offsets of its centre."""
    if not (found := re.search(rb"\0\0\0\x28clap(.{32})", data, re.DOTALL)):
        return slice(0, size[0]), slice(0, size[1])
    cols, rows, across, down = (top / bottom for top, bottom in struct.iter_unpack(">iI", found[1]))
    top, left = round((size[0] - rows) / 2 + down), round((size[1] - cols) / 2 + across)
    return slice(top, top + round(rows)), slice(left, left + round(cols))


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    frame = picture.frames[0]
    if frame.metadata.exif:  # on finding this tag, Pillow would rewrite the block and lose all text that is not ASCII
        root = exif.parse(frame.metadata.exif)
        root.pop(ORIENTATION, None)
        frame = replace(frame, metadata=replace(frame.metadata, exif=exif.serialised(root, like=frame.metadata.exif)))
    subsampling = "4:0:0" if frame.space == "grey" else "4:4:4"
    # libaom codes differently on one thread than on several, so the count must not follow the machine.
    file.write(
        encoded(
            frame,
            ".avif",
            quality=quality or _DEFAULT_QUALITY,
            subsampling=subsampling,
            max_threads=1,
            **embedded(frame.metadata),
        )
    )
