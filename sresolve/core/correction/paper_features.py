"""Ogawa's features (Eqs. 5 and 6): for each output pixel, patches of four derivatives of the bicubic enlargement."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.converters.ogawa import FILTER_REACH, high_frequency_components
from sresolve.core.imaging.tiles import Tile, cut, grown, sliding, tile_size


@dataclass(frozen=True)
class PaperFeatures:
    target_window: int  # the patch size
    feature_basis: Floats | None = None  # (n_kept, 4 * size**2): principal components, for large patches
    target_basis: Floats | None = None  # (n_kept, size**2)
    step: ClassVar[int] = 1

    def features(self, low: Floats, estimate: Floats, cells: Tile) -> Floats:
        """(n_cells, n_features). The last feature is a constant 1, for the intercepts."""
        size = self.target_window
        rows, cols = tile_size(cells)
        region = cut(estimate, grown(cells, (size - 1) // 2 + FILTER_REACH, size // 2 + FILTER_REACH))
        patches = np.stack([sliding(plane, size) for plane in high_frequency_components(region)]).reshape(
            -1, rows * cols
        )
        if self.feature_basis is not None:
            patches = self.feature_basis @ patches
        return np.concatenate([patches, np.ones((1, rows * cols), np.float32)]).T

    def contrasts(self, low: Floats, estimate: Floats) -> Floats:
        """By which each cell is drawn and weighted. The paper treats them all alike."""
        return np.ones_like(estimate)

    def encode(self, patches: Floats) -> Floats:
        return patches if self.target_basis is None else patches @ self.target_basis.T

    def decode(self, targets: Floats) -> Floats:
        return targets if self.target_basis is None else (self.target_basis.T @ targets.T).T

    def view(self) -> Floats:
        """What the gate sees: everything but the constant."""
        count = 4 * self.target_window**2 if self.feature_basis is None else len(self.feature_basis)
        return np.eye(count, count + 1, dtype=np.float32)
