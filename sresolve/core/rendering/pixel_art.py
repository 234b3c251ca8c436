"""Pixel art keeps its palette, its hard edges and its alpha: each output pixel is the input pixel under its centre."""

from __future__ import annotations

from sresolve.core.arrays import Array, Size
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import nearest_sources


def render_pixel_art(frame: Raster, size: Size) -> Array:
    rows, cols = map(nearest_sources, frame.size, size)
    return frame.pixels.take(cols, axis=1).take(rows, axis=0)
