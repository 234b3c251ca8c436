"""Models that are trained or loaded once, and applied many times."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from sresolve.api.options import Content, FileName, Method, Preset, Progress, build_file_options, build_settings
from sresolve.core import model as core
from sresolve.files.atomic import check_destination
from sresolve.files.models.archive import read_model, write_model
from sresolve.jobs.train import plan_training, run_training


@dataclass(frozen=True, eq=False)
class Model:
    """What was learned from pictures. Give it as `model=` to `upscale` or `upscale_file`, from any thread."""

    fitted: core.Model = field(repr=False)  # not public
    findings: dict[str, Any] = field(default_factory=dict)  # of `train`; a file does not keep them

    @classmethod
    def load(cls, path: FileName) -> Model:
        """From a file of `save`, `sresolve train` or `--save-model`, of this or any earlier release."""
        return cls(read_model(Path(path)))

    def save(self, path: FileName, *, force: bool = False) -> None:
        """A file that exists is replaced only with `force`."""
        check_destination(Path(path), force=force)
        write_model(self.fitted, Path(path), force=force)

    @property
    def scale(self) -> int:
        return self.fitted.scale

    @property
    def method(self) -> str:
        return self.fitted.method

    @property
    def preset(self) -> str:
        return self.fitted.preset


def train(
    images: FileName | Iterable[FileName],
    scale: int | None = None,
    method: Method | None = None,
    preset: Preset | None = None,
    *,
    ref: FileName | None = None,
    recursive: bool = False,
    content: Content | None = None,
    sharpen: float | None = None,
    denoise: float | None = None,
    kernel: FileName | ArrayLike | None = None,
    blur: float | None = None,
    noise: float | None = None,
    jpeg_quality: int | None = None,
    max_pixels: int | None = None,
    pretrained: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    mixtures: int | None = None,
    patch_size: int | None = None,
    latent: int | None = None,
    neighbors: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Fit one model on files and folders as `sresolve train` does, with its options as keywords.

    With `ref`, it learns from the larger pictures of the same names there.
    `progress` is called with the share that is done.
    """
    options = dict(locals())
    paths = [Path(images)] if isinstance(images, str | PathLike) else list(map(Path, images))
    settings, files = build_settings(options), build_file_options(options)
    plan = plan_training(paths, None if ref is None else Path(ref), recursive)
    model, findings = run_training(plan, scale, settings, files.max_pixels, progress or (lambda _: None))
    return Model(model, asdict(findings))
