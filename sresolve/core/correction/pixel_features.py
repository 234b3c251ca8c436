"""The tuned presets' features: for each input pixel, the pixels around it in the input and in the estimate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.tiles import Tile, tile_size, whole, windows

_GATE_WIDTH = 0.75  # input pixels: the sigma of the gate's view of the input
_CONTRAST_FLOOR = 4.0  # levels, so that calm cells are still drawn now and then


@dataclass(frozen=True)
class PixelFeatures:
    step: int  # output pixels to a cell: the scale
    input_window: int
    estimate_window: int  # 0 while the estimate is only the bicubic of the input, and so adds nothing
    target_window: int

    def features(self, low: Floats, estimate: Floats, cells: Tile) -> Floats:
        """(n_cells, n_features), less each cell's own input pixel, so that brightness does not matter."""
        rows, cols = tile_size(cells)
        features = np.empty((self.input_window**2 + self.estimate_window**2, rows, cols), np.float32)
        around = windows(low, cells, self.input_window)
        features[: self.input_window**2].reshape(around.shape)[...] = around
        if self.estimate_window:
            around = windows(estimate, cells, self.estimate_window, self.step)
            features[self.input_window**2 :].reshape(around.shape)[...] = around
        flat = features.reshape(len(features), -1)
        middle = (self.input_window - 1) // 2
        flat -= flat[middle * self.input_window + middle].copy()
        return flat.T

    def contrasts(self, low: Floats, estimate: Floats) -> Floats:
        """By which each cell is drawn and weighted. Flat cells have nothing to teach: every map gives zero there."""
        around = windows(low, whole(low), 3)
        variances = np.square(around - low).mean(axis=(0, 1))
        return np.where(variances > 0, np.sqrt(variances + _CONTRAST_FLOOR**2), 0)

    def encode(self, patches: Floats) -> Floats:
        return patches

    def decode(self, targets: Floats) -> Floats:
        return targets

    def view(self) -> Floats:
        """What the gate sees: the sharpest patch there is, weighted to its centre, less its mean."""
        size = self.estimate_window or self.input_window
        width = self.step if self.estimate_window else _GATE_WIDTH
        profile = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / width) ** 2)
        weights = np.outer(profile, profile).ravel() / profile.sum() ** 2
        view = np.sqrt(weights)[:, None] * (np.eye(size**2) - weights)
        return np.pad(view, ((0, 0), (self.input_window**2 if self.estimate_window else 0, 0))).astype(np.float32)
