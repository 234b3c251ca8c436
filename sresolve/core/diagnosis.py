"""Working out how a picture was degraded: options first, then the file, then the pixels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.colour import luma_weights
from sresolve.core.imaging.crops import Crop
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.jpeg_traces import find_jpeg_damage
from sresolve.core.imaging.simulate import stated_kernel
from sresolve.core.pretrained.estimator import estimate_degradation
from sresolve.core.pretrained.network import Weights
from sresolve.core.recipes import recipe_for
from sresolve.settings import KERNELS, Settings

Bundle = Callable[[str], Weights]  # the bundled weights, by name

_CROPS_FOR_TRACES = 3
_LUMA_PREFERENCE = 3


def diagnose(crops: Sequence[Crop], scale: int, enlargement: float, settings: Settings, bundle: Bundle) -> Degradation:
    """The degradation of luma, for a model of this `scale` whose result is resized to `enlargement` times the input."""
    recipe = recipe_for(settings)
    jpeg = None if recipe.plan.literal else crops[0].jpeg
    if not recipe.plan.literal and jpeg is None:
        jpeg = find_jpeg_damage(crops[:_CROPS_FOR_TRACES])
    if settings.jpeg_quality:
        jpeg = replace(JpegDamage.of_quality(settings.jpeg_quality), origin=jpeg.origin if jpeg else (0, 0))
    kernel = stated_kernel(settings, enlargement)
    found = Degradation(jpeg=jpeg)
    if recipe.network and (kernel is None or settings.noise is None):
        found = estimate_degradation(bundle("estimator"), _telling_planes(crops), scale, jpeg)
    noise = found.noise if settings.noise is None else settings.noise * _noise_gain(len(crops[0].planes))
    # Undoing a blur that is only a guess draws combs and ridges on real pictures.
    return Degradation(kernel or replace(found.kernel, blur=0.0), noise, jpeg)


def _telling_planes(crops: Sequence[Crop]) -> list[Floats]:
    """Luma, unless the edges are all in the colours: then luma would pass for very blurred."""
    n_planes = min(len(crop.planes) for crop in crops)
    steepest = np.max(
        [np.abs(np.diff(crop.planes[:n_planes, ::4])).max(axis=(1, 2), initial=0) for crop in crops], axis=0
    )
    steepest[0] *= _LUMA_PREFERENCE
    return [crop.planes[steepest.argmax()] for crop in crops]


def describe(degradation: Degradation, enlargement: float, n_colours: int) -> dict[str, Any]:
    """In the options' units: blur in output pixels, and noise in each channel."""
    kernel = degradation.kernel
    shares = sorted(((share, name) for share, name in zip(kernel.blend, KERNELS, strict=True) if share), reverse=True)
    blend = " + ".join(f"{share:.0%} {name}" for share, name in shares) if len(shares) > 1 else shares[0][1]
    return {
        "kernel": blend if kernel.spread is None else "measured",
        "blur": round(kernel.blur * enlargement, 2),
        "noise": round(degradation.noise / _noise_gain(n_colours), 1),
        "jpeg_quality": degradation.jpeg.quality if degradation.jpeg else None,
    }


def _noise_gain(n_colours: int) -> float:
    """From independent noise in each channel to noise in luma."""
    return float(np.linalg.norm(luma_weights(n_colours)))
