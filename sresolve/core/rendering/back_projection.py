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
_CORNER = 0.05  # cycles per input pixel, above which the power in pictures falls with the square of the frequency
_JPEG_SLACK = 0.35  # of a quantisation step
_NOISE_SLACK = 3  # deviations
_ROUNDING = 0.3  # levels: the deviation of rounding to whole ones


def inverse_axes(degradation: Degradation, shape: tuple[int, ...], scale: int) -> tuple[Axis, Axis]:
    """The Wiener enlargement, down and across. The more damage there is, the less it sharpens."""
    steps = float(np.mean(degradation.jpeg.chroma[:3])) if degradation.jpeg else 0.0
    # Noise over signal at the sampling limit. Chroma is faint there, so a little noise weighs a lot.
    noise_ratio = 0.01 + 0.2 * min(degradation.kernel.blur, 1) ** 2 + 0.6 * degradation.noise**2 + 0.04 * steps**2
    filters = _inverse_filters(degradation.kernel, scale, noise_ratio)
    return resample.axes(filters, shape, (shape[-2] * scale, shape[-1] * scale))


@lru_cache(maxsize=16)
def _inverse_filters(kernel: Kernel, scale: int, noise_ratio: float) -> tuple[Filter, Filter]:
    frequencies = np.fft.fftfreq(_PERIOD * scale, 1 / scale)
    gains = kernel.response(scale, frequencies)
    power = 1 / (1 + (frequencies / _CORNER) ** 2)  # of pictures, roughly
    observed = np.tile((power * np.abs(gains) ** 2).reshape(2, scale, _PERIOD).sum(axis=1), scale)
    offsets = (np.arange(-_RADIUS * scale, _RADIUS * scale + scale % 2) + (1 - scale % 2) / 2) / scale
    spectrum = power * gains.conj() / (observed + noise_ratio * power[_PERIOD // 2])
    taps = (spectrum @ np.exp(-2j * np.pi * np.outer(frequencies, offsets))).real
    down, across = (Filter.sampled(offsets, line * np.cos(offsets / _RADIUS * np.pi / 2)) for line in taps)
    return down, across


def back_project(estimate: Floats, low: Floats, degradation: Degradation, scale: int, rounded: bool) -> None:
    """Move `estimate`, in place, toward planes that the degradation could have turned into `low`.

    What noise, JPEG or the rounding of a `rounded` plane can explain of the difference is not put back.
    """
    difference: Floats = low - degradation.kernel.reduce(estimate, scale)
    if degradation.jpeg or degradation.noise or degradation.codec_error:
        origin = degradation.origin
        steps = np.array(degradation.jpeg.luma if degradation.jpeg else 0, np.float32)
        slack = _JPEG_SLACK * steps + _NOISE_SLACK * (degradation.noise + degradation.codec_error)
        coefficients = block_coefficients(difference + 128, origin)
        coefficients -= coefficients.clip(-slack, slack)
        difference = plane_of(coefficients, (low.shape[0], low.shape[1]), origin) - 128
    elif rounded:
        difference -= difference.clip(-_ROUNDING, _ROUNDING)
    down, across = inverse_axes(degradation, low.shape, scale)

    def correct(span: slice) -> None:
        estimate[span] += resample.apply_to_strip(difference[down.source_span(span)], down, across, span)

    parallel.run(correct, down.strips(128))
