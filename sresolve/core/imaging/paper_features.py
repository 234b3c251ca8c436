"""Ogawa's features (Eqs. 5 and 6): for each output pixel, patches of four derivatives of the bicubic enlargement."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.tiles import Tile, cut, grown, sliding, tile_size

_REACH = 3


@dataclass(frozen=True)
class PaperFeatures:
    target_window: int  # the patch size
    feature_basis: Floats | None = None  # (n_kept, 4 * size**2): principal components, for large patches
    target_basis: Floats | None = None  # (n_kept, size**2)
    step: int = 1

    def features(self, low: Floats, estimate: Floats, cells: Tile) -> Floats:
        """(n_cells, n_features). The last feature is a constant 1, for the intercepts."""
        size, (rows, cols) = self.target_window, tile_size(cells)
        region = cut(estimate, grown(cells, (size - 1) // 2 + _REACH, size // 2 + _REACH))
        patches = np.stack([sliding(plane, size) for plane in derivatives(region)]).reshape(-1, rows * cols)
        if self.feature_basis is not None:
            patches = self.feature_basis @ patches
        return np.concatenate([patches, np.ones((1, rows * cols), np.float32)]).T

    def encode(self, patches: Floats) -> Floats:
        return patches if self.target_basis is None else patches @ self.target_basis.T

    def decode(self, targets: Floats) -> Floats:
        return targets if self.target_basis is None else (self.target_basis.T @ targets.T).T

    def view(self) -> Floats:
        """What the gate sees: everything but the constant."""
        count = 4 * self.target_window**2 if self.feature_basis is None else len(self.feature_basis)
        return np.eye(count, count + 1, dtype=np.float32)


def derivatives(region: Floats) -> list[Floats]:
    """H1 to H4, without the three outer pixels on each side. H1's taps lie one before and two after the pixel."""
    inner = slice(_REACH, -_REACH)
    across, down = region[inner], region[:, inner]
    return [
        across[:, 2:-4] - across[:, 5:-1],
        down[2:-4] - down[5:-1],
        (across[:, :-6] + across[:, 6:]) / 2 - across[:, inner],
        (down[:-6] + down[6:]) / 2 - down[inner],
    ]
