"""Pixel art keeps its palette, its hard edges and its alpha: each output pixel is the input pixel under its centre."""

from __future__ import annotations

from sresolve.core.arrays import Array, Size
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import repeated


def render_pixel_art(frame: Raster, size: Size) -> Array:
    return repeated(frame.pixels, size)
