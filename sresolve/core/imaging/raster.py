"""One frame, as the pipeline takes it."""

from __future__ import annotations

from dataclasses import dataclass

from sresolve.core.arrays import Array, Size
from sresolve.core.imaging.jpeg import JpegDamage


@dataclass(frozen=True)
class Raster:
    """Upright pixels of shape (rows, cols, channels), integer or floating.

    The colour channels are one (grey), three (RGB) or any other number (such as CMYK). Alpha, when there is one,
    comes last and is straight, not premultiplied; opaque is the dtype's maximum, or 1 for floats.
    """

    pixels: Array
    has_alpha: bool = False
    jpeg: JpegDamage | None = None

    @property
    def size(self) -> Size:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def n_colours(self) -> int:
        return int(self.pixels.shape[2]) - self.has_alpha
