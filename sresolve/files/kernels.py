"""Reading a measured point-spread function."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sresolve.core.arrays import Array
from sresolve.errors import SettingsError
from sresolve.files.colour import flattened
from sresolve.files.images import read_image
from sresolve.settings import MAX_SPREAD_SIDE, PointSpread


def read_kernel(path: Path) -> PointSpread:
    """From a two-dimensional .npy array, or from the mean of an image's channels."""
    if path.suffix.lower() == ".npy":
        try:
            values: Array = np.lib.format.open_memmap(path, mode="r")
        except Exception as error:  # a damaged header can fail in almost any way
            raise SettingsError(f"{path}: is not a readable array ({error}); save it with numpy.save") from error
    else:
        values = flattened(read_image(path, frame=0).frames[0], (0, 0, 0)).pixels.mean(axis=2)
    return point_spread(values, str(path))


def point_spread(array: ArrayLike, name: str) -> PointSpread:
    values = np.asarray(array)
    if (
        values.ndim != 2
        or values.dtype.kind not in "biuf"
        or not 0 < min(values.shape) <= max(values.shape) <= MAX_SPREAD_SIDE
    ):
        raise SettingsError(
            f"{name}: holds {values.dtype} of shape {values.shape}; "
            f"--kernel needs real numbers in two dimensions, at most {MAX_SPREAD_SIDE} a side"
        )
    return tuple(map(tuple, values.astype(float).tolist()))
