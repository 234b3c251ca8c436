"""3x3 convolutions as matrix products.

Activations are stored (rows, cols, channels), so three neighbouring pixels are one vector, and every third such vector
along a row makes a matrix with no copy. Down the rows, Winograd's F(6, 3) (Lavin and Gray, 2016) gets six outputs from
eight products instead of eighteen.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from sresolve.core.arrays import Floats, Size

Weights = Mapping[str, Floats]  # by the names that training gives them
WeightLoader = Callable[[str], Weights]  # by the name of a bundled network

STEP, _SPAN = 6, 8  # rows that a band gives, and that it reads
TAPS = 3
_SWEEP = 4 * STEP  # rows that pass through all the layers together, few enough to stay in the cache
_POINTS = np.array([0, 1, -1, 0.5, -0.5, 2, -2])  # more of them would round too badly in float32


def _evaluation(size: int) -> Floats:
    """Of a polynomial at the points, and at infinity."""
    return np.vstack([np.vander(_POINTS, size, increasing=True), np.eye(size)[-1]])


_OF_INPUTS, _OF_WEIGHTS, _OF_OUTPUTS = (
    np.ascontiguousarray(matrix, np.float32)
    for matrix in (np.linalg.inv(_evaluation(_SPAN)).T, _evaluation(TAPS), _evaluation(STEP).T)
)


def spectra_of(weights: Floats) -> Floats:
    """(n_out, n_in, 3, 3) weights as the (8, 3 * n_in, n_out) products that a `Convolution` takes."""
    taps = weights.transpose(2, 3, 1, 0).astype(np.float32)
    spectra: Floats = (_OF_WEIGHTS @ taps.reshape(TAPS, -1)).reshape(_SPAN, -1, len(weights))
    return spectra


def fold_biases(hidden: Floats, biases: Floats) -> Floats:
    """Floors for each layer, the first included, such that relu(Wx + b) is max(Wx', floor) - floor.

    Each layer then needs one pass over its output instead of two; the subtraction moves into the next floor.
    """
    offsets = [biases[0]]
    for weights, bias in zip(hidden, biases[1:], strict=True):
        offsets.append(weights.sum(axis=(2, 3)) @ offsets[-1] + bias)
    return -np.array(offsets, np.float32)


class Convolution:
    """A layer on rows of this many columns, which must be a multiple of three. `scratch` may serve several in turn."""

    def __init__(self, spectra: Floats, floor: Floats | None, cols: int, scratch: Floats | None = None) -> None:
        n_in, n_out = spectra.shape[1] // TAPS, spectra.shape[2]
        self.scratch = np.zeros((2, _SPAN, (cols + 2) * max(n_in, n_out)), np.float32) if scratch is None else scratch
        inputs, mixed = self.scratch[0, :, : (cols + 2) * n_in], self.scratch[1, :, : cols * n_out]
        self._inputs, self._mixed = inputs[:, : cols * n_in], mixed
        self._factors = _triples(inputs.reshape(_SPAN, -1, n_in)), spectra[:, None]
        self._products = _thirds(mixed.reshape(_SPAN, -1, n_out))
        self._floors = None if floor is None else np.tile(floor, cols)

    def __call__(self, activations: Floats, out: Floats | None = None) -> Floats:
        """Two rows fewer; the two last columns become finite rubbish. `out` may be the activations themselves."""
        rows, cols, _ = activations.shape
        result = np.empty((rows - 2, cols, self._products.shape[-1]), np.float32) if out is None else out[: rows - 2]
        sources, targets = activations.reshape(rows, -1), result.reshape(rows - 2, -1)
        for top in range(0, rows - 2, STEP):
            band, target = sources[top : top + _SPAN], targets[top : top + STEP]
            np.matmul(_OF_INPUTS[:, : len(band)], band, out=self._inputs)
            np.matmul(*self._factors, out=self._products)
            np.matmul(_OF_OUTPUTS[: len(target)], self._mixed, out=target)
            if self._floors is not None:
                np.maximum(target, self._floors, out=target)
        return result


def sweeps(
    source: Callable[[slice, Floats], None], size: Size, layers: Sequence[Floats], floors: Floats
) -> Iterator[tuple[slice, Floats]]:
    """A result of this size after all the layers, some rows at a time. The last layer has no floor.

    `source` fills in the rows of the input that it is asked for; there are two more for each layer. A layer that works
    in place leaves the last two rows of its input untouched, and those are what it needs to go on in the next sweep.
    """
    held, last = 2 * len(layers), Convolution(layers[-1], None, size[1])
    hidden = [Convolution(*layer, size[1], last.scratch) for layer in zip(layers, floors, strict=False)]
    window = np.empty((held + _SWEEP, size[1], layers[0].shape[1] // TAPS), np.float32)
    for top in range(0, size[0], _SWEEP):
        count, start = min(_SWEEP, size[0] - top), held if top else 0
        source(slice(top + start, top + held + count), window[start : held + count])
        for index, layer in enumerate(hidden):
            rows = window[max(start - 2 * index - 2, 0) : held + count - 2 * index]
            layer(rows, out=rows)
        yield slice(top, top + count), last(window[: count + 2])
        window[:held] = window[count : count + held]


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


def dense(weights: Floats, values: Floats) -> Floats:
    """The last column of the weights is the bias."""
    result: Floats = values @ weights[:, :-1].T + weights[:, -1]
    return result


def zero_sum(filters: Floats) -> Floats:
    """(..., window, window) filters balanced at their centre tap, so that brightness does not matter."""
    balanced, centre = filters.copy(), (filters.shape[-1] - 1) // 2
    balanced[..., centre, centre] -= filters.sum(axis=(-2, -1))
    return balanced
