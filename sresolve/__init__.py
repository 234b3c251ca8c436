"""Enlarge pictures by learning from the picture itself.

The names below load on first use, so that the command line starts without NumPy.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sresolve.errors import SettingsError, SresolveError

if TYPE_CHECKING:
    from sresolve.core.metrics import psnr, ssim, vsnr
    from sresolve.jobs.arrays import upscale

__all__ = ["SettingsError", "SresolveError", "psnr", "ssim", "upscale", "vsnr"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sresolve' has no attribute {name!r}")
    return getattr(import_module("sresolve.jobs.arrays" if name == "upscale" else "sresolve.core.metrics"), name)
