"""The power around each cell of a picture, by frequency and direction. Blur, shake and noise show directly in it."""

from __future__ import annotations

from functools import cache

import numpy as np

from sresolve.core.arrays import Floats

CELL, BORDER = 16, 14  # input pixels: a crop of n cells a side is n * CELL + BORDER wide
_WINDOW = CELL + BORDER
_RINGS = np.array([0.06, 0.13, 0.21, 0.3, 0.39, 0.48, 0.6])  # cycles per input pixel
_N_DIRECTIONS = 4
_POWER_FLOOR = 0.03  # squared levels; rounding leaves 1/12
N_BANDS = len(_RINGS) * (_N_DIRECTIONS + 1)


def log_spectra(planes: Floats) -> Floats:
    """(..., rows, cols, N_BANDS) for (..., 3, height, width) crops: luma by ring and direction, then chroma by ring."""
    cells = np.lib.stride_tricks.sliding_window_view(planes, (_WINDOW, _WINDOW), (-2, -1))[..., ::CELL, ::CELL, :, :]
    taper, bands = _taper_and_bands()
    spectra = np.fft.rfft2((cells - cells.mean(axis=(-2, -1), keepdims=True)) * taper)
    powers = (np.square(spectra.real) + np.square(spectra.imag)).reshape(*spectra.shape[:-2], -1)
    luma = powers[..., 0, :, :, :] @ bands.reshape(-1, bands.shape[-1]).T
    chroma = powers[..., 1:, :, :, :].mean(axis=-4) @ bands.mean(axis=1).T
    logs: Floats = np.log(np.concatenate([luma, chroma], axis=-1) + _POWER_FLOOR) / 4
    return logs


@cache
def _taper_and_bands() -> tuple[Floats, Floats]:
    """A window of unit energy, and (n_rings, n_directions, n_frequencies) weights that each sum to one."""
    profile = np.hanning(_WINDOW + 2)[1:-1]
    taper = np.outer(profile, profile) / np.square(profile).sum()
    down, across = (
        grid.ravel() for grid in np.meshgrid(np.fft.fftfreq(_WINDOW), np.fft.rfftfreq(_WINDOW), indexing="ij")
    )
    rings = np.array([np.interp(np.hypot(down, across), _RINGS, own) for own in np.eye(len(_RINGS))])
    angles = np.arctan2(down, across) - np.pi * np.arange(_N_DIRECTIONS)[:, None] / _N_DIRECTIONS
    # The transform holds both signs of the frequencies on the vertical axis, and one of all others.
    bands = rings[:, None] * np.cos(angles) ** 16 * np.where(across == 0, 0.5, 1)
    return taper.astype(np.float32), (bands / bands.sum(axis=2, keepdims=True)).astype(np.float32)
