"""3x3 convolutions as matrix products.

Activations are stored (rows, channels, cols), so three neighbouring rows are one (3 * channels, cols) matrix with no
copy. One product gives the partial sums of the left, middle and right taps, and two shifted additions finish them.
"""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats

_CHUNK_VALUES = 1 << 18  # partial sums in the cache at one time


def stacked(weights: Floats) -> Floats:
    """(n_out, n_in, 3, 3) as the (3 * n_out, 3 * n_in) matrix that `convolve` takes."""
    return weights.transpose(3, 0, 2, 1).reshape(3 * weights.shape[0], -1).astype(np.float32)


def fold_biases(hidden: Floats, biases: Floats) -> Floats:
    """Floors for each layer, the first included, such that relu(Wx + b) is max(Wx', floor) - floor.

    Each layer then needs one pass over its output instead of two; the subtraction moves into the next floor.
    """
    offsets = [biases[0]]
    for weights, bias in zip(hidden, biases[1:], strict=True):
        offsets.append(weights.sum(axis=(2, 3)) @ offsets[-1] + bias)
    return -np.array(offsets, np.float32)


def convolve(activations: Floats, matrix: Floats, floor: Floats | None = None) -> Floats:
    """Two rows fewer; the two last columns become finite rubbish. With a floor, it works in place."""
    rows, channels, cols = activations.shape
    n_out = len(matrix) // 3
    result = np.zeros((rows - 2, n_out, cols), np.float32) if floor is None else activations[:-2]
    triples = np.lib.stride_tricks.as_strided(activations, (rows - 2, 3 * channels, cols), activations.strides)
    line = n_out * cols
    lines = result.reshape(rows - 2, line)[:, :-2]
    floors = None if floor is None else np.repeat(floor, cols)[:-2]
    step = max(1, _CHUNK_VALUES // (3 * line))
    scratch = np.empty((step, 3 * n_out, cols), np.float32)
    for top in range(0, rows - 2, step):
        out = lines[top : top + step]
        partial = np.matmul(matrix, triples[top : top + step], out=scratch[: len(out)]).reshape(len(out), -1)
        np.add(partial[:, : line - 2], partial[:, line + 1 : 2 * line - 1], out=out)
        out += partial[:, 2 * line + 2 :]
        if floors is not None:
            np.maximum(out, floors, out=out)
    return result


def silu(values: Floats) -> Floats:
    result: Floats = values * (1 + np.tanh(values / 2)) / 2
    return result
