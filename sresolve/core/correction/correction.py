"""One learned correction of an estimate, applied tile by tile."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.converters.converter import Converter
from sresolve.core.correction.paper_features import PaperFeatures
from sresolve.core.correction.pixel_features import PixelFeatures
from sresolve.core.imaging.tiles import Tile, add_windows, grown, scaled, tile_size, tiles

Layout = PixelFeatures | PaperFeatures

_TILE = 64, 192  # cells whose features fit in the cache


@dataclass(frozen=True)
class Correction:
    layout: Layout
    converter: Converter
    strength: float = 1.0

    def apply(self, low: Floats, estimate: Floats) -> Floats:
        result, step = np.empty_like(estimate), self.layout.step

        def fill(cells: Tile) -> None:
            pixels = scaled(cells, step)
            np.add(estimate[pixels], self._change(low, estimate, cells), out=result[pixels])

        parallel.run(fill, tiles((len(estimate) // step, estimate.shape[1] // step), _TILE))
        return result

    def _change(self, low: Floats, estimate: Floats, cells: Tile) -> Floats:
        """For the output pixels of these cells: the mean of the predicted patches that cover each."""
        size, step = self.layout.target_window, self.layout.step
        before = (size - step) // 2
        overhang = size - step - before  # of a patch past its cell, in output pixels
        reach = ceil(overhang / step)
        outer = grown(cells, reach, reach)
        targets = self.layout.decode(self.converter.predict(self.layout.features(low, estimate, outer)))
        taper = self._taper()
        weights = np.outer(taper, taper) * self.strength
        patches = targets.T.reshape(size, size, *tile_size(outer)) * weights[..., None, None]
        rows, cols = tile_size(scaled(cells, step))
        start = reach * step + before
        return add_windows(patches, step)[start : start + rows, start : start + cols]

    def _taper(self) -> Floats:
        """Weights along a patch that sum to one where patches overlap. A cell's own pixels count most."""
        size, step = self.layout.target_window, self.layout.step
        places = np.arange(size)
        weights = np.ones(size) if step == 1 else np.where(np.abs(places - (size - 1) / 2) < step / 2, 1, 0.5)
        return (weights / np.bincount(places % step, weights)[places % step]).astype(np.float32)
