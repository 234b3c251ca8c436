"""WebP, lossless unless a quality is given. The container is described in RFC 9649, section 2."""

from __future__ import annotations

import struct
from dataclasses import replace
from typing import IO, Any

from PIL.WebPImagePlugin import WebPImageFile

from sresolve.files.codecs.animation import changes, ticks
from sresolve.files.codecs.pillow import embedded, encoded, header_of
from sresolve.files.exif import PREFIX as EXIF_PREFIX
from sresolve.files.picture import Frame, Header, Picture

_HAS_ICC, _HAS_ALPHA, _HAS_EXIF, _HAS_XMP, _ANIMATED = 32, 16, 8, 4, 2
_REPLACE_AND_KEEP = b"\x02"  # a frame is not blended with the canvas, and stays on it
# Here the quality is the effort. The default takes three times as long on photographs, to save 2% (12% on line art).
_LOSSLESS = {"lossless": True, "exact": True, "method": 1, "quality": 50}


def read_header(data: bytes) -> Header:
    return header_of(WebPImageFile, data)


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    coding: dict[str, Any] = _LOSSLESS if quality is None else {"quality": quality}
    first = picture.frames[0]
    if picture.plays is None:
        file.write(encoded(first, ".webp", **coding, **embedded(first.metadata)))
        return
    icc, exif, xmp = first.metadata.icc, first.metadata.exif, first.metadata.xmp
    flags = (
        _ANIMATED + _HAS_ICC * bool(icc) + _HAS_ALPHA * first.has_alpha + _HAS_EXIF * bool(exif) + _HAS_XMP * bool(xmp)
    )
    file.write(b"RIFF\0\0\0\0WEBP")
    file.write(_chunk(b"VP8X", struct.pack("<I", flags) + _triples(first.size[1] - 1, first.size[0] - 1)))
    file.write(_chunk(b"ICCP", icc))
    file.write(_chunk(b"ANIM", struct.pack("<IH", 0, min(picture.plays, 65_535))))
    whole = [frame.pixels for frame in picture.frames]
    # Lossy rectangles would show their edges.
    parts = changes(whole, step=2) if quality is None else ((0, 0, pixels) for pixels in whole)
    for (top, left, pixels), milliseconds in zip(parts, ticks(picture.frames, 1, 2**24 - 1), strict=True):
        place = _triples(left // 2, top // 2, pixels.shape[1] - 1, pixels.shape[0] - 1, milliseconds)
        file.write(_chunk(b"ANMF", place + _REPLACE_AND_KEEP + _bitstream(replace(first, pixels=pixels), coding)))
    file.write(_chunk(b"EXIF", exif and exif.removeprefix(EXIF_PREFIX)) + _chunk(b"XMP ", xmp))
    length = file.tell() - 8
    file.seek(4)
    file.write(struct.pack("<I", length))


def _bitstream(frame: Frame, coding: dict[str, Any]) -> bytes:
    """The chunks of a still that hold its pixels: all but the file header and the ten bytes of VP8X."""
    chunks = encoded(frame, ".webp", **coding)[12:]
    return chunks[18:] if chunks.startswith(b"VP8X") else chunks


def _chunk(kind: bytes, body: bytes | None) -> bytes:
    return kind + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2) if body else b""


def _triples(*values: int) -> bytes:
    return b"".join(value.to_bytes(3, "little") for value in values)
