"""Enlarge pictures by learning from the picture itself.

    big = sresolve.upscale(array_or_pillow_image, scale=2)
    record = sresolve.upscale_file("photo.jpg", "big.png")

The names below load on first use, so that the command line starts without NumPy.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sresolve.errors import SettingsError, SresolveError

if TYPE_CHECKING:
    from sresolve.api.files import inspect, upscale_file
    from sresolve.api.images import upscale
    from sresolve.api.models import Model, train
    from sresolve.core.metrics import psnr, ssim, vsnr

__all__ = [
    "Model",
    "SettingsError",
    "SresolveError",
    "inspect",
    "psnr",
    "ssim",
    "train",
    "upscale",
    "upscale_file",
    "vsnr",
]
_MODULES = {
    "api.images": ("upscale",),
    "api.files": ("upscale_file", "inspect"),
    "api.models": ("Model", "train"),
    "core.metrics": ("psnr", "ssim", "vsnr"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"sresolve.{module}"), name)
    raise AttributeError(f"module 'sresolve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
