"""Pixels as PNG's compressed image data."""

from __future__ import annotations

import zlib

import imagecodecs

from sresolve.core.arrays import Array
from sresolve.files.codecs.png_chunks import split
from sresolve.files.depth import packed

# On enlarged photographs, text and line art alike, the Paeth filter and a quick search come within 10% of Pillow.
# Exact patterns need a thorough search, and on them it is quick too.
_PAETH, _QUICK_LEVEL, _THOROUGH_LEVEL = 128, 3, 7
_REPETITIVE = 0.05  # of the pixels' size, after the quick search


def image_data(pixels: Array) -> tuple[memoryview, list[memoryview]]:
    """The bodies of IHDR and of the IDAT chunks."""
    # The low bytes of 16 bits are noise. Looking only for runs packs them as well, in a third of the time.
    encoded = _encoded(pixels, _QUICK_LEVEL, zlib.Z_RLE if pixels.itemsize > 1 else zlib.Z_DEFAULT_STRATEGY)
    if len(encoded) < _REPETITIVE * pixels.nbytes:
        encoded = _encoded(pixels, _THOROUGH_LEVEL, zlib.Z_DEFAULT_STRATEGY)
    (_, header), *chunks = split(encoded)
    return header, [body for kind, body in chunks if kind == b"IDAT"]


def _encoded(pixels: Array, level: int, strategy: int) -> memoryview:
    room = 2 * (pixels.nbytes + len(pixels)) + 1024  # its own guess leaves out each row's filter byte
    return memoryview(imagecodecs.png_encode(packed(pixels), level=level, strategy=strategy, filter=_PAETH, out=room))
