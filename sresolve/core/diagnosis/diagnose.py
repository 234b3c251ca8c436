"""Working out how a picture was degraded: options first, then the file, then the pixels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.diagnosis.content import Content, find_content
from sresolve.core.diagnosis.crops import Crop, sample_crops
from sresolve.core.diagnosis.jpeg_traces import find_jpeg_damage
from sresolve.core.imaging.colour import luma_noise_gain
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Raster
from sresolve.core.network.estimator import estimate_degradation
from sresolve.core.network.layers import WeightLoader

_CROPS_FOR_TRACES = 3  # they hold more blocks than the search uses
_LUMA_PREFERENCE = 3


@dataclass(frozen=True, kw_only=True)
class Examination:
    """How much of the picture to look at, what to look for, and what the options state."""

    crop_side: int
    crop_pixels: int  # in all the crops together
    seed: int
    finds_jpeg: bool
    estimates: bool  # whatever is not stated, by the bundled estimator
    scale: int
    kernel: Kernel | None
    noise: float | None  # in each channel
    jpeg_quality: int | None


@dataclass(frozen=True)
class Diagnosis:
    content: Content
    degradation: Degradation  # of luma; in a collection, with the JPEG damage of its middle file
    crop_jpegs: tuple[JpegDamage | None, ...]  # each crop's own


def survey(files: Iterable[Iterable[Raster]], examination: Examination) -> list[Crop]:
    return sample_crops(files, examination.crop_side, examination.crop_pixels, examination.seed)


def diagnose(crops: Sequence[Crop], examination: Examination, load: WeightLoader) -> Diagnosis:
    crop_jpegs = _crop_jpegs(crops, examination)
    jpeg = _median_jpeg(crops, crop_jpegs)
    found = Degradation(jpeg=jpeg)
    if examination.estimates and (examination.kernel is None or examination.noise is None):
        found = estimate_degradation(load("estimator"), _telling_planes(crops), examination.scale, jpeg)
    noise = found.noise if examination.noise is None else examination.noise * luma_noise_gain(len(crops[0].planes))
    # Undoing a blur that is only a guess draws combs and ridges on real pictures.
    degradation = Degradation(examination.kernel or replace(found.kernel, blur=0.0), noise, jpeg)
    return Diagnosis(find_content(crops, noise), degradation, crop_jpegs)


def _crop_jpegs(crops: Sequence[Crop], examination: Examination) -> tuple[JpegDamage | None, ...]:
    """The crops of one file are judged together, unless its pages state different damage."""
    groups = defaultdict(list)
    for crop in crops:
        groups[crop.file_index, crop.jpeg].append(crop)
    found = {key: _jpeg_of(group, examination) for key, group in groups.items()}
    return tuple(found[crop.file_index, crop.jpeg] for crop in crops)


def _jpeg_of(crops: Sequence[Crop], examination: Examination) -> JpegDamage | None:
    jpeg = (crops[0].jpeg or find_jpeg_damage(crops[:_CROPS_FOR_TRACES])) if examination.finds_jpeg else None
    if examination.jpeg_quality:
        return replace(JpegDamage.of_quality(examination.jpeg_quality), origin=jpeg.origin if jpeg else (0, 0))
    return jpeg


def _median_jpeg(crops: Sequence[Crop], jpegs: Sequence[JpegDamage | None]) -> JpegDamage | None:
    """Half of the pixels have coarser steps, and half finer ones or none."""
    order = np.argsort([sum(jpeg.luma) if jpeg else 0 for jpeg in jpegs], kind="stable")
    pixels = np.cumsum([crops[index].n_pixels for index in order])
    return jpegs[int(order[np.searchsorted(pixels, pixels[-1] / 2)])]


def _telling_planes(crops: Sequence[Crop]) -> list[Floats]:
    """Luma, unless the edges are all in the colours: then luma would pass for very blurred."""
    n_planes = min(len(crop.planes) for crop in crops)
    steepest = np.max(
        [np.abs(np.diff(crop.planes[:n_planes, ::4])).max(axis=(1, 2), initial=0) for crop in crops], axis=0
    )
    steepest[0] *= _LUMA_PREFERENCE
    return [crop.planes[steepest.argmax()] for crop in crops]
