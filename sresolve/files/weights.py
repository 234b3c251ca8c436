"""The weights that ship in the wheel."""

from __future__ import annotations

from functools import cache
from importlib.resources import files

import numpy as np

from sresolve.core.network.layers import Weights


@cache
def bundled_weights(name: str) -> Weights:
    with (files("sresolve.files") / "bundled" / f"{name}.npz").open("rb") as stream, np.load(stream) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}  # they are stored in half that
