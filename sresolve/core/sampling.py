"""A bounded sample of features and residuals from the pairs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Indices
from sresolve.core.converters.samples import Samples, TrainingSet
from sresolve.core.imaging.pairs import Pair
from sresolve.core.imaging.tiles import tiles, windows
from sresolve.core.recipes import Recipe
from sresolve.core.stage import Layout

_OWN, _RELATED, _HELD_OUT, _UNUSED = range(4)
_TILE_VALUES = 1 << 21
_CONTRAST_FLOOR = 4.0
_CONTRAST_POWER = 0.7  # errors grow with contrast, and unweighted the strongest edges would decide every map


def collect_samples(
    layout: Layout, pairs: Sequence[Pair], estimates: Sequence[Floats], recipe: Recipe, rng: np.random.Generator
) -> TrainingSet:
    """Cells are drawn by their contrast, since that is where the error lies, and weighted to make up for it."""
    step = layout.step
    contrasts = parallel.run(lambda pair: _contrast(pair, step, recipe.plan.literal), pairs)
    rate = _rate(contrasts, recipe.samples)
    parts = [
        _parts(pair, step, rng.random(c.shape, np.float32) < rate * c) for pair, c in zip(pairs, contrasts, strict=True)
    ]
    counts = np.array([np.bincount(part.ravel(), minlength=_UNUSED + 1)[:_UNUSED] for part in parts])
    starts = (counts.T.cumsum() - counts.T.ravel()).reshape(counts.T.shape).T
    probe = slice(0, 1), slice(0, 1)
    n_features = layout.features(pairs[0].low, estimates[0], probe).shape[1]
    n_targets = layout.encode(np.zeros((1, layout.target_window**2), np.float32)).shape[1]
    everything = Samples(
        *(np.empty((counts.sum(), *shape), np.float32) for shape in ((n_features,), (n_targets,), (), ()))
    )

    def fill(index: int) -> None:
        pair, residual, cursors = pairs[index], pairs[index].high - estimates[index], starts[index].copy()
        width = parts[index].shape[1]
        for cells in tiles(
            parts[index].shape, (_TILE_VALUES // (width * max(n_features, 4 * layout.target_window**2)), width)
        ):
            features = layout.features(pair.low, estimates[index], cells)
            patches = windows(residual, cells, layout.target_window, step).reshape(layout.target_window**2, -1).T
            for part in range(_UNUSED):
                chosen = np.flatnonzero(parts[index][cells] == part)
                rows = slice(cursors[part], cursors[part] + len(chosen))
                cursors[part] = rows.stop
                contrast = contrasts[index][cells].ravel()[chosen]
                everything.features[rows] = features.T.take(chosen, axis=1).T
                everything.targets[rows] = layout.encode(patches[chosen])
                everything.importance[rows] = 1 / np.minimum(rate * contrast, 1)
                everything.weights[rows] = everything.importance[rows] / contrast**_CONTRAST_POWER

    parallel.run(fill, range(len(pairs)))
    return TrainingSet(
        *(everything[start : start + total] for start, total in zip(starts[0], counts.sum(axis=0), strict=True))
    )


def _contrast(pair: Pair, step: int, uniform: bool) -> Floats:
    if uniform:
        return np.ones((pair.high.shape[0] // step, pair.high.shape[1] // step), np.float32)
    around = windows(pair.low, (slice(0, pair.low.shape[0]), slice(0, pair.low.shape[1])), 3)
    variances = np.square(around - pair.low).mean(axis=(0, 1))
    # Flat cells have nothing to teach: every map gives zero there.
    return np.where(variances > 0, np.sqrt(variances + _CONTRAST_FLOOR**2), 0)


def _rate(contrasts: Sequence[Floats], wanted: int) -> float:
    """The factor from contrast to chance that draws about `wanted` cells, chances being at most one."""
    total = sum(contrast.size for contrast in contrasts)
    stride = 1 + total // 20_000
    sample = np.concatenate([contrast.ravel()[::stride] for contrast in contrasts])
    rate = wanted / total / (float(sample.mean()) or 1.0)
    for _ in range(6):
        rate *= wanted / total / (float(np.minimum(rate * sample, 1).mean()) or 1.0)
        rate = min(rate, 1.0)
    return rate


def _parts(pair: Pair, step: int, drawn: Array) -> Indices:
    held_out = pair.held_out[::step, ::step]
    parts = np.where(held_out, _HELD_OUT, _OWN) if pair.is_own else np.where(held_out, _UNUSED, _RELATED)
    return np.where(drawn, parts, _UNUSED).astype(np.int8)
