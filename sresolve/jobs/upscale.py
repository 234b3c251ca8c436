"""One file in, one outcome out."""

from __future__ import annotations

import math
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sresolve.core.arrays import Size
from sresolve.core.model import Model
from sresolve.core.parallel import workers
from sresolve.errors import SresolveError
from sresolve.files.atomic import Location, is_stream, name_of
from sresolve.files.formats import MAX_PIXELS, FileOptions, Format, rewritable
from sresolve.files.images import OpenedImage, open_image, read_image
from sresolve.files.models.archive import write_model
from sresolve.files.output import Draft, check_header, draft_output, named_format, write_image
from sresolve.files.scratch import arrays_on_disk
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.settings import Settings, output_size
lazy from sresolve.jobs.records import Record
lazy from sresolve.jobs.scoring import Reference, fit_reference, record_enlargement

_MAX_BYTES_IN_MEMORY = 150 * 10**6  # of pixels, from TIFF to TIFF


@dataclass(frozen=True)
class Job:
    """What to do with one file. The caller has checked the destinations."""

    source: Location
    destination: Location
    settings: Settings
    options: FileOptions
    model: Model | None = None
    save_model: Path | None = None
    reference: Path | None = None
    recorded: bool = False  # whether a report wants a record of it
    preview: bool = False  # and pictures in that record
    force: bool = False  # whether it may replace a destination that exists by the time it is written
    replaces_model: bool = False
    only_enlarges: bool = False  # whether it passes over a picture that has the wanted width or height already


class _LargeEnough(SresolveError):
    pass


@dataclass(frozen=True)
class Outcome:
    """How a job ended. Like the job it holds no pixels, so both travel cheaply between processes."""

    notes: tuple[str, ...] = ()  # for the user: what the output could not keep
    record: Record | None = None
    error: str | None = None  # only from `attempt`, as is the next
    was_large_enough: bool = False


class Plan(NamedTuple):
    source: OpenedImage
    sizes: list[Size]
    target: Format
    max_pixels: int
    pixel_bytes: int  # of the input and the output, decoded
    scratch_folder: Path | None  # where those lie, if not in memory


def plan_job(job: Job) -> Plan:
    """From the input's header, if that much shows no obstacle."""
    options = job.options
    named = named_format(job.destination, options)
    source = open_image(job.source, options.frame)
    target = named or rewritable(source.format)
    rows, cols = source.frames[0].size
    if job.only_enlarges and (cols >= (options.width or math.inf) or rows >= (options.height or math.inf)):
        raise _LargeEnough
    with _named(source.name):
        sizes = [output_size(frame.size, options.scale, options.width, options.height) for frame in source.frames]
    pixel_bytes = {"16": 2, "float": 4}.get(options.depth or "", 1) * sum(
        (math.prod(frame.size) + math.prod(size)) * frame.pixel_bytes
        for frame, size in zip(source.frames, sizes, strict=True)
    )
    folder, max_pixels = None, options.max_pixels or MAX_PIXELS
    if source.format.name == target.name == "tiff" and pixel_bytes > _MAX_BYTES_IN_MEMORY:
        folder = Path(tempfile.gettempdir()) if is_stream(job.destination) else Path(job.destination).resolve().parent
        max_pixels = options.max_pixels or sys.maxsize
    check_header(source, sizes, target, options, max_pixels)
    if folder and 2 * pixel_bytes > (free := shutil.disk_usage(folder).free):  # the file may be as large again
        raise SresolveError(
            f"{source.name}: needs {2 * pixel_bytes / 1e9:,.1f} GB in {folder}, where {free / 1e9:,.1f} are free; "
            "lower the scale, or write to another disk"
        )
    return Plan(source, sizes, target, max_pixels, pixel_bytes, folder)


def run_job(job: Job, progress: Callable[[float], None] | None = None) -> Outcome:
    with ExitStack() as stack:
        return _run(job, progress, stack)


def _run(job: Job, progress: Callable[[float], None] | None, stack: ExitStack) -> Outcome:
    started = time.perf_counter()
    source, sizes, target, max_pixels, _, scratch_folder = plan_job(job)
    if scratch_folder:
        stack.enter_context(arrays_on_disk(scratch_folder))
    name = source.name
    draft = draft_output(name, source.decode(max_pixels, job.options.nodata), sizes, target, job.options)
    del source  # it holds the file's bytes and the decoder's buffers
    reference = _read_reference(job, draft, sizes)
    reading = time.perf_counter() - started

    with _named(name):
        enlargement = enlarge_frames(
            draft.picture.frames,
            sizes,
            job.settings,
            model=job.model,
            keeps_model=bool(job.save_model),
            progress=progress,
        )

    started = time.perf_counter()
    result = draft.with_pixels(enlargement.frames)
    # The picture comes last: a resumed batch takes it as the sign that the job is done.
    if job.save_model and enlargement.model:
        write_model(enlargement.model, job.save_model, force=job.replaces_model)
    notes = draft.notes
    if job.save_model and not enlargement.model:
        notes += (f"no model was saved, since there is none for {enlargement.findings.content}",)
    with workers(job.settings.threads):
        write_image(job.destination, result, job.options.quality, force=job.force)
    if not (job.recorded or reference):
        return Outcome(notes)

    seconds = {"read": reading, **enlargement.seconds, "write": time.perf_counter() - started}

    record = record_enlargement(
        name,
        draft.picture.frames,
        result.frames,
        job.settings,
        findings=enlargement.findings,
        seconds=seconds,
        output=name_of(job.destination, "stdout"),
        reference=reference,
        preview=job.preview,
    )
    return Outcome(notes, record)


def attempt(job: Job) -> Outcome:
    """`run_job` for a batch, where no failure of one file may stop the others."""
    try:
        return run_job(job)
    except _LargeEnough:
        return Outcome(was_large_enough=True)
    except SresolveError as error:
        return failure(job, str(error))
    except MemoryError:
        return failure(job, "out of memory; lower --jobs or the scale")
    except Exception as error:
        return failure(job, f"unexpected {error!r}; 'sresolve upscale' on this file shows where it arose")


def failure(job: Job, message: str) -> Outcome:
    prefix = f"{job.source}: "
    return Outcome(error=prefix + message.removeprefix(prefix))


def _read_reference(job: Job, draft: Draft, sizes: list[Size]) -> Reference | None:
    if not job.reference:
        return None

    original = read_image(job.reference, frame=job.options.frame, max_pixels=job.options.max_pixels)
    scale = job.options.scale or sizes[0][1] / draft.picture.frames[0].size[1]
    return fit_reference(str(job.reference), original.frames, name_of(job.destination, "stdout"), sizes, scale)


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except SresolveError as error:
        raise type(error)(f"{name}: {error}") from error
