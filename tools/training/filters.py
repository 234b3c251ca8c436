"""The linear filters that lenses, resizers and cameras apply, as arrays of taps."""

from __future__ import annotations

import cv2
import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.resample import BOX, CUBIC, LANCZOS, TRIANGLE, Filter


def _sharp_cubic(offsets: Floats) -> Floats:
    """Keys' cubic with a = -0.75, as OpenCV and some editors have it."""
    x = np.abs(offsets)
    return np.where(x <= 1, (1.25 * x - 2.25) * x * x + 1, np.where(x < 2, -0.75 * (((x - 5) * x + 8) * x - 4), 0))


RESIZERS = {
    "bicubic": CUBIC,
    "sharp cubic": Filter(_sharp_cubic, 2),
    "lanczos": LANCZOS,
    "bilinear": TRIANGLE,
    "box": BOX,
}


def resizer_taps(name: str, width: float, scale: int) -> Floats:
    """The weights on the output grid around one input pixel, for a filter `width` output pixels wide."""
    count = scale + 2 * int(RESIZERS[name].radius * width)
    weights = RESIZERS[name]((np.arange(count) - (count - 1) / 2) / width)
    return weights / weights.sum()


def random_resizer_taps(scale: int, rng: np.random.Generator) -> Floats:
    """Any but the benchmarks' bicubic. Three in ten are too narrow, and alias."""
    if rng.random() < 0.7:
        return resizer_taps(
            rng.choice(["box", "lanczos", "bilinear", "sharp cubic"], p=[0.45, 0.37, 0.12, 0.06]), scale, scale
        )
    name = rng.choice(["bicubic", "sharp cubic", "lanczos", "bilinear"], p=[0.45, 0.15, 0.3, 0.1])
    return resizer_taps(name, 1 if rng.random() < 0.75 else rng.uniform(1, 1.15 * scale), scale)


def gaussian_taps(sigma: float, radius: int | None = None) -> Floats:
    return cv2.getGaussianKernel(2 * (radius or int(3.5 * sigma + 1)) + 1, sigma).ravel()


def separable(values: Floats, taps: Floats) -> Floats:
    return cv2.sepFilter2D(values, -1, taps, taps)


def square(taps: Floats) -> Floats:
    return np.outer(taps, taps)


def random_spread(scale: int, rng: np.random.Generator) -> Floats:
    """An oval Gaussian, a streak or a disc, on the output grid."""
    y, x = np.mgrid[-4 * scale : 4 * scale + 1, -4 * scale : 4 * scale + 1] / scale
    angle = rng.uniform(0, np.pi)
    along, across = np.cos(angle) * x + np.sin(angle) * y, np.cos(angle) * y - np.sin(angle) * x
    match rng.choice(["oval", "streak", "disc"], p=[0.4, 0.42, 0.18]):
        case "oval":
            exponent = ((along / rng.uniform(0.5, 1.5)) ** 2 + (across / rng.uniform(0.2, 0.8)) ** 2) / 2
        case "streak":
            exponent = (
                np.abs(along / rng.uniform(0.7, 2.6)) ** rng.uniform(3, 8) + (across / rng.uniform(0.2, 0.7)) ** 2
            )
        case _:
            exponent = (np.hypot(x, y) / rng.uniform(0.6, 2.2)) ** 8
    spread = np.exp(-exponent)
    return (spread / spread.sum()).astype(np.float32)
