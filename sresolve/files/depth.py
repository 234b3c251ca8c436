"""Converting samples from one type to another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from sresolve.core.arrays import Array, full_scale, new_pixels, to_dtype
from sresolve.files.picture import Frame

_BAND_SAMPLES = 1 << 19


def in_bands(convert: Callable[[Array], Array], pixels: Array) -> Array:
    """Apply a per-pixel conversion to a few rows at a time, so that its temporaries stay small."""
    step = max(1, _BAND_SAMPLES // max(pixels[0].size, 1))
    first = convert(pixels[:step])
    result = new_pixels((len(pixels), *first.shape[1:]), first.dtype)
    result[:step] = first
    for top in range(step, len(pixels), step):
        result[top : top + step] = convert(pixels[top : top + step])
    return result


def plain(pixels: Array, dtype: DTypeLike | None = None) -> Array:
    """Row after row in memory, writable, and in the machine's byte order. It copies only if it must."""
    wanted = np.dtype(dtype or pixels.dtype).newbyteorder("=")
    is_plain = pixels.dtype == wanted and pixels.flags.c_contiguous and pixels.flags.writeable
    return pixels if is_plain else in_bands(lambda band: band.astype(wanted), pixels)


def packed(pixels: Array) -> Array:
    """As imagecodecs takes pixels: grey without a channel axis, and standard strides even on axes of length 1."""
    return pixels.ravel().reshape(pixels.shape[:2] if pixels.shape[2] == 1 else pixels.shape)


def widened(samples: Array, bits: int) -> Array:
    """Unsigned samples of so many bits, scaled to the whole range of their type."""
    gain = full_scale(samples.dtype) / (2**bits - 1)
    return samples if gain == 1 else in_bands(lambda band: to_dtype(band * gain, samples.dtype), samples)


def through_palette(samples: Array, colormap: Array, bits: int) -> Array:
    """A TIFF's indices as RGB, followed by any further samples."""
    palette = colormap.T
    # Entries have 16 bits, but nearly always hold 8: repeated, or in one of the two bytes.
    high, low = (palette >> 8).astype(np.uint8), palette.astype(np.uint8)
    if samples.itemsize == 1 and (not high.any() or not low.any() or (high == low).all()):
        palette = high | low

    def convert(band: Array) -> Array:
        return np.concatenate([palette[band[..., 0]], widened(band[..., 1:].astype(palette.dtype), bits)], axis=2)

    return in_bands(convert, samples)


def has_fixed_range(dtype: DTypeLike) -> bool:
    """Whether the type itself says what is black and white. Floats, signed and 32-bit integers hold measurements."""
    return np.dtype(dtype).name in ("uint8", "uint16")


def measured_range(frames: Sequence[Frame]) -> tuple[float, float]:
    """Black and white for measurements: 0 and 1, moved where that would clip them or show only black."""
    colours = [frame.pixels[..., : -1 if frame.has_alpha else None] for frame in frames]
    low = min(0.0, *(float(colour.min()) for colour in colours))
    high = max(float(colour.max()) for colour in colours)
    return low, high if 0 < high - low < 1 / 255 else max(high, 1.0)


def with_dtype(frame: Frame, dtype: DTypeLike, span: tuple[float, float] | None = None) -> Frame:
    """The frame in another type. `span`, by default the whole range of the old type, becomes black to white."""
    old = frame.pixels.dtype
    if old == dtype:
        return frame
    low, high = span or (0, full_scale(old))
    white = full_scale(dtype)

    def convert(band: Array) -> Array:
        values = (band.astype(np.float64) - low) * (white / (high - low))
        if frame.has_alpha:
            values[..., -1] = band[..., -1] * (white / full_scale(old))
        return to_dtype(values, dtype)

    return replace(frame, pixels=in_bands(convert, frame.pixels))
