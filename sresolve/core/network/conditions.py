"""A degradation as the numbers that the networks are told."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.kernel import Kernel

SCALES = (2, 3, 4)
MOST_BLUR = 1.3  # input pixels; training goes no further
CRISP_BLUR, CRISP_NOISE = 0.3, 1.5  # the most that the network for crisp doublings is trained on
LEVEL = 32.0  # grey levels to one unit of a network's input and output
FREQUENCIES = np.array([0.15, 0.3, 0.4, 0.5, 0.65, 0.85])  # cycles per input pixel; the last two alias
RESPONSE_GAIN = 3
N_CONDITIONS = len(FREQUENCIES) + 5


def conditions(degradation: Degradation, scale: int) -> Floats:
    """All zero for a clean bicubic reduction by two. A kernel enters by its frequency response."""
    response, bicubic = (
        k.response(scale, FREQUENCIES).real.mean(axis=0) for k in (nearest_trained_kernel(degradation.kernel), Kernel())
    )
    steps = np.reshape(degradation.jpeg.luma, (8, 8)) if degradation.jpeg else np.zeros((8, 8))
    damage = np.log1p([degradation.noise, steps[:3, :3].mean() / 2, steps[3:, 3:].mean() / 8]) / 2
    return np.concatenate([RESPONSE_GAIN * (response - bicubic), damage, [scale == 3, scale == 4]], dtype=np.float32)


def is_crisp(degradation: Degradation, scale: int) -> bool:
    """A doubling with no JPEG damage, and at most a trace of blur or noise."""
    faint = nearest_trained_kernel(degradation.kernel).blur <= CRISP_BLUR and degradation.noise <= CRISP_NOISE
    return scale == 2 and faint and degradation.jpeg is None


def nearest_trained_kernel(kernel: Kernel) -> Kernel:
    """The kernel if the networks were trained on its like, or else a milder one that they were.

    A measured spread counts as the blur in its sharpest direction, so that no direction is over-sharpened.
    """
    if kernel.spread is None:
        return replace(kernel, blur=min(kernel.blur, MOST_BLUR))
    weights = np.array(kernel.spread)
    places = np.indices(weights.shape).reshape(2, -1) / kernel.spread_density
    narrowest = np.linalg.eigvalsh(np.cov(places, aweights=weights.ravel().clip(0), ddof=0))[0]
    blur = float(np.sqrt(max(narrowest, 0) + kernel.blur**2))
    return Kernel.named("aliased", min(blur, MOST_BLUR))
