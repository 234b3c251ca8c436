"""A degradation as the numbers that the networks are told."""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.kernel import Kernel

SCALES = (2, 3, 4)
MOST_BLUR = 1.3  # input pixels; training goes no further
LEVEL = 32.0  # grey levels to one unit of a network's input and output
_FREQUENCIES = np.array([0.15, 0.3, 0.4, 0.5, 0.65, 0.85])  # cycles per input pixel; the last two alias
N_CONDITIONS = len(_FREQUENCIES) + 5


def conditions(degradation: Degradation, scale: int) -> Floats:
    """All zero for a clean bicubic reduction by two. A kernel enters by its frequency response, so any kernel fits."""
    response, bicubic = (k.response(scale, _FREQUENCIES).real.mean(axis=0) for k in (degradation.kernel, Kernel()))
    steps = np.reshape(degradation.jpeg.luma, (8, 8)) if degradation.jpeg else np.zeros((8, 8))
    damage = np.log1p([degradation.noise, steps[:3, :3].mean() / 2, steps[3:, 3:].mean() / 8]) / 2
    return np.concatenate([3 * (response - bicubic), damage, [scale == 3, scale == 4]], dtype=np.float32)
