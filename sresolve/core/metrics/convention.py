"""Which pixels are compared: the colours as they are seen, their luma, and all but a border."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from sresolve.core.arrays import GREY_WEIGHTS, Array, Floats, full_scale, to_dtype
from sresolve.core.imaging.raster import Raster
from sresolve.core.metrics import psnr, ssim, vsnr
from sresolve.core.metrics.pairs import map_tiles
from sresolve.core.metrics.structural import WINDOW
from sresolve.errors import SettingsError

# 219/255 of the grey weights, as whole numbers over one divisor, so that exact halves always round up.
_STUDIO_WEIGHTS, _STUDIO_DIVISOR = np.array([[65481.0], [128553.0], [24966.0]]), 255000
_STUDIO_CHROMA = np.array([[-37.797, -74.203, 112], [112, -93.786, -18.214]], np.float32) / 255


@dataclass(frozen=True)
class Convention:
    channel: str = "luma"  # or "rgb"
    shave: int = 2

    def __str__(self) -> str:
        channel = "BT.601 studio-range luma (grey as it is)" if self.channel == "luma" else "RGB"
        return f"{channel}, {self.shave} px shaved from each side"


@dataclass(frozen=True)
class Scores:
    """NaN stands for a score that is undefined."""

    psnr: float
    ssim: float
    vsnr: float
    psnr_cb: float = math.nan
    psnr_cr: float = math.nan

    @classmethod
    def mean(cls, scores: Sequence[Scores]) -> Scores:
        return cls(*(sum(column) / len(scores) for column in zip(*map(astuple, scores), strict=True)))


def score(reference: Raster, candidate: Raster, convention: Convention) -> Scores:
    """All three metrics of two frames of one size."""
    if min(reference.size) <= 2 * convention.shave:
        size = f"{reference.size[1]}x{reference.size[0]}"
        raise SettingsError(f"shaving {convention.shave} px leaves nothing of {size}; give a smaller --shave")
    pictures = seen_alike(reference, candidate)
    peak = full_scale(pictures[0].dtype)
    inside = np.s_[convention.shave : -convention.shave or None]
    shaved = [pixels[inside, inside] for pixels in pictures]
    x, y = map(luma, shaved) if convention.channel == "luma" else shaved
    similarity = ssim(x, y, data_range=peak) if min(x.shape[:2]) >= WINDOW else math.nan
    return Scores(
        psnr(x, y, data_range=peak), similarity, vsnr(x, y, data_range=peak), *_chroma_psnrs(shaved[0], shaved[1], peak)
    )


def _chroma_psnrs(reference: Array, candidate: Array, peak: float) -> list[float]:
    """Of BT.601's studio-range Cb and Cr, not rounded. A grey picture has none."""

    def squared_errors(rows: slice, cols: slice) -> Floats:
        differences = np.subtract(reference[rows, cols], candidate[rows, cols], dtype=np.float32).reshape(-1, 3)
        errors = _STUDIO_CHROMA @ differences.T
        return np.asarray(np.einsum("cn,cn->c", errors, errors), float)

    if reference.shape[2] == 1:
        return []
    errors = np.sum(map_tiles(squared_errors, reference.shape[:2]), axis=0) / reference[..., 0].size
    return [10 * math.log10(peak**2 / error) if error else math.inf for error in errors]


def luma(pixels: Array) -> Array:
    """BT.601 studio-range luma, rounded if the pixels are integers; a grey picture as it is."""
    if pixels.shape[2] == 1:
        return pixels
    black = 16 * full_scale(pixels.dtype) / 255
    return _converted(pixels, lambda tile: tile @ _STUDIO_WEIGHTS / _STUDIO_DIVISOR + black, 1, pixels.dtype)


def seen_alike(reference: Raster, *others: Raster) -> list[Array]:
    """Every frame as opaque grey or RGB, in the reference's depth and colours, from 0 to `full_scale`.

    A floating reference has no white of its own: its range, widened to hold zero, is brought to 0..1. Transparent
    pictures are laid on mid-grey, so that colour under alpha 0 counts for nothing and errors of alpha do count.
    """
    is_float = reference.pixels.dtype.kind == "f"
    dtype = np.dtype(np.float32) if is_float else reference.pixels.dtype
    n_channels = 1 if _colours(reference).shape[2] == 1 else 3
    float_range = _value_range(reference) if is_float else (0.0, 1.0)

    def seen(frame: Raster) -> Array:
        pixels = frame.pixels
        if pixels.dtype == dtype and pixels.shape[2] == n_channels and not (is_float or frame.has_alpha):
            return pixels
        opaque = full_scale(pixels.dtype)
        low, high = float_range if pixels.dtype.kind == "f" else (0.0, opaque)

        def convert(tile: Floats) -> Floats:
            colours = _as_channels((tile[..., : _colours(frame).shape[2]] - low) / (high - low), n_channels)
            if frame.has_alpha:
                colours = 0.5 + (colours - 0.5) * (tile[..., -1:] / opaque)
            return colours * full_scale(dtype)

        return _converted(pixels, convert, n_channels, dtype)

    return [seen(frame) for frame in (reference, *others)]


def _colours(frame: Raster) -> Array:
    return frame.pixels[..., :-1] if frame.has_alpha else frame.pixels


def _value_range(frame: Raster) -> tuple[float, float]:
    low, high = min(float(_colours(frame).min()), 0.0), max(float(_colours(frame).max()), 0.0)
    return (low, high) if high > low else (0.0, 1.0)


def _as_channels(colours: Floats, n_channels: int) -> Floats:
    if colours.shape[2] == 4:  # CMYK, by the plain formula: both pictures go through it alike
        colours = (1 - colours[..., :3]) * (1 - colours[..., 3:])
    elif colours.shape[2] not in (1, 3):
        colours = colours.mean(axis=2, keepdims=True)
    return colours @ np.array(GREY_WEIGHTS)[:, None] if colours.shape[2] > n_channels else colours


def _converted(pixels: Array, convert: Callable[[Floats], Floats], n_channels: int, dtype: np.dtype) -> Array:
    result = np.empty((*pixels.shape[:2], n_channels), dtype)

    def fill(rows: slice, cols: slice) -> None:
        result[rows, cols] = to_dtype(convert(pixels[rows, cols].astype(np.float64)), dtype)

    map_tiles(fill, pixels.shape[:2])
    return result
