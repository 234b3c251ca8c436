"""What `sresolve upscale` and `sresolve inspect` do, as functions."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from sresolve.api.options import Content, FileName, Method, Preset, Progress, Wrap, build_file_options, build_settings
from sresolve.api.running import describe_job, report_on, run_checked
from sresolve.jobs.inspect import inspect_file
from sresolve.reports.data import fields
lazy from sresolve.api.models import Model


def upscale_file(
    source: FileName,
    target: FileName,
    scale: float | None = None,
    method: Method | None = None,
    preset: Preset | None = None,
    *,
    width: int | None = None,
    height: int | None = None,
    nodata: float | None = None,
    wrap: Wrap | None = None,
    content: Content | None = None,
    sharpen: float | None = None,
    denoise: float | None = None,
    kernel: FileName | ArrayLike | None = None,
    blur: float | None = None,
    noise: float | None = None,
    jpeg_quality: int | None = None,
    model: Model | FileName | None = None,
    force: bool = False,
    format: str | None = None,
    quality: int | None = None,
    depth: Literal[8, 16, "float"] | None = None,
    background: str | tuple[int, int, int] | None = None,
    frame: int | None = None,
    dpi: float | Literal["keep"] | None = None,
    strip: bool = False,
    max_pixels: int | None = None,
    save_model: FileName | None = None,
    report: FileName | None = None,
    ref: FileName | None = None,
    pretrained: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    mixtures: int | None = None,
    patch_size: int | None = None,
    latent: int | None = None,
    neighbors: int | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Enlarge a file as `sresolve upscale` does, with its options as keywords, and return the report's record.

    `progress` is called with the share that is done.
    """
    options = dict(locals())
    options |= {name: Path(options[name]) for name in ("save_model", "report", "ref") if options[name] is not None}
    job = replace(describe_job(Path(source), Path(target), options), recorded=True)
    (record,) = report_on([job], [run_checked(job, options, progress)], options["report"])
    return fields(record)


def inspect(
    source: FileName,
    *,
    content: Content | None = None,
    frame: int | None = None,
    max_pixels: int | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """What `sresolve inspect --json` prints: a file's size, depth, metadata, content and estimated degradation."""
    options = dict(locals())
    return inspect_file(Path(source), build_settings(options), build_file_options(options))
