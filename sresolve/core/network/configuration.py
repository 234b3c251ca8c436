"""A bundled network's weights for one picture.

The damage is the same all over a picture, so a small side network turns it into the weights once: a mixture of each
layer's experts, a gain and a shift for each channel, and changes to the first and the linear filters.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.imaging.resample import CUBIC
from sresolve.core.imaging.tiles import Turn
from sresolve.core.network.conditions import LEVEL, Evidence, conditions
from sresolve.core.network.filters import FilterNetwork
from sresolve.core.network.layers import TAPS, Weights, dense, silu, zero_sum

_CODE_RANGE, _EXPERT_RANGE, _OUTPUT_GAIN = 1 / 4, 1 / 2, 1 / 4  # as in training, where they even out the rates


@dataclass(frozen=True)
class Briefing:
    """What a network is told, and asked to do."""

    evidence: Evidence
    sharpen: float  # the share of the blur to undo
    denoise: float  # the share of the noise to remove
    blur: float  # that this undoes, as a Gaussian's sigma in input pixels

    def turned(self, turn: Turn) -> Briefing:
        return replace(self, evidence=self.evidence.turned(turn))


def configure(weights: Weights, briefing: Briefing, scale: int) -> FilterNetwork:
    n_layers, width = weights["biases"].shape
    n_outputs, n_codes = len(weights[f"last{scale}"]), weights["film"].shape[1]
    is_luma = "grid" in weights
    n_planes_in, n_planes_out = (1, 1) if is_luma else (3, 2)
    window, block = isqrt(weights["first"].shape[1] // n_planes_in), isqrt(n_outputs // n_planes_out)
    stride = block // scale

    told = conditions(briefing.evidence, briefing.sharpen, briefing.denoise, scale)
    side = np.tanh(dense(weights["code_out"], silu(dense(weights["code_in"], told))))
    code, mixture = side[:n_codes] * _CODE_RANGE, np.insert(side[n_codes:] * _EXPERT_RANGE, 0, 1)
    changes, shifts = (weights["film"] @ code).reshape(2, n_layers, width)
    gains = 1 + changes

    first = (weights["first"] + (weights["first_by_code"] @ code).reshape(width, -1)) * gains[0, :, None]
    hidden = (mixture @ weights["hidden"].reshape(n_layers - 1, len(mixture), -1)).reshape(-1, width, width, TAPS, TAPS)
    hidden *= gains[1:, :, None, None, None]
    hidden[:, np.arange(width), np.arange(width), 1, 1] += 1  # the skip connection
    learned = (weights[f"bypass{scale}"] @ code).reshape(n_planes_out, block, block, n_planes_in, window, window)
    linear = zero_sum(learned * _OUTPUT_GAIN)
    for plane in range(n_planes_out):
        linear[plane, :, :, n_planes_in - n_planes_out + plane] += _bicubic_filters(window, block, scale)
    grid = None
    if is_luma and briefing.evidence.is_compressed:
        grid = 1 + weights["grid"].T.reshape(BLOCK // stride, -1, width) * (1 + weights["grid_by_code"] @ code)
    return FilterNetwork(
        stride=stride,
        first=zero_sum(first.reshape(width, n_planes_in, window, window)) / LEVEL,
        grid=grid,
        hidden=hidden,
        biases=weights["biases"] + shifts,
        last=weights[f"last{scale}"].reshape(n_planes_out, block, block, width, TAPS, TAPS) * (LEVEL * _OUTPUT_GAIN),
        linear=linear,
        blur=briefing.blur,
    )


def _bicubic_filters(window: int, block: int, scale: int) -> Floats:
    """(block, block, window, window): for each output pixel of a cell, its weights on the window around the cell."""
    places = (np.arange(block) + 0.5) / scale - 0.5 + (window - 1) // 2
    line = CUBIC(np.arange(window) - places[:, None])
    filters: Floats = np.einsum("ay,bx->abyx", line, line)
    return filters
