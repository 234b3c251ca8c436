"""Working out how a picture was degraded: options first, then the file, then the pixels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sresolve.core.diagnosis.content import Content, find_content
from sresolve.core.diagnosis.crops import Crop, sample_crops
from sresolve.core.diagnosis.evidence import estimated_evidence, with_stated
from sresolve.core.diagnosis.jpeg_traces import find_jpeg_damage
from sresolve.core.diagnosis.sampling import is_sampled_by_area
from sresolve.core.imaging.colour import luma_noise_gain
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Raster
from sresolve.core.network.conditions import CODECS, RESPONSE, Evidence
from sresolve.core.network.kernels import nearest_kernel
from sresolve.core.network.layers import WeightLoader

_CROPS_FOR_TRACES = 3  # they hold more blocks than the search uses
_HIDDEN_JPEG = 1.5  # times the file's own steps, above which traces are those of an earlier, coarser JPEG


@dataclass(frozen=True, kw_only=True)
class Examination:
    """How much of the picture to look at, what to look for, and what the options state."""

    crop_side: int
    crop_pixels: int  # in all the crops together
    seed: int
    finds_codecs: bool
    finds_sampling: bool  # by a rule, if it does not estimate
    estimates: bool  # whatever is not stated, by the bundled estimator
    max_windows: int  # that it looks at
    scale: int
    kernel: Kernel | None
    noise: float | None  # in each channel
    jpeg_quality: int | None


@dataclass(frozen=True)
class Diagnosis:
    content: Content
    degradation: Degradation  # of luma; in a collection, with the JPEG damage of its middle file
    crop_jpegs: tuple[JpegDamage | None, ...]  # each crop's own
    evidence: Evidence | None  # the same with its doubt, as the networks take it


def survey(files: Iterable[Iterable[Raster]], examination: Examination) -> list[Crop]:
    return sample_crops(files, examination.crop_side, examination.crop_pixels, examination.seed)


def diagnose(crops: Sequence[Crop], examination: Examination, load: WeightLoader) -> Diagnosis:
    crop_jpegs = _crop_jpegs(crops, examination)
    jpeg = _median_jpeg(crops, crop_jpegs)
    n_colours, kernel = len(crops[0].planes), examination.kernel
    noise = (examination.noise or 0) * luma_noise_gain(n_colours)
    degradation, evidence = Degradation(kernel or Kernel(), noise, jpeg), None
    if examination.estimates:
        evidence = estimated_evidence(load("estimator"), crops, jpeg, examination.max_windows)
        if not examination.finds_codecs:
            evidence = evidence.stating(CODECS, np.zeros(2))
        evidence = with_stated(evidence, kernel, examination.noise, n_colours, examination.scale)
        degradation = Degradation(
            kernel or nearest_kernel(evidence.taking_softness_for_blur(1).mean[RESPONSE]),
            evidence.noise,
            jpeg,
            evidence.codec_error,
        )
    elif examination.finds_sampling and kernel is None and is_sampled_by_area(crops):
        degradation = replace(degradation, kernel=Kernel.named("box"))
    return Diagnosis(find_content(crops, degradation.noise), degradation, crop_jpegs, evidence)


def _crop_jpegs(crops: Sequence[Crop], examination: Examination) -> tuple[JpegDamage | None, ...]:
    """The crops of one file are judged together, unless its pages state different damage."""
    groups = defaultdict(list)
    for crop in crops:
        groups[crop.file_index, crop.jpeg].append(crop)
    found = {key: _jpeg_of(group, examination) for key, group in groups.items()}
    return tuple(found[crop.file_index, crop.jpeg] for crop in crops)


def _jpeg_of(crops: Sequence[Crop], examination: Examination) -> JpegDamage | None:
    jpeg = None
    if examination.finds_codecs:
        jpeg, traces = crops[0].jpeg, find_jpeg_damage(crops[:_CROPS_FOR_TRACES])
        if traces and (jpeg is None or sum(traces.luma) > _HIDDEN_JPEG * sum(jpeg.luma)):
            jpeg = traces
    if examination.jpeg_quality:
        return replace(JpegDamage.of_quality(examination.jpeg_quality), origin=jpeg.origin if jpeg else (0, 0))
    return jpeg


def _median_jpeg(crops: Sequence[Crop], jpegs: Sequence[JpegDamage | None]) -> JpegDamage | None:
    """Half of the pixels have coarser steps, and half finer ones or none."""
    order = np.argsort([sum(jpeg.luma) if jpeg else 0 for jpeg in jpegs], kind="stable")
    pixels = np.cumsum([crops[index].n_pixels for index in order.tolist()])
    return jpegs[int(order[np.searchsorted(pixels, pixels[-1] / 2)])]
