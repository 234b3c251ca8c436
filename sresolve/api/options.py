"""From options by name, as the commands and the Python functions both have them, to validated values.

An option that the user leaves out is `None`, so that what was given can be told from a default.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from sresolve.errors import SettingsError
from sresolve.files.formats import FileOptions
from sresolve.settings import KERNELS, Settings
lazy from sresolve.core.model import Model
lazy from sresolve.files.kernels import point_spread, read_kernel
lazy from sresolve.files.models.archive import read_model
lazy from sresolve.jobs.saved_model import under_model

Options = Mapping[str, Any]
FileName = str | PathLike[str]
Progress = Callable[[float], None]
Method = Literal["gmm", "gmm-pls", "mlm", "omlm"]
Preset = Literal["paper", "fast", "balanced", "best"]
Content = Literal["auto", "picture", "data", "labels", "pixel-art"]
Wrap = Literal["x", "y", "both"]


def with_saved_model(options: Options) -> tuple[Model | None, Options]:
    """The model that the options name or hold, if any, and the options as it leaves them."""
    if not options["model"]:
        return None, options

    path = _as_path(options["model"])
    model = read_model(path) if path else options["model"].fitted
    return model, under_model(model, options)


def build_settings(options: Options) -> Settings:
    """Those that are not settings are ignored."""
    given = _given(Settings, options)
    if "kernel" in given and not _names_a_kernel(given["kernel"]):
        path = kernel_file(options)
        given["kernel"] = read_kernel(path) if path else point_spread(given["kernel"], "the kernel")
    return Settings(**given, always_fits="method" in given)


def build_file_options(options: Options) -> FileOptions:
    return FileOptions(**_given(FileOptions, options))


def kernel_file(options: Options) -> Path | None:
    kernel = options.get("kernel")
    path = None if _names_a_kernel(kernel) else _as_path(kernel)
    if path and not path.exists():
        raise SettingsError(f"--kernel is {kernel!r}; give a file that exists, or one of {', '.join(KERNELS)}")
    return path


def side_inputs(options: Options) -> list[Path]:
    """The files besides the pictures that a run reads, and so must not overwrite."""
    return [path for path in (_as_path(options.get("model")), _as_path(options["ref"]), kernel_file(options)) if path]


def _names_a_kernel(kernel: object) -> bool:
    return isinstance(kernel, str) and kernel in KERNELS


def _as_path(value: object) -> Path | None:
    return Path(value) if isinstance(value, str | PathLike) else None


def _given(kind: type[Settings | FileOptions], options: Options) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(kind) if options.get(field.name) is not None}
