"""3x3 convolutions as matrix products.

Activations are stored (rows, cols, channels), so three neighbouring pixels are one vector, and every third such vector
along a row makes a matrix with no copy. Down the rows, Winograd's F(4, 3) (Lavin and Gray, 2016) gets four outputs from
six products instead of twelve.
"""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats

STEP, _SPAN = 4, 6  # rows that a band gives, and that it reads
TAPS = 3
_POINTS = np.array([0, 1, -1, 0.5, -2])  # these round better in float32 than the usual 0, 1, -1, 2, -2


def _evaluation(size: int) -> Floats:
    """Of a polynomial at the points, and at infinity."""
    return np.vstack([np.vander(_POINTS, size, increasing=True), np.eye(size)[-1]])


_OF_INPUTS, _OF_WEIGHTS, _OF_OUTPUTS = (
    np.ascontiguousarray(matrix, np.float32)
    for matrix in (np.linalg.inv(_evaluation(_SPAN)).T, _evaluation(TAPS), _evaluation(STEP).T)
)


def stacked(weights: Floats) -> Floats:
    """(n_out, n_in, 3, 3) as model files hold it: (3 * n_out, 3 * n_in), by column and by row."""
    return weights.transpose(3, 0, 2, 1).reshape(TAPS * weights.shape[0], -1).astype(np.float32)


def spectra_of(matrix: Floats) -> Floats:
    """A `stacked` layer as the (6, 3 * n_in, n_out) products that `convolve` takes."""
    taps = matrix.reshape(TAPS, len(matrix) // TAPS, TAPS, -1).transpose(2, 0, 3, 1)
    spectra: Floats = (_OF_WEIGHTS @ taps.reshape(TAPS, -1)).reshape(_SPAN, -1, taps.shape[-1])
    return spectra


def fold_biases(hidden: Floats, biases: Floats) -> Floats:
    """Floors for each layer, the first included, such that relu(Wx + b) is max(Wx', floor) - floor.

    Each layer then needs one pass over its output instead of two; the subtraction moves into the next floor.
    """
    offsets = [biases[0]]
    for weights, bias in zip(hidden, biases[1:], strict=True):
        offsets.append(weights.sum(axis=(2, 3)) @ offsets[-1] + bias)
    return -np.array(offsets, np.float32)


def convolve(activations: Floats, spectra: Floats, floor: Floats | None = None, out: Floats | None = None) -> Floats:
    """Two rows fewer; the two last columns become finite rubbish. The columns must be a multiple of three.

    `out` may be the activations themselves.
    """
    rows, cols, n_in = activations.shape
    n_out = spectra.shape[2]
    result = np.empty((rows - 2, cols, n_out), np.float32) if out is None else out[: rows - 2]
    sources, targets = activations.reshape(rows, -1), result.reshape(rows - 2, -1)
    inputs, mixed = np.zeros((_SPAN, cols + 2, n_in), np.float32), np.empty((_SPAN, cols, n_out), np.float32)
    input_lines, mixed_lines = inputs.reshape(_SPAN, -1)[:, : cols * n_in], mixed.reshape(_SPAN, -1)
    left, right, products = _triples(inputs), spectra[:, None], _thirds(mixed)
    floors = None if floor is None else np.tile(floor, cols)
    for top in range(0, rows - 2, STEP):
        band, target = sources[top : top + _SPAN], targets[top : top + STEP]
        np.matmul(_OF_INPUTS, band if len(band) == _SPAN else band.take(range(_SPAN), 0, mode="clip"), out=input_lines)
        np.matmul(left, right, out=products)
        np.matmul(_OF_OUTPUTS[: len(target)], mixed_lines, out=target)
        if floors is not None:
            np.maximum(target, floors, out=target)
    return result


def _triples(lines: Floats) -> Floats:
    """(n, cols + 2, channels) seen as (n, 3, cols / 3, 3 * channels): each pixel with the next two, as in `_thirds`."""
    count, cols, channels = lines.shape
    down, across, deep = lines.strides
    shape, strides = (count, TAPS, cols // TAPS, TAPS * channels), (down, across, TAPS * across, deep)
    return np.lib.stride_tricks.as_strided(lines, shape, strides, writeable=False)


def _thirds(lines: Floats) -> Floats:
    """(n, cols, channels) seen as (n, 3, cols / 3, channels): every third pixel, from each of three starts."""
    return lines.reshape(len(lines), -1, TAPS, lines.shape[2]).swapaxes(1, 2)


def silu(values: Floats) -> Floats:
    result: Floats = values * (1 + np.tanh(values / 2)) / 2
    return result
