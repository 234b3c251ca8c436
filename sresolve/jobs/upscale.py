"""One file in, one file out."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sresolve.core.arrays import Size
from sresolve.errors import SresolveError
from sresolve.files.atomic import Location
from sresolve.files.formats import FileOptions, Format, rewritable
from sresolve.files.images import Source, open_image
from sresolve.files.models import read_model, write_model
from sresolve.files.output import check_header, draft_output, named_format, write_image
from sresolve.files.picture import Picture
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.settings import Settings, output_size


@dataclass(frozen=True)
class Job:
    """What to do with one file. Small, so that it can be sent to a worker. The caller has checked the destinations."""

    source: Location
    destination: Location
    settings: Settings
    options: FileOptions
    model: Path | None = None
    save_model: Path | None = None
    reference: Path | None = None


@dataclass(frozen=True)
class Outcome:
    """A finished job. It holds the pixels, so a batch keeps only a record of it."""

    job: Job
    source: Picture  # as it was enlarged: upright, and in the colour space of the result
    result: Picture
    findings: Mapping[str, Any]
    seconds: Mapping[str, float]  # by stage
    notes: tuple[str, ...]  # for the user: what the output could not keep


def plan(job: Job) -> tuple[Source, list[Size], Format]:
    """The input's header, and the sizes and format of the output, if that much shows no obstacle."""
    named = named_format(job.destination, job.options)
    source = open_image(job.source, job.options.frame)
    target = named or rewritable(source.format)
    options = job.options
    try:
        sizes = [output_size(frame.size, options.scale, options.width, options.height) for frame in source.frames]
    except SresolveError as error:
        raise type(error)(f"{source.name}: {error}") from error
    check_header(source, sizes, target, options)
    return source, sizes, target


def upscale_file(job: Job, progress: Callable[[float], None] | None = None) -> Outcome:
    started = time.perf_counter()
    model = read_model(job.model) if job.model else None
    source, sizes, target = plan(job)
    name = source.name
    draft = draft_output(name, source.decode(job.options.max_pixels), sizes, target, job.options)
    del source  # it holds the file's bytes and the decoder's buffers
    reading = time.perf_counter() - started

    try:
        enlargement = enlarge_frames(draft.picture.frames, sizes, job.settings, model=model, progress=progress)
    except SresolveError as error:
        raise type(error)(f"{name}: {error}") from error

    started = time.perf_counter()
    result = draft.with_pixels(enlargement.frames)
    # The picture comes last: a resumed batch takes it as the sign that the job is done.
    if job.save_model:
        write_model(enlargement.model, job.save_model)
    write_image(job.destination, result, job.options.quality)
    seconds = {"read": reading, **enlargement.seconds, "write": time.perf_counter() - started}
    return Outcome(job, draft.picture, result, enlargement.findings, seconds, draft.notes)
