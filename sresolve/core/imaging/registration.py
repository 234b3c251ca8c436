"""Finding how far one plane is shifted against another, to a fraction of a pixel."""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging import resample
from sresolve.core.imaging.resample import BINOMIAL_5, LANCZOS, smooth

Offset = tuple[float, float]  # pixels down and across
_REFINEMENTS = 3
_RIM = 4  # pixels that the filters spoil
MIN_SIDE = 16


def find_offset(fixed: Floats, moving: Floats) -> Offset:
    """Where `moving` shows what `fixed` shows at its origin. Their gains, levels and blurs may differ."""
    offset = np.array(_whole_offset(fixed, moving), float)
    rim = np.abs(offset).astype(int) + _RIM
    inner = slice(rim[0], -rim[0]), slice(rim[1], -rim[1])
    wanted, moving = smooth(fixed, BINOMIAL_5)[inner].ravel(), smooth(moving, BINOMIAL_5)
    for _ in range(_REFINEMENTS if wanted.size else 0):  # Lucas and Kanade, with a gain and a level
        moved = sampled(moving, (offset[0], offset[1]), (fixed.shape[0], fixed.shape[1]))
        terms = np.array([term[inner].ravel() for term in (*np.gradient(moved), moved)], float)
        terms -= terms.mean(axis=1, keepdims=True)
        *steps, gain = np.linalg.lstsq(terms @ terms.T, terms @ wanted, rcond=1e-9)[0]
        offset += np.clip(np.divide(steps, gain), -1, 1) if gain > 0 else 0
    return float(offset[0]), float(offset[1])


def sampled(plane: Floats, corner: Offset, size: Size, pitch: Offset = (1, 1)) -> Floats:
    """Pixels `pitch` wide, the first beginning at `corner`."""
    down, across = (
        resample.axis(resample.antialiased(LANCZOS, step), length, count, step, start)
        for length, count, step, start in zip(plane.shape, size, pitch, corner, strict=True)
    )
    return resample.apply(plane, down, across)


def _whole_offset(fixed: Floats, moving: Floats) -> Size:
    """By correlation, within a quarter of each side. It is half whitened, which sharpens the peak but not the noise."""
    taper = np.outer(*(np.hanning(side) for side in fixed.shape))
    first, second = (np.fft.rfft2((plane - plane.mean()) * taper) for plane in (fixed, moving))
    cross = second * first.conj()
    correlation = np.fft.irfft2(cross / (np.sqrt(np.abs(cross)) + 1e-9), fixed.shape)
    downs, acrosses = (np.fft.ifftshift(np.arange(-(side // 4), side // 4 + 1)) for side in fixed.shape)
    row, col = divmod(int(correlation[np.ix_(downs, acrosses)].argmax()), len(acrosses))
    return int(downs[row]), int(acrosses[col])
