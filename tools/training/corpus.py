"""Random sharp crops from a folder of pictures, and random degradations to put them through."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from sresolve.core.arrays import Array, Floats
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.network.conditions import CRISP_BLUR, CRISP_NOISE, MOST_BLUR, is_crisp
from sresolve.settings import KERNELS
from tools.training.drawings import SIDE, drawing

_MIN_SIDE = 128
_BLOCK = 16
_DRAWINGS_PER_PICTURE = 2.5
_DRAWING_SHARE = 0.22
_TRUE_BLENDS = 0.2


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
    interests: Sequence[Floats]  # of each picture's blocks

    @classmethod
    def load(cls, paths: Sequence[Path], fonts: Sequence[Path] | None = None) -> Corpus:
        """The files, and reduced and slanted copies of them. With `fonts`, drawings too."""
        rng, originals = np.random.default_rng(0), [read_grey(path) for path in paths]
        if not any(min(picture.shape) >= SIDE for picture in originals):
            raise SystemExit(f"training needs pictures of at least {SIDE} pixels a side")
        pictures = [copy for picture in originals for copy in _copies(picture, rng) if min(copy.shape) >= _MIN_SIDE]
        interests = [_interest(picture) for picture in pictures]
        # Flat-shaded graphics are all edge, and would otherwise take most of the training from the photographs.
        chances = np.array([i.sum() * (1 - _flat_share(p)) ** 2 + 1 for p, i in zip(pictures, interests, strict=True)])
        chances /= chances.sum()
        if fonts is not None:
            picks = rng.integers(len(originals), size=int(len(originals) * _DRAWINGS_PER_PICTURE))
            drawings = [drawing(rng, fonts, originals[pick]) for pick in picks]
            pictures, interests = pictures + drawings, interests + [_interest(picture) for picture in drawings]
            chances = np.r_[chances * (1 - _DRAWING_SHARE), np.full(len(picks), _DRAWING_SHARE / len(picks))]
        return cls(pictures, chances, interests)

    def crop(self, side: int, rng: np.random.Generator) -> Floats:
        """Around a block drawn by its interest, randomly turned, with random contrast."""
        while min(self.pictures[index := rng.choice(len(self.pictures), p=self.chances)].shape) < side:
            pass
        picture, interest = self.pictures[index], self.interests[index]
        block = np.unravel_index(rng.choice(interest.size, p=interest.ravel() / interest.sum()), interest.shape)
        centre = np.multiply(block, _BLOCK) + rng.integers(_BLOCK, size=2)
        top, left = np.clip(centre - side // 2, 0, np.subtract(picture.shape, side))
        crop = picture[top : top + side, left : left + side]
        crop = np.rot90(crop[:: rng.choice([1, -1])], rng.integers(4)).astype(np.float32, order="C")
        gain = rng.uniform(0.7, 1.25) if rng.random() < 0.3 else 1.0
        return (crop * gain).clip(0, 255)


def _copies(picture: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Reduction makes a picture sharper and finer, and a slant gives its edges new angles."""
    image = Image.fromarray(picture)
    yield picture
    for factor in (0.8, 0.62, 0.45):
        yield np.asarray(ImageOps.scale(image, factor, Image.Resampling.LANCZOS))
    for _ in range(3):
        angle = rng.uniform(0, np.pi / 2)
        inside = min(image.size) / (np.cos(angle) + np.sin(angle)) - 4
        left, top = (np.subtract(image.size, inside) / 2).tolist()
        size = (inside * rng.uniform(0.45, 0.85, 2)).astype(int).clip(1).tolist()
        turned = image.rotate(np.degrees(angle), Image.Resampling.BICUBIC)
        yield np.asarray(turned.resize(size, Image.Resampling.LANCZOS, (left, top, left + inside, top + inside)))


def _interest(picture: Array) -> Floats:
    """How much each block has to teach. Edges with a direction can be restored; grain and foliage hardly can."""
    rows, cols = np.subtract(picture.shape, 1) // _BLOCK
    samples = picture[: rows * _BLOCK + 1, : cols * _BLOCK + 1].astype(np.float32)
    rising, falling = samples[1:, :-1] - samples[:-1, 1:], samples[1:, 1:] - samples[:-1, :-1]
    rr, ff, rf = (
        product.reshape(rows, _BLOCK, -1).mean(axis=1).reshape(rows, cols, _BLOCK).mean(axis=2)
        for product in (rising * rising, falling * falling, rising * falling)
    )
    directed = np.hypot(rr - ff, 2 * rf).astype(float)
    interest: Floats = np.sqrt(directed.clip(0.1, 1500)) * (0.5 + directed / (rr + ff + 20))
    return interest


def _flat_share(picture: Array) -> float:
    return float(np.mean((picture[1:, 1:] == picture[1:, :-1]) & (picture[1:, 1:] == picture[:-1, 1:])))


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


def any_case(rng: np.random.Generator) -> tuple[Degradation, int]:
    return _random_degradation(rng), random_scale(rng)


def damaged_case(rng: np.random.Generator) -> tuple[Degradation, int]:
    """Any but a crisp doubling, which has a network of its own."""
    while is_crisp(*(case := any_case(rng))):
        pass
    return case


def crisp_case(rng: np.random.Generator) -> tuple[Degradation, int]:
    """A doubling, with at most a trace of blur or noise."""
    kind = rng.random()
    if kind < 0.5:
        return Degradation(), 2
    if kind < 0.62:
        return Degradation(Kernel.named(rng.choice(KERNELS[1:], p=[0.37, 0.2, 0.43]))), 2
    blur, noise = (rng.uniform(0, most) * (rng.random() < 0.2) for most in (CRISP_BLUR, CRISP_NOISE))
    return Degradation(Kernel(_random_blend(rng), blur), noise), 2


def one_behind(estimate: Degradation, rng: np.random.Generator) -> Degradation:
    """The estimator's blend of kernels stands for its doubt, so the truth is mostly one of them, by those chances."""
    if rng.random() < _TRUE_BLENDS:
        return estimate
    name = rng.choice(KERNELS, p=estimate.kernel.blend)
    return replace(estimate, kernel=Kernel.named(name, estimate.kernel.blur))


def _random_blend(rng: np.random.Generator) -> tuple[float, ...]:
    return tuple(rng.dirichlet([0.7, 0.6, 0.25, 0.5]).tolist())


def _random_degradation(rng: np.random.Generator) -> Degradation:
    """Clean bicubic most often, then each fault alone, then any mixture."""
    kind = rng.random()
    if kind < 0.42:
        return Degradation()
    if kind < 0.60:
        kernel = Kernel() if rng.random() < 0.6 else Kernel(_random_blend(rng))
        return random_damage(kernel, rng, noisy=0.1, compressed=1.0)
    if kind < 0.65:
        return random_damage(Kernel(), rng, noisy=1.0, compressed=0.0)
    if kind < 0.77:
        return Degradation(Kernel(blur=rng.uniform(0, MOST_BLUR)))
    blend = tuple(rng.dirichlet(np.full(len(KERNELS), 0.25)).tolist())
    if kind < 0.88:
        return Degradation(Kernel(blend))
    blur = rng.uniform(0, 1.2) ** 2 if rng.random() < 0.75 else 0.0
    return random_damage(Kernel(blend, blur), rng, noisy=0.55, compressed=0.55)
