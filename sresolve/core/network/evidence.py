"""What the degradation estimator looks at, and the answers that it weighs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.kernel import Kernel
from sresolve.settings import KERNELS

PATCH = 24
BLURS = np.arange(2, 14) / 10  # in input pixels
CANDIDATES = (*map(Kernel.named, KERNELS), *(Kernel(blur=float(blur)) for blur in BLURS))
NOISES = np.array([0, 1, 1.5, 2.2, 3.3, 5, 7.5, 11, 16])


def telling_patches(planes: Sequence[Floats], count: int) -> tuple[Floats, Floats]:
    """Up to `count` patches at unit contrast, and the contrast that each had.

    Most have the steepest edges in the picture, so a sharp subject outweighs a soft background. The others thin out
    toward the calm parts, which show the noise, so that one fine pattern is not the only witness.
    """
    patches = np.concatenate([_cut(plane) for plane in planes])
    down, across = np.square(np.diff(patches, axis=1)), np.square(np.diff(patches, axis=2))
    steepness = np.square(down).mean(axis=(1, 2)) + np.square(across).mean(axis=(1, 2))
    order = np.argsort(-steepness, kind="stable")[: max(1, np.count_nonzero(steepness))]
    if len(order) > count:
        places = np.arange(count)
        order = order[places + ((places / count) ** 3 * (len(order) - count)).astype(int)]
    contrast = np.sqrt(down[order].mean(axis=(1, 2)) + across[order].mean(axis=(1, 2)) + 1)
    centred = patches[order] - patches[order].mean(axis=(1, 2), keepdims=True)
    return centred / contrast[:, None, None], contrast


def _cut(plane: Floats) -> Floats:
    rows, cols = plane.shape[0] // PATCH, plane.shape[1] // PATCH
    grid = plane[: rows * PATCH, : cols * PATCH].reshape(rows, PATCH, cols, PATCH)
    return grid.swapaxes(1, 2).reshape(rows * cols, PATCH, PATCH)
