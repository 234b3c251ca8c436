"""Every name that a batch will write, worked out and checked before anything is written."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from sresolve.errors import SresolveError
from sresolve.files.atomic import canonical, check_destination, identity
from sresolve.files.folders import bare_name, is_folder, list_images, sniffed_format
from sresolve.files.formats import FORMATS, format_of_name, rewritable
from sresolve.jobs.upscale import Job


@dataclass(frozen=True)
class Batch:
    inputs: Sequence[Path]
    out_dir: Path
    template: Job  # its `save_model` and `reference` are folders, and its own two names are ignored
    suffix: str = ""
    recursive: bool = False
    force: bool = False
    skip_existing: bool = False
    report: Path | None = None
    side_inputs: Sequence[Path] = ()  # read besides the pictures


@dataclass
class BatchPlan:
    jobs: list[Job] = field(default_factory=list)
    n_existing: int = 0  # outputs that --skip-existing leaves alone
    n_passed_over: int = 0  # files in a folder that are not images
    unsupported: list[str] = field(default_factory=list)  # a message for each file there of a format that is not read
    unreadable: dict[str, str] = field(default_factory=dict)  # folders, with the message for each


def plan_batch(batch: Batch) -> BatchPlan:
    plan = BatchPlan()
    listing = cache(_images_by_bare_name)
    jobs = []
    # A file that is reached twice, by its name and through its folder, is still one job.
    distinct = {(canonical(path), path.name, folder): (path, folder) for path, folder in _sources(batch, plan)}
    for source, folder in distinct.values():
        job = replace(batch.template, source=source, destination=batch.out_dir / folder / _output_name(source, batch))
        if job.save_model:
            job = replace(job, save_model=job.save_model / folder / f"{bare_name(source)}{batch.suffix}.npz")
        if job.reference:
            same_name = job.reference / folder / source.name
            match = (
                same_name if os.path.lexists(same_name) else listing(same_name.parent).get(bare_name(source), same_name)
            )
            job = replace(job, reference=match)
        jobs.append(job)
    if not jobs and plan.unsupported:
        raise SresolveError(plan.unsupported[0])
    if not jobs and not plan.unreadable:
        remedy = "name other inputs" if batch.recursive else "add --recursive to look in subfolders"
        raise SresolveError(f"{batch.inputs[0]}: no images found outside --out-dir; {remedy}")

    _check_clashes(jobs, batch)
    if batch.report:
        check_destination(batch.report, force=batch.force, new_folders=True)
    for job in jobs:
        if batch.skip_existing and identity(job.destination):
            plan.n_existing += 1
            continue
        if not batch.force and identity(job.destination):
            raise SresolveError(f"{job.destination}: already exists; add --skip-existing to keep it, or --force")
        for path in _outputs(job):
            # A model without its picture is what an interrupted job leaves.
            check_destination(path, force=batch.force or batch.skip_existing, new_folders=True)
        plan.jobs.append(job)
    return plan


def create_folders(batch: Batch, plan: BatchPlan) -> None:
    outputs = [*(path for job in plan.jobs for path in _outputs(job)), *filter(None, [batch.report])]
    for folder in {path.parent for path in outputs}:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SresolveError(f"{folder}: cannot be created ({error.strerror}); choose another folder") from error


def _sources(batch: Batch, plan: BatchPlan) -> Iterator[tuple[Path, Path]]:
    """Each image, and the subfolder in which its output belongs. The plan takes the count of what is left out."""
    for given in batch.inputs:
        if not is_folder(given):
            yield given, Path()
            continue
        listing = list_images(given, recursive=batch.recursive, left_out=batch.out_dir)
        plan.n_passed_over += listing.n_passed_over
        plan.unsupported += listing.unsupported
        plan.unreadable |= listing.unreadable
        yield from ((path, path.parent.relative_to(given)) for path in listing.images)


def _output_name(source: Path, batch: Batch) -> str:
    named = format_of_name(source)
    wanted = batch.template.options.format
    target = FORMATS[wanted] if wanted else rewritable(named or sniffed_format(source) or FORMATS["png"])
    return bare_name(source) + batch.suffix + (source.suffix if target == named else target.extensions[0])


def _images_by_bare_name(folder: Path) -> dict[str, Path]:
    return {bare_name(path): path for path in list_images(folder, recursive=False).images}


def _outputs(job: Job) -> list[Path]:
    return [Path(path) for path in (job.destination, job.save_model) if path]


def _check_clashes(jobs: Sequence[Job], batch: Batch) -> None:
    read = [*batch.side_inputs, *(path for job in jobs for path in (job.source, job.reference) if path)]
    # By name for an input that is missing, and by identity for a hard link.
    inputs = {key: path for path in read for key in (canonical(path), identity(path)) if key}
    written = [(path, str(job.source)) for job in jobs for path in _outputs(job)]
    origins: dict[str, str] = {}
    for path, origin in [*written, *([(batch.report, "--report")] if batch.report else [])]:
        key = canonical(path)
        if overwritten := inputs.get(key) or inputs.get(identity(path) or key):
            raise SresolveError(f"{path}: would overwrite the input {overwritten}; change --out-dir, or add a --suffix")
        if key in origins:
            raise SresolveError(
                f"{path}: would be written for both {origins[key]} and {origin}; rename one, or run them separately"
            )
        origins[key] = origin
