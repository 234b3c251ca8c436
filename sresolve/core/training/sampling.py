"""A bounded sample of features and residuals from the pairs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Indices
from sresolve.core.converters.samples import Samples, TrainingSet
from sresolve.core.correction.correction import Layout
from sresolve.core.imaging.tiles import tiles, windows
from sresolve.core.training.pairs import Pair

_OWN, _RELATED, _HELD_OUT, _UNUSED = range(4)
_TILE_VALUES = 1 << 21  # features that are held at once
_RATE_SAMPLES = 20_000  # contrasts from which the rate is found
_RATE_STEPS = 6
_CONTRAST_POWER = 0.7  # errors grow with contrast, and unweighted the strongest edges would decide every map


def collect_samples(
    layout: Layout, pairs: Sequence[Pair], estimates: Sequence[Floats], n_samples: int, rng: np.random.Generator
) -> TrainingSet:
    """Cells are drawn by their contrast, since that is where the error lies, and weighted to make up for it."""
    step = layout.step
    contrasts = parallel.run(lambda n: layout.contrasts(pairs[n].low, estimates[n]), range(len(pairs)))
    rate = _rate(contrasts, n_samples)
    parts = [
        _parts(pair, step, rng.random(c.shape, np.float32) < rate * c) for pair, c in zip(pairs, contrasts, strict=True)
    ]
    # One array holds all the samples, part after part, so that each thread writes its own rows and nothing is copied.
    counts = np.array([np.bincount(part.ravel(), minlength=_UNUSED + 1)[:_UNUSED] for part in parts]).T
    starts = counts.cumsum().reshape(counts.shape) - counts
    n_features = layout.features(pairs[0].low, estimates[0], (slice(0, 1), slice(0, 1))).shape[1]
    n_targets = layout.encode(np.zeros((1, layout.target_window**2), np.float32)).shape[1]
    features, targets = (np.empty((counts.sum(), width), np.float32) for width in (n_features, n_targets))
    drawn_contrasts = np.empty(counts.sum(), np.float32)

    def fill(index: int) -> None:
        pair = pairs[index]
        residual = pair.high - estimates[index]
        cursors = starts[:, index].copy()
        width = parts[index].shape[1]
        height = _TILE_VALUES // (width * max(n_features, 4 * layout.target_window**2))
        for cells in tiles(parts[index].shape, (height, width)):
            described = layout.features(pair.low, estimates[index], cells)
            patches = windows(residual, cells, layout.target_window, step).reshape(layout.target_window**2, -1).T
            for part in range(_UNUSED):
                chosen = np.flatnonzero(parts[index][cells] == part)
                rows = slice(cursors[part], cursors[part] + len(chosen))
                cursors[part] = rows.stop
                features[rows] = described.T.take(chosen, axis=1).T
                targets[rows] = layout.encode(patches[chosen])
                drawn_contrasts[rows] = contrasts[index][cells].ravel()[chosen]

    parallel.run(fill, range(len(pairs)))
    importance = 1 / np.minimum(rate * drawn_contrasts, 1)
    samples = Samples(features, targets, importance / drawn_contrasts**_CONTRAST_POWER, importance)
    own, related, held_out = starts[:, 0]
    return TrainingSet(samples[own:related], samples[related:held_out], samples[held_out:])


def _rate(contrasts: Sequence[Floats], wanted: int) -> float:
    """The factor from contrast to chance that draws about `wanted` cells, chances being at most one."""
    total = sum(contrast.size for contrast in contrasts)
    stride = 1 + total // _RATE_SAMPLES
    sample = np.concatenate([contrast.ravel()[::stride] for contrast in contrasts])
    rate = wanted / total / (float(sample.mean()) or 1.0)
    for _ in range(_RATE_STEPS):
        rate *= wanted / total / (float(np.minimum(rate * sample, 1).mean()) or 1.0)
        rate = min(rate, 1.0)
    return rate


def _parts(pair: Pair, step: int, drawn: Array) -> Indices:
    held_out = pair.held_out[::step, ::step]
    parts = np.where(held_out, _HELD_OUT, _OWN) if pair.is_own else np.where(held_out, _UNUSED, _RELATED)
    return np.where(drawn, parts, _UNUSED).astype(np.int8)
