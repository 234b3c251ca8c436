"""The sampling kernel and the noise level, estimated from a picture's pixels.

A few 3x3 layers measure each patch, attention pools the patches, and the result is a probability for each candidate
kernel and noise level. The estimate lies between the candidates.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import comb

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.tiles import sliding
from sresolve.core.network.conditions import MOST_BLUR, conditions
from sresolve.core.network.evidence import BLURS, CANDIDATES, NOISES, PATCH, telling_patches
from sresolve.core.network.layers import Convolution, Weights, fold_biases, silu, spectra_of
from sresolve.settings import KERNELS

_PIXELS_PER_PATCH = 1000
_LEAST_PATCHES, _MOST_PATCHES = 8, 48
_ROUNDING_VARIANCE = 0.12  # a little over one rounding's
_PATCHES_FOR_BLUR = 4
_CONTRADICTION = 0.8  # an estimate that the limit cuts by more than this is simply wrong
# In the order of KERNELS. Bicubic is commoner than in the training mix, and aliasing is the costliest to miss.
_SHAPE_PRIOR = np.array([2, 1, 1, 1.5])
_BLUR_QUANTILE, _NOISE_QUANTILE = 0.4, 0.3


def estimate_degradation(
    weights: Weights, planes: Sequence[Floats], scale: int, jpeg: JpegDamage | None
) -> Degradation:
    """Planes too small to judge count as a clean bicubic reduction."""
    planes = [plane for plane in planes if min(plane.shape) >= PATCH]
    if not planes:
        return Degradation(jpeg=jpeg)
    count = int(np.clip(sum(plane.size for plane in planes) // _PIXELS_PER_PATCH, _LEAST_PATCHES, _MOST_PATCHES))
    patches, contrasts = telling_patches(planes, count)
    found = scores(weights, patches, contrasts, conditions(Degradation(jpeg=jpeg), scale))
    kernels, noises = (_softmax(part) for part in np.split(found, [len(CANDIDATES)]))
    kernel, noise = cautious_kernel(kernels), round(_quantile(NOISES, noises, _NOISE_QUANTILE), 1)
    limit = greatest_blur(patches * contrasts[:, None, None], noise + (np.mean(jpeg.luma[:3]) / 8 if jpeg else 0))
    believable = len(patches) >= _PATCHES_FOR_BLUR and limit >= _CONTRADICTION * kernel.blur
    return Degradation(replace(kernel, blur=min(kernel.blur, limit) if believable else 0.0), noise, jpeg)


def greatest_blur(patches: Floats, noise: float) -> float:
    """The most blur that could have left this much of the finest detail, or 0 if there is no detail to go by.

    Drawn gradients look soft, but their kinks are sharp, and would ring.
    """
    floor = _ROUNDING_VARIANCE + noise**2
    # Second and fourth differences, less what white noise adds to each.
    coarse, fine = (
        sum(float(np.square(np.diff(patches, order, axis)).mean()) for axis in (1, 2)) / 2
        - comb(2 * order, order) * floor
        for order in (2, 4)
    )
    if coarse < 6 * _ROUNDING_VARIANCE:
        return 0.0
    blurs, frequencies = np.arange(0, MOST_BLUR + 0.01, 0.05), np.linspace(0, 0.5, 33)
    curvature = np.square(4 * np.sin(np.pi * frequencies) ** 2)
    powers = np.exp(-np.square(2 * np.pi * np.outer(blurs, frequencies))) * curvature  # of blurred white noise
    return round(float(blurs[powers @ curvature / powers.sum(axis=1) * coarse >= fine].max(initial=0)), 2)


def scores(weights: Weights, patches: Floats, contrasts: Floats, known: Floats) -> Floats:
    """Unnormalised log-probabilities of the candidate kernels, then of the noise levels."""

    def dense(name: str, values: Floats) -> Floats:
        result: Floats = values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        return result

    first = weights["first.weight"]
    names = sorted(name.removesuffix(".bias") for name in weights if name.startswith("hidden") and "bias" in name)
    hidden = np.array([weights[f"{name}.weight"] for name in names])
    floors = fold_biases(hidden, np.array([weights[f"{name}.bias"] for name in ("first", *names)]))
    # Side by side, the patches are one plane; the columns that straddle two are left out of the means.
    window = first.shape[-1]
    around = sliding(np.pad(np.hstack(list(patches)), ((0, 0), (0, window - 1))), window).transpose(2, 0, 1, 3)
    activations: Floats = around.reshape(len(around), window**2, -1).mT @ first.reshape(len(first), -1).T

    def means(floor: Floats) -> Floats:
        columns = activations.mean(axis=0).reshape(len(patches), PATCH, len(floor))
        result: Floats = columns[:, : len(activations)].mean(axis=1) - floor
        return result

    np.maximum(activations, floors[0], out=activations)
    energies = [means(floors[0])]
    for layer, floor in zip(hidden, floors[1:], strict=True):
        activations = Convolution(spectra_of(layer), floor, activations.shape[1])(activations)
    logs = np.log(np.hstack([*energies, means(floors[-1])]).clip(0) + 0.01) + 1
    described = np.hstack([logs, np.log(contrasts)[:, None] - 2, np.tile(known, (len(patches), 1))])
    values, attention = np.split(dense("patch_out", silu(dense("patch_in", described))), 2, axis=1)
    return dense("picture_out", silu(dense("picture_in", (values * _softmax(attention)).sum(axis=0))))


def cautious_kernel(chances: Floats) -> Kernel:
    """Undoing blur that is not there makes halos, and costs more than leaving some, so doubt means less blur."""
    shapes, blurs = np.split(chances, [len(KERNELS)])
    shapes = shapes * _SHAPE_PRIOR
    blur = _quantile(np.r_[0, BLURS], np.r_[shapes.sum(), blurs], _BLUR_QUANTILE)
    shapes[0] += blurs.sum()
    blend = np.round(shapes / shapes.sum(), 1)
    return Kernel(tuple((blend / blend.sum()).tolist()), round(blur, 2))


def _quantile(values: Floats, chances: Floats, level: float) -> float:
    """The first value is exactly zero; each other one stands for the stretch around it."""
    tops = np.r_[0, (values[1:-1] + values[2:]) / 2, values[-1]]
    return float(np.interp(level, np.cumsum(chances) / chances.sum(), tops))


def _softmax(logs: Floats) -> Floats:
    chances = np.exp(logs - logs.max(axis=0), dtype=float)
    result: Floats = chances / chances.sum(axis=0)
    return result
