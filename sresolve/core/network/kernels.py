"""From a kernel to the numbers that the networks are told, and back."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.network.conditions import FREQUENCIES, RESPONSE, bicubic_gains, kernel_numbers, probe
from sresolve.settings import KERNELS

_MAX_BLUR = 1.3  # input pixels; training goes no further
_BLUR_STEP = 0.025  # input pixels between the candidates
_BLEND_STEPS = 10  # a blend's shares are tenths


def numbers_of(kernel: Kernel, scale: int) -> Floats:
    return kernel_numbers(probe(kernel.taps(scale), 1 / scale), scale)


def nearest_kernel(response: Floats) -> Kernel:
    """The blend of the named kernels, or else the blurred bicubic, whose RESPONSE numbers are nearest to these."""
    blends, blurs, responses = _candidates()
    nearest = int(np.square(responses - response).sum(axis=1).argmin())
    if nearest < len(blends):
        return Kernel(blend=tuple(blends[nearest].tolist()))
    return Kernel(blur=round(float(blurs[nearest - len(blends)]), 3))


@cache
def _candidates() -> tuple[Floats, Floats, Floats]:
    """Responses count in input pixels, so those at one scale serve for all."""
    scale = 2
    others = np.array(list(product(range(_BLEND_STEPS + 1), repeat=len(KERNELS) - 1)))
    others = others[others.sum(axis=1) <= _BLEND_STEPS]
    blends = np.column_stack([_BLEND_STEPS - others.sum(axis=1), others]) / _BLEND_STEPS
    of_blends = blends @ [numbers_of(Kernel.named(name), scale)[RESPONSE] for name in KERNELS]
    blurs = np.arange(_BLUR_STEP, _MAX_BLUR + _BLUR_STEP / 2, _BLUR_STEP)
    gaussians = np.exp(-2 * np.square(np.pi * np.outer(blurs, FREQUENCIES)))
    of_blurs = [kernel_numbers(bicubic_gains(scale) * gains[:, None], scale)[RESPONSE] for gains in gaussians]
    return blends, blurs, np.vstack([of_blends, of_blurs])


def nearest_trained_kernel(kernel: Kernel) -> Kernel:
    """The kernel if the networks were trained on its like, or else a milder one that they were.

    A measured spread counts as the blur in its sharpest direction, so that no direction is over-sharpened.
    """
    if kernel.spread is None:
        return replace(kernel, blur=min(kernel.blur, _MAX_BLUR))
    weights = np.array(kernel.spread)
    places = np.indices(weights.shape).reshape(2, -1) / kernel.spread_density
    narrowest = np.linalg.eigvalsh(np.cov(places, aweights=weights.ravel().clip(0), ddof=0))[0]
    blur = float(np.sqrt(max(narrowest, 0) + kernel.blur**2))
    return Kernel.named("aliased", min(blur, _MAX_BLUR))
