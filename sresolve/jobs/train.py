"""Fitting one model on a collection of pictures, or on pairs of a small and a large one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_high

from sresolve.core import parallel, pipeline
from sresolve.core.diagnosis.crops import Crop
from sresolve.core.findings import TrainingFindings
from sresolve.core.imaging.raster import Kind, Raster
from sresolve.core.measurements.channels import Channels
from sresolve.core.model import Model
from sresolve.core.presets import Task, choose_examination, choose_kind
from sresolve.core.real_pairs import registered_crops
from sresolve.errors import SettingsError, SresolveError
from sresolve.files.folders import images_in
from sresolve.files.images import open_image, read_image
from sresolve.files.weights import bundled_weights
from sresolve.jobs.evaluate_plan import Unmatched
from sresolve.jobs.evaluate_plan import plan as match_by_name
from sresolve.settings import MAX_SCALE, Settings

_READING_SHARE = 0.3  # of the progress bar
_PAIR_PIXELS = 2_000_000  # of all the small pictures together, that are kept
_RATIO_SLACK = 0.02  # by which the sides of a pair may miss the common scale
_LEAST_RATIO = 1.2


@dataclass(frozen=True)
class TrainingPlan:
    pictures: Sequence[Path]
    references: Sequence[Path] | None  # the larger one for each
    unmatched: Sequence[str] = ()  # a message for each file with no partner


def plan_training(inputs: Sequence[Path], reference: Path | None, recursive: bool) -> TrainingPlan:
    if not inputs:
        raise SettingsError("there are no pictures to train on; name files or folders")
    if reference is None:
        return TrainingPlan([path for given in inputs for path in images_in(given, recursive)], None)
    steps = match_by_name(reference, inputs, recursive=recursive)
    pairs = [step.files for step in steps if not isinstance(step, Unmatched)]
    if not pairs:
        raise SresolveError(f"{reference}: has no picture with the name of one in {inputs[0]}; name each pair alike")
    unmatched = [f"{step.file}: has no one partner of its name" for step in steps if isinstance(step, Unmatched)]
    return TrainingPlan([small for _, small in pairs], [large for large, _ in pairs], unmatched)


def run_training(
    plan: TrainingPlan, scale: int | None, settings: Settings, max_pixels: int | None, progress: Callable[[float], None]
) -> tuple[Model, TrainingFindings]:
    """Pictures are read one at a time, and only crops are kept. The first file decides the content."""

    def read(path: Path) -> Sequence[Raster]:
        return read_image(path, max_pixels=max_pixels).frames

    def each_file() -> Iterator[tuple[int, Sequence[Raster]]]:
        for index, path in enumerate(plan.pictures):
            yield index, read(path)
            progress(_READING_SHARE * (index + 1) / len(plan.pictures))

    if scale not in (None, 2, 3, 4):
        raise SettingsError(f"--scale is {scale}; a model is trained for 2, 3 or 4")
    kind = choose_kind(settings, read(plan.pictures[0]))
    if kind in pipeline.WITHOUT_MODEL:
        raise SresolveError(
            f"{plan.pictures[0]}: counts as {kind}, for which there is no model; give another --content"
        )
    with parallel.workers(settings.threads):
        if plan.references is None:
            parts = (part for _, frames in each_file() for part in _parts(frames, kind))
            task = Task(scale or 2, kind, is_collection=True)
            model, found = pipeline.learn(parts, task, settings, bundled_weights, {})
            findings = TrainingFindings(**vars(found))
        else:
            ratio = _common_ratio(plan.pictures, plan.references)
            task = Task(scale or ratio, kind, is_collection=True, has_pairs=True)
            examination = replace(choose_examination(settings, task), crop_pixels=_PAIR_PIXELS // len(plan.pictures))
            crops: list[Crop] = []
            left_out = list(plan.unmatched)
            for index, frames in each_file():
                larger = read(plan.references[index])
                if not _has_ratio(frames, larger, ratio):
                    left_out.append(f"{plan.pictures[index]}: its reference is not {ratio:.3g} times its size")
                elif found_crops := registered_crops(frames, larger, index, kind, examination):
                    crops += found_crops
                else:
                    left_out.append(f"{plan.pictures[index]}: does not show the same scene as its reference")
            if not crops:
                raise SresolveError(f"{left_out[-1]}, and no other pair fits; check that both show the same field")
            model, findings = pipeline.learn_from_pairs(crops, task, settings, bundled_weights)
            findings = replace(findings, left_out=left_out)
    progress(1)
    return model, findings


def _parts(frames: Sequence[Raster], kind: Kind) -> Iterable[Iterable[Raster]]:
    """All the channels of data teach the one model."""
    if kind != "data":
        return [frames]
    channels = Channels(frames)
    return map(channels.pieces, range(len(channels)))


def _common_ratio(pictures: Sequence[Path], references: Sequence[Path]) -> float:
    widths = ([open_image(path).frames[0].size[1] for path in paths] for paths in (references, pictures))
    ratio = median_high(large / small for large, small in zip(*widths, strict=True))
    if not _LEAST_RATIO <= ratio <= MAX_SCALE:
        raise SresolveError(
            f"{references[0]}: is {ratio:.3g} times the size of {pictures[0]}; "
            f"--ref takes the larger pictures, at {_LEAST_RATIO} to {MAX_SCALE} times the size"
        )
    return float(ratio)


def _has_ratio(frames: Sequence[Raster], larger: Sequence[Raster], ratio: float) -> bool:
    return len(frames) == len(larger) and all(
        abs(wide / (ratio * narrow) - 1) <= _RATIO_SLACK
        for small, large in zip(frames, larger, strict=True)
        for narrow, wide in zip(small.size, large.size, strict=True)
    )
