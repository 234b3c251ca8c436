"""One frame, as the pipeline takes it."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from sresolve.core.arrays import Array, Indices, Size
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.tiles import Tile

Kind = Literal["picture", "data", "labels", "pixel-art"]

MAX_MEASUREMENT = 1e150  # beyond it, a value can only be a marker, and sums of it could overflow


@dataclass(frozen=True)
class Raster:
    """Upright pixels of shape (rows, cols, channels), integer or floating.

    The colour channels are one (grey), three (RGB) or any other number (such as CMYK). Alpha, when there is one,
    comes last and is straight, not premultiplied; opaque is the dtype's maximum, or 1 for floats.
    """

    pixels: Array
    has_alpha: bool = False
    jpeg: JpegDamage | None = None
    _: KW_ONLY
    kind: Kind | None = None  # as its file shows; otherwise 8 bits are a picture, and all else is data
    channel: int = 0  # pages with the same number show the same quantity
    nodata: float | None = None
    mask: Array | None = None  # (rows, cols), true where there are data
    wraps: tuple[bool, bool] = (False, False)  # whether it continues round its edges, down and across
    is_in_levels: bool = False  # floats that are on the 0..255 scale already

    @property
    def size(self) -> Size:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def n_colours(self) -> int:
        return int(self.pixels.shape[2]) - self.has_alpha

    def sources(self, axis: int, span: slice) -> Indices:
        """The rows or columns that stand for these, which may lie past the edge."""
        places, length = np.arange(span.start, span.stop), self.size[axis]
        return places % length if self.wraps[axis] else places.clip(0, length - 1)

    def index(self, tile: Tile) -> tuple[Any, ...]:
        """Of a tile that may pass the edges where the frame wraps."""
        return np.ix_(self.sources(0, tile[0]), self.sources(1, tile[1])) if any(self.wraps) else tile

    @cached_property
    def typed_nodata(self) -> Any:
        """As a sample, or None if no sample can equal it."""
        if self.nodata is None:
            return None
        with np.errstate(all="ignore"):
            sample = np.float64(self.nodata).astype(self.pixels.dtype)
        is_held = np.isfinite(sample) if self.pixels.dtype.kind == "f" else float(sample) == self.nodata
        return sample if is_held else None

    def holes(self, where: tuple[Any, ...], bands: int | slice = slice(None)) -> Array:
        """Which samples of these rows and columns hold no measurement."""
        samples = self.pixels[*where, bands]
        holes = np.zeros(samples.shape, bool)
        if samples.dtype.kind == "f":
            holes = ~(np.abs(samples) < MAX_MEASUREMENT) if samples.itemsize > 4 else ~np.isfinite(samples)
        if self.typed_nodata is not None:
            holes |= samples == self.typed_nodata
        if self.mask is not None:
            holes |= ~(self.mask[where] if isinstance(bands, int) else self.mask[where][..., None])
        return holes

    def with_holes_masked(self) -> Self:
        """Holes as a mask over zeros, for uses that would lose their value or take it for a measurement."""
        holes = self.holes((slice(None), slice(None)))
        if not holes.any():
            return replace(self, nodata=None)
        return replace(self, pixels=np.where(holes, 0, self.pixels), nodata=None, mask=np.asarray(~holes.any(axis=2)))
