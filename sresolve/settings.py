"""Frozen, validated options. Imports nothing heavy, so that `--help` stays quick."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from sresolve.errors import SettingsError


class Fitters(NamedTuple):
    """A method's two forms, as `pkgutil.resolve_name` finds them. Importing them here would load NumPy."""

    paper: str
    tuned: str


_CONVERTERS = "sresolve.core.converters"
METHODS = {
    "gmm": Fitters(f"{_CONVERTERS}.ogawa:fit_gmm", f"{_CONVERTERS}.tuned_gmm:fit_gmm"),
    "gmm-pls": Fitters(f"{_CONVERTERS}.ogawa:fit_gmm_pls", f"{_CONVERTERS}.tuned_gmm:fit_gmm_pls"),
    "mlm": Fitters(f"{_CONVERTERS}.zhang:fit_mlm", f"{_CONVERTERS}.tuned_mlm:fit_mlm"),
    "omlm": Fitters(f"{_CONVERTERS}.zhang:fit_omlm", f"{_CONVERTERS}.tuned_mlm:fit_omlm"),
}
PRESETS = ("paper", "fast", "balanced", "best")
CONTENTS = ("auto", "picture", "data", "labels", "pixel-art")
WRAPS = ("x", "y", "both")
KERNELS = ("bicubic", "box", "lanczos", "aliased")
MAX_SCALE = 16
MAX_SPREAD_SIDE = 65
DEFAULT_SHARPEN = 0.5  # chosen on real zoom pairs, where undoing more of a guessed blur loses
DEFAULT_DENOISE = 0.9  # chosen by eye: a trace of grain keeps skin from looking waxy

PointSpread = tuple[tuple[float, ...], ...]

_LIMITS = {
    "seed": (0, 2**63 - 1),
    "threads": (1, 1024),
    "mixtures": (1, 256),
    "patch_size": (2, 11),
    "latent": (1, 4096),
    "neighbors": (1, 256),
    "sharpen": (0, 1),
    "denoise": (0, 1),
    "blur": (0, 16),
    "noise": (0, 64),
    "jpeg_quality": (1, 100),
}
# The paper's large patches go through PCA, but its stacked regression grows with the square of the mixtures.
_PAPER_LIMITS = _LIMITS | {"mixtures": (1, 64), "patch_size": (1, 32)}
_FRACTIONAL = ("sharpen", "denoise", "blur", "noise")


@dataclass(frozen=True)
class Settings:
    """How to enlarge. `None` leaves a value to the preset, or to the estimate of the degradation."""

    method: str = "gmm-pls"
    preset: str = "balanced"
    pretrained: bool = True
    seed: int = 0
    threads: int | None = None
    mixtures: int | None = None
    patch_size: int | None = None
    latent: int | None = None
    neighbors: int | None = None
    kernel: str | PointSpread | None = None
    blur: float | None = None
    noise: float | None = None
    jpeg_quality: int | None = None
    sharpen: float | None = None
    denoise: float | None = None
    content: str = "auto"
    wrap: str | None = None
    always_fits: bool = False  # the converter, also where it is known to add nothing: the user named the method

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("content", self.content, CONTENTS)
        if self.wrap is not None:
            check_choice("wrap", self.wrap, WRAPS)
        check_choice("preset", self.preset, PRESETS)
        if isinstance(self.kernel, str):
            check_choice("kernel", self.kernel, KERNELS)
        elif self.kernel is not None:
            _check_point_spread(self.kernel)
        for name, (low, high) in (_PAPER_LIMITS if self.preset == "paper" else _LIMITS).items():
            if (value := getattr(self, name)) is not None:
                # 4.0 and NumPy's scalars become Python's own numbers, which can count and go into a report.
                object.__setattr__(self, name, checked_number(name, value, low, high, name in _FRACTIONAL))
        for name, remedy in (("sharpen", "--blur"), ("denoise", "--noise")):
            if getattr(self, name) is not None and (self.preset == "paper" or not self.pretrained):
                raise SettingsError(
                    f"--{name} needs the bundled networks; without them, state the damage with {remedy}"
                )


def output_size(
    size: tuple[int, int], scale: float | None = None, width: int | None = None, height: int | None = None
) -> tuple[int, int]:
    """The (rows, cols) that a picture of `size` becomes. Width and height together are a box to fit."""
    rows, cols = size
    fits = [wanted / side for wanted, side in ((width, cols), (height, rows)) if wanted is not None]
    if fits and scale is not None:
        raise SettingsError("--scale conflicts with --width and --height; give one or the other")
    factor = min(fits) if fits else 2 if scale is None else scale
    if not 1 <= factor <= MAX_SCALE:
        cause = f"the size asked for is {factor:.3g} times {cols}x{rows}" if fits else f"--scale is {factor:g}"
        raise SettingsError(f"{cause}; the scale must be from 1 to {MAX_SCALE}")
    return math.floor(rows * factor + 0.5), math.floor(cols * factor + 0.5)


def checked_number(name: str, value: float, low: int, high: int, is_fractional: bool = False) -> float:
    if isinstance(value, Real) and low <= value <= high and (is_fractional or value == int(value)):
        return float(value) if is_fractional else int(value)
    kind = "number" if is_fractional else "whole number"
    raise SettingsError(f"--{name.replace('_', '-')} is {value}; give a {kind} from {low} to {high}")


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise SettingsError(f"--{name} is {value!r}; choose from {', '.join(choices)}")


def _check_point_spread(spread: PointSpread) -> None:
    total = sum(map(sum, spread))
    if not (math.isfinite(total) and total > 0):
        raise SettingsError("--kernel must hold finite values with a positive sum")
