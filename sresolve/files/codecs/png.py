"""PNG and APNG. libpng decodes every frame, since Pillow cuts 16-bit colour to 8 bits."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from fractions import Fraction
from io import BytesIO
from itertools import count
from typing import IO, NamedTuple

import imagecodecs
import numpy as np

from sresolve.core.arrays import Array, Size, full_scale, to_dtype
from sresolve.files.codecs.animation import changes
from sresolve.files.codecs.png_chunks import SIGNATURE, View, metadata_chunks, read_metadata, split, write_chunk
from sresolve.files.codecs.png_data import image_data
from sresolve.files.colour import with_alpha
from sresolve.files.picture import Frame, FrameHeader, Header, Picture, plain_space

_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # by colour type
_FRAME_CONTROL = struct.Struct(">5I2H2B")
_KEEP, _ERASE, _RESTORE = 0, 1, 2


class _Control(NamedTuple):
    """An fcTL chunk."""

    sequence: int
    cols: int
    rows: int
    left: int
    top: int
    delay: int
    ticks_a_second: int
    disposal: int
    blends: int


def read_header(data: bytes) -> Header:
    chunks = list(split(data))
    found = dict(chunks)
    cols, rows, bits, colour_type = struct.unpack_from(">IIBB", found[b"IHDR"])
    metadata = read_metadata(chunks)
    parts = _animation_parts(chunks) if b"acTL" in found else []
    pixel_bytes = (_CHANNELS[colour_type] + (b"tRNS" in found)) * (2 if bits == 16 else 1)

    def decode(indices: range) -> Iterator[Frame]:
        shown = _composed(parts[: indices.stop], found, (rows, cols)) if parts else [(_decoded(data), 0.0)]
        for index, (pixels, milliseconds) in enumerate(shown):
            if index in indices:
                has_alpha, space = plain_space(pixels.shape[2])
                yield Frame(pixels, has_alpha, None, space, metadata, milliseconds)

    plays = int.from_bytes(found[b"acTL"][4:]) if parts else None
    return Header([FrameHeader((rows, cols), pixel_bytes, metadata)] * max(len(parts), 1), decode, plays)


def _decoded(data: bytes) -> Array:
    return np.atleast_3d(imagecodecs.png_decode(data))


def _animation_parts(chunks: Sequence[View]) -> list[tuple[_Control, list[memoryview]]]:
    """Each frame's control and compressed data. IDAT before any control is a stand-in for viewers of stills."""
    parts: list[tuple[_Control, list[memoryview]]] = []
    for kind, body in chunks:
        if kind == b"fcTL":
            parts.append((_Control(*_FRAME_CONTROL.unpack(body)), []))
        elif parts and kind in (b"IDAT", b"fdAT"):
            parts[-1][1].append(body if kind == b"IDAT" else body[4:])
    return parts


def _composed(
    parts: Sequence[tuple[_Control, list[memoryview]]], found: dict[bytes, memoryview], size: Size
) -> Iterator[tuple[Array, float]]:
    """The canvas after each frame, always with alpha, and the milliseconds for which it shows."""
    canvas = None
    for control, pieces in parts:
        if control.top + control.rows > size[0] or control.left + control.cols > size[1]:
            raise ValueError("a frame lies outside the picture")
        patch = _decoded_part(control, pieces, found)
        if canvas is None:
            canvas = np.zeros((*size, patch.shape[2]), patch.dtype)
        region = canvas[control.top : control.top + control.rows, control.left : control.left + control.cols]
        beneath = region.copy()
        region[:] = _over(patch, beneath) if control.blends else patch
        yield canvas.copy(), 1000 * control.delay / (control.ticks_a_second or 100)
        if control.disposal != _KEEP:
            region[:] = beneath if control.disposal == _RESTORE else 0


def _decoded_part(control: _Control, pieces: Sequence[memoryview], found: dict[bytes, memoryview]) -> Array:
    still = BytesIO()
    still.write(SIGNATURE)
    write_chunk(still, b"IHDR", struct.pack(">II", control.cols, control.rows) + found[b"IHDR"][8:])
    tables = [(kind, found[kind]) for kind in (b"PLTE", b"tRNS") if kind in found]
    for kind, body in (*tables, *((b"IDAT", piece) for piece in pieces), (b"IEND", memoryview(b""))):
        write_chunk(still, kind, body)
    return with_alpha(_decoded(still.getvalue()))


def _over(above: Array, beneath: Array) -> Array:
    opaque = full_scale(above.dtype)
    upper = above[..., -1:] / opaque
    lower = beneath[..., -1:] / opaque * (1 - upper)
    colour = (above[..., :-1] * upper + beneath[..., :-1] * lower) / np.maximum(upper + lower, 1e-12)
    return to_dtype(np.concatenate([colour, (upper + lower) * opaque], axis=2), above.dtype)


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    sequence = count()
    file.write(SIGNATURE)
    parts = changes([frame.pixels for frame in picture.frames])
    for index, (frame, (top, left, pixels)) in enumerate(zip(picture.frames, parts, strict=True)):
        header, pieces = image_data(pixels)
        if index == 0:
            write_chunk(file, b"IHDR", header)
            for kind, body in metadata_chunks(frame.metadata):
                write_chunk(file, kind, body)
        if picture.plays is not None:
            if index == 0:
                write_chunk(file, b"acTL", struct.pack(">II", len(picture.frames), picture.plays))
            seconds = min(frame.milliseconds / 1000, 65_535)
            delay = Fraction(seconds).limit_denominator(int(65_535 / max(seconds, 1))).as_integer_ratio()
            place = (pixels.shape[1], pixels.shape[0], left, top)
            write_chunk(file, b"fcTL", _FRAME_CONTROL.pack(next(sequence), *place, *delay, _KEEP, 0))
        for piece in pieces:
            if index == 0:
                write_chunk(file, b"IDAT", piece)
            else:
                write_chunk(file, b"fdAT", struct.pack(">I", next(sequence)) + piece)
    write_chunk(file, b"IEND", b"")
