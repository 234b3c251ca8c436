"""The best linear inverse of a degradation, and its use to make an estimate agree with the input."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.imaging import resample
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import block_coefficients, plane_of
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.resample import Axis, Filter

_PERIOD = 64  # input pixels over which the filter is designed
_RADIUS = 5  # input pixels of it that are kept
TUNE = {"corner": 0.15, "base": 0.01, "noise": 0.004, "slack": 0.5}


def inverse_axes(degradation: Degradation, shape: tuple[int, ...], scale: int) -> tuple[Axis, Axis]:
    """The Wiener enlargement, down and across. The more damage there is, the less it sharpens."""
    damage = degradation.noise**2 + (np.mean(degradation.jpeg.chroma[:3]) ** 2 / 4 if degradation.jpeg else 0)
    filters = _inverse_filters(degradation.kernel, scale, TUNE["base"] + min(TUNE["noise"] * float(damage), 0.3))
    return resample.axes(filters, shape, (shape[-2] * scale, shape[-1] * scale))


@lru_cache(maxsize=16)
def _inverse_filters(kernel: Kernel, scale: int, noise_ratio: float) -> tuple[Filter, Filter]:
    frequencies = np.fft.fftfreq(_PERIOD * scale, 1 / scale)
    gains = kernel.response(scale, frequencies)
    power = 1 / (1 + (frequencies / TUNE["corner"]) ** 2)  # of pictures, roughly
    observed = np.tile((power * np.abs(gains) ** 2).reshape(2, scale, _PERIOD).sum(axis=1), scale)
    offsets = (np.arange(-_RADIUS * scale, _RADIUS * scale + scale % 2) + (1 - scale % 2) / 2) / scale
    spectrum = power * gains.conj() / (observed + noise_ratio * power[_PERIOD // 2])
    taps = (spectrum @ np.exp(-2j * np.pi * np.outer(frequencies, offsets))).real
    down, across = (Filter.sampled(offsets, line * np.cos(offsets / _RADIUS * np.pi / 2)) for line in taps)
    return down, across


def back_project(estimate: Floats, low: Floats, degradation: Degradation, scale: int) -> None:
    """Move `estimate`, in place, toward planes that the degradation could have turned into `low`.

    Only the part of the difference that noise and JPEG quantisation cannot explain is put back.
    """
    difference = low - degradation.kernel.reduce(estimate, scale)
    if degradation.jpeg or degradation.noise:
        origin = degradation.jpeg.origin if degradation.jpeg else (0, 0)
        steps = np.array(degradation.jpeg.luma if degradation.jpeg else 0, np.float32)
        slack = TUNE["slack"] * steps + 3 * degradation.noise
        coefficients = block_coefficients(difference + 128, origin)
        coefficients -= coefficients.clip(-slack, slack)
        difference = plane_of(coefficients, (low.shape[0], low.shape[1]), origin) - 128
    down, across = inverse_axes(degradation, low.shape, scale)

    def correct(span: slice) -> None:
        estimate[span] += resample.apply_to_strip(difference[down.source_span(span)], down, across, span)

    parallel.run(correct, down.strips(128))
