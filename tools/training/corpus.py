"""Random sharp crops from a folder of pictures, and random degradations to put them through."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from sresolve.core.arrays import Array, Floats
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.pretrained.conditions import MOST_BLUR
from sresolve.settings import KERNELS
from tools.training.drawings import SIDE, drawing

_MIN_SIDE = 224
_DRAWINGS_PER_PICTURE = 0.35
_DRAWING_WEIGHT = 0.3


def split(folder: Path) -> tuple[list[Path], list[Path]]:
    """Training and validation files. Crops of one picture share a name up to the last `_` and stay together."""
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in Image.registered_extensions())
    held_out = {path for path in paths if zlib.crc32(path.stem.rsplit("_", 1)[0].encode()) % 16 == 0}
    return [path for path in paths if path not in held_out], sorted(held_out)


def read_grey(path: Path) -> Array:
    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


@dataclass(frozen=True)
class Corpus:
    pictures: Sequence[Array]
    chances: Floats

    @classmethod
    def load(cls, paths: Sequence[Path], fonts: Sequence[Path] | None = None) -> Corpus:
        """The files and reduced copies of them. With `fonts`, drawings too."""
        pictures = []
        for path in paths:
            image = Image.fromarray(read_grey(path))
            for factor in (1, 0.8, 0.62):
                if min(image.size) * factor >= _MIN_SIDE:
                    size = round(image.width * factor), round(image.height * factor)
                    pictures.append(np.asarray(image.resize(size, Image.Resampling.LANCZOS)))
        if not any(min(picture.shape) >= SIDE for picture in pictures):
            raise SystemExit(f"training needs pictures of at least {SIDE} pixels a side")
        weights = [picture.size * min(_detail(picture), 6.0) for picture in pictures]
        if fonts is not None:
            rng, weight = np.random.default_rng(0), np.mean(weights) * _DRAWING_WEIGHT
            drawings = [drawing(rng, fonts) for _ in range(int(len(pictures) * _DRAWINGS_PER_PICTURE))]
            pictures, weights = pictures + drawings, weights + [weight] * len(drawings)
        return cls(pictures, np.array(weights) / np.sum(weights))

    def crop(self, side: int, rng: np.random.Generator) -> Floats:
        """The busier of two random crops of one picture, randomly turned, with random contrast."""
        while min((picture := self.pictures[rng.choice(len(self.pictures), p=self.chances)]).shape) < side:
            pass
        corners = rng.integers(0, np.subtract(picture.shape, side) + 1, (2, 2))
        crop = max((picture[top : top + side, left : left + side] for top, left in corners), key=_detail)
        crop = np.rot90(crop[:: rng.choice([1, -1])], rng.integers(4)).astype(np.float32, order="C")
        gain = rng.uniform(0.7, 1.25) if rng.random() < 0.3 else 1.0
        return (crop * gain).clip(0, 255)


def _detail(picture: Array) -> float:
    samples = picture[::2, ::2].astype(np.float32)
    return float(np.sqrt(np.mean(np.abs(np.diff(samples, axis=0)) + np.abs(np.diff(samples, axis=1)).mean()) + 0.1))


def random_scale(rng: np.random.Generator) -> int:
    return int(rng.choice([2, 3, 4], p=[0.76, 0.12, 0.12]))


def random_damage(kernel: Kernel, rng: np.random.Generator, noisy: float, compressed: float) -> Degradation:
    """With noise and JPEG damage at these chances."""
    noise = float(np.exp(rng.uniform(np.log(0.7), np.log(16)))) if rng.random() < noisy else 0.0
    jpeg = None
    if rng.random() < compressed:
        origin = int(rng.integers(8)), int(rng.integers(8))
        jpeg = replace(JpegDamage.of_quality(int(rng.triangular(10, 75, 101))), origin=origin)
    return Degradation(kernel, noise, jpeg)


def random_degradation(rng: np.random.Generator) -> Degradation:
    """Clean bicubic most often, then each fault alone, then any mixture."""
    kind = rng.random()
    if kind < 0.42:
        return Degradation()
    if kind < 0.60:
        return random_damage(Kernel(), rng, noisy=0.1, compressed=1.0)
    if kind < 0.65:
        return random_damage(Kernel(), rng, noisy=1.0, compressed=0.0)
    if kind < 0.77:
        return Degradation(Kernel(blur=rng.uniform(0, MOST_BLUR)))
    blend = tuple(rng.dirichlet(np.full(len(KERNELS), 0.25)).tolist())
    if kind < 0.88:
        return Degradation(Kernel(blend))
    blur = rng.uniform(0, 1.2) ** 2 if rng.random() < 0.75 else 0.0
    return random_damage(Kernel(blend, blur), rng, noisy=0.55, compressed=0.55)
