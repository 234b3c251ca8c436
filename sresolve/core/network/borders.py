"""Continuing a blurred picture past its border.

Repeating the edge makes a kink, which no blurred picture has and which deblurring turns into ringing. Linear
prediction under the blur's own covariance goes on as smoothly as the picture does.
"""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.resample import resize

_HISTORY = 8  # pixels inside the border that predict those outside
_RIM = 2  # input pixels
_NOISE = 5e-3  # against the variance of a step between neighbours before blurring


def continued(plane: Floats, blur: float, margin: int) -> Floats:
    """The plane with `margin` more pixels on each side; `blur` is its Gaussian's sigma."""
    for _ in range(2):
        history = min(_HISTORY, len(plane))
        predictor = _predictor(blur, history, margin)
        before, after = (predictor @ lines[-history:] for lines in (plane[::-1], plane))
        plane = np.concatenate([before[::-1], plane, after]).T
    return plane


def soften_rim(estimate: Floats, low: Floats) -> None:
    """Give the outermost input pixels of `estimate`, in place, to bicubic: deblurring them needs what lies outside."""
    scale = len(estimate) // len(low)
    for turns in range(4):
        rim, source = np.rot90(estimate, turns), np.ascontiguousarray(np.rot90(low, turns)[: _RIM + 2])
        rim[: _RIM * scale] = resize(source, (len(source) * scale, rim.shape[1]))[: _RIM * scale]


def _predictor(blur: float, history: int, margin: int) -> Floats:
    """(margin, history), for a blurred random walk in noise."""
    lags = np.subtract.outer(*(np.arange(history + margin - 1),) * 2)
    steps = np.exp(-((lags / (2 * blur)) ** 2)) / (2 * blur * np.sqrt(np.pi))
    steps += _NOISE * (2 * (lags == 0) - (np.abs(lags) == 1))
    known = history - 1
    next_steps = np.linalg.solve(steps[:known, :known], steps[:known, known:]).T @ np.diff(np.eye(history), axis=0)
    predictor: Floats = (np.eye(history)[-1] + next_steps.cumsum(axis=0)).astype(np.float32)
    return predictor
