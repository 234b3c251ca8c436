"""What `upscale` and `batch` share: their options, and the job that those describe."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sresolve.cli import options as shared
from sresolve.files.formats import FileOptions
from sresolve.settings import Settings, output_size

enlarging_options = shared.together(
    shared.size_options,
    shared.preset_option,
    shared.method_option,
    shared.force_option,
    shared.file_options,
    shared.degradation_options,
    shared.tuning_options,
    shared.model_option,
    shared.report_option,
    shared.quiet_option,
)


def resolve(options: Mapping[str, Any]) -> tuple[Settings, FileOptions]:
    """The validated options. A --model supplies the method and the scale that were not given."""
    given = shared.given_settings(options)
    settings, files = Settings(**given), shared.build_file_options(options)
    if files.scale is not None:
        output_size((1, 1), files.scale, files.width, files.height)  # a bad scale is bad for every file
    if options["model"]:
        from sresolve.files.models import check_model_options, read_model

        model = read_model(options["model"])
        check_model_options(model, given)
        settings = replace(settings, method=model.method)
        if files.scale is files.width is files.height is None:
            files = replace(files, scale=model.scale)
    return settings, files


def side_inputs(options: Mapping[str, Any]) -> list[Path]:
    """The files besides the pictures that a run reads, and so must not overwrite."""
    return [path for path in (options["model"], options["ref"], shared.kernel_file(options)) if path]
