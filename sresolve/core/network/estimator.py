"""The network that estimates a picture's history: a mean and a deviation for each hidden number.

A few layers with no bias gauge each cell of 16x16 pixels, so their readings grow in proportion to the contrast.
Attention then pools the logarithms of those readings, and of each cell's spectrum, over the picture.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.imaging.tiles import sliding
from sresolve.core.network.conditions import LEVEL, Evidence
from sresolve.core.network.layers import TAPS, Convolution, Weights, dense, silu, spectra_of, zero_sum
from sresolve.core.network.spectra import CELL, log_spectra

_WINDOW = 5  # of the first layer
_READING_FLOOR = 0.002  # about what rounding leaves
_MAX_CELLS = 64  # the most that training showed it at once; more do not make it surer
_MIN_DEVIATION = 0.01


def estimate(weights: Weights, windows: Sequence[Floats], known: Floats) -> Evidence:
    """From (3, rows, cols) parts of a picture, whose sides are whole cells and a border."""
    layers = [spectra_of(layer.reshape(len(layer), -1, TAPS, TAPS)) for layer in (weights["full"], *weights["halves"])]
    cells = np.concatenate(parallel.run(lambda planes: _features(weights, layers, planes), windows))
    described = np.hstack([cells, np.tile(known, (len(cells), 1))])
    values, attention = np.hsplit(dense(weights["cell_out"], silu(dense(weights["cell_in"], described))), 2)
    shares = np.exp(attention - attention.max(axis=0))
    pooled = (values * shares).sum(axis=0) / shares.sum(axis=0)
    amount = np.log(min(len(cells), _MAX_CELLS)) / 2 - 1
    picture = silu(dense(weights["picture_in"], np.concatenate([pooled, known, [amount]])))
    picture += silu(dense(weights["picture_mid"], picture))
    mean, spread = np.split(dense(weights["picture_out"], picture), 2)
    return Evidence(mean, np.logaddexp(0, spread - 1) + _MIN_DEVIATION, known)


def _features(weights: Weights, layers: Sequence[Floats], planes: Floats) -> Floats:
    """(n_cells, n_features)."""
    centred = (planes - planes.mean(axis=(1, 2), keepdims=True)) / np.float32(LEVEL)
    taps = np.stack([sliding(plane, _WINDOW) for plane in centred])
    filters = zero_sum(weights["first"].reshape(-1, *taps.shape[:3]))
    first = np.maximum(np.tensordot(taps, filters, ((0, 1, 2), (1, 2, 3))), 0)
    full = _layer(first, layers[0])
    rows, cols, _ = full.shape
    quads = full.reshape(rows // 2, 2, cols // 2, 2, -1).transpose(0, 2, 4, 1, 3).reshape(rows * cols // 4, -1)
    half = np.maximum(quads @ weights["down"].T, 0).reshape(rows // 2, cols // 2, -1)
    for layer in layers[1:]:
        half = _layer(half, layer)
    readings = _cell_means(first[5:-5, 5:-5], CELL), _cell_means(full[4:-4, 4:-4], CELL), _cell_means(half, CELL // 2)
    features = np.dstack([np.log(np.dstack(readings) + _READING_FLOOR) / 2 + 1, log_spectra(planes)])
    return features.reshape(-1, features.shape[2])


def _layer(activations: Floats, spectra: Floats) -> Floats:
    cols = activations.shape[1]
    padded = np.pad(activations, ((0, 0), (0, -cols % TAPS), (0, 0)))
    return Convolution(spectra, np.zeros(spectra.shape[2], np.float32), padded.shape[1])(padded)[:, : cols - 2]


def _cell_means(activations: Floats, side: int) -> Floats:
    rows, cols, channels = activations.shape
    strips = activations.reshape(rows // side, side, cols, channels).mean(axis=1)
    means: Floats = strips.reshape(rows // side, cols // side, side, channels).mean(axis=2)
    return means
