"""Sharp originals to train on: photographs, painted drawings, and fields that are smooth by nature."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from sresolve.core.arrays import GREY_WEIGHTS, Array, Floats
from sresolve.core.diagnosis.content import flat_pixels
from tools.training import drawings
from tools.training.drawings import SIDE, log_uniform
from tools.training.plan import StockPlan

_BLOCK = 16  # pixels over which interest is measured
_HELD_OUT_ONE_IN = 16


def split(folders: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Training and validation files. Crops of one picture share a name up to the last `_` and stay together."""
    suffixes = Image.registered_extensions()
    paths = sorted(path for folder in folders for path in folder.iterdir() if path.suffix.lower() in suffixes)
    held_out = {path for path in paths if zlib.crc32(path.stem.rsplit("_", 1)[0].encode()) % _HELD_OUT_ONE_IN == 0}
    return [path for path in paths if path not in held_out], sorted(held_out)


def interest(picture: Array, block: int) -> Floats:
    """How much each block has to teach. Edges with a direction can be restored; grain and foliage hardly can."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    rising, falling = grey[1:, :-1] - grey[:-1, 1:], grey[1:, 1:] - grey[:-1, :-1]
    size = grey.shape[1] // block, grey.shape[0] // block
    rr, ff, rf = (cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in (rising**2, falling**2, rising * falling))
    directed = np.hypot(rr - ff, 2 * rf).astype(float)
    return np.sqrt(directed.clip(0.3, 1200)) * (0.5 + directed / (rr + ff + 20))


class Scenes:
    """A scene is float32 RGB, and may pass black and white: a lens blurs before anything clips."""

    def __init__(self, paths: Sequence[Path], fonts: Sequence[Path], n_drawings: int, rng: np.random.Generator) -> None:
        pictures = (np.asarray(Image.open(path).convert("RGB")) for path in paths)
        self._pictures = [picture for picture in pictures if min(picture.shape[:2]) >= SIDE]
        if not self._pictures:
            raise SystemExit(f"training needs pictures of at least {SIDE} pixels a side")
        self._interests = [interest(picture, _BLOCK) for picture in self._pictures]
        # Flat-shaded graphics are all edge, and would otherwise take most of the training from the photographs.
        shaded = np.array([1 - flat_pixels(picture[..., 1]).mean() for picture in self._pictures])
        chances = np.array([blocks.sum() for blocks in self._interests]) ** 0.85 * shaded**2 + 1
        self._chances = chances / chances.sum()
        lights = (self._pictures[index][..., 1] for index in rng.integers(len(self._pictures), size=n_drawings))
        self._drawings = [drawings.drawing(rng, fonts, np.ascontiguousarray(light)) for light in lights]

    def draw(self, side: int, plan: StockPlan, rng: np.random.Generator) -> Floats:
        sources = self._photograph, self._painted_drawing, self._field, self._composite, _ripples
        source = sources[rng.choice(len(sources), p=plan.sources)]
        scene = source(side, rng)
        if rng.random() < (plan.grey_share if source == self._photograph else 0.25):
            scene = _luma(scene).repeat(3, axis=2)
        if rng.random() < 0.1:  # crushed shadows and blown highlights
            scene = (scene - scene.mean()) * rng.uniform(1.2, 2.2) + scene.mean() + rng.normal(0, 20)
        return np.ascontiguousarray(scene, np.float32)

    def _photograph(self, side: int, rng: np.random.Generator) -> Floats:
        index = rng.choice(len(self._pictures), p=self._chances)
        picture, blocks = self._pictures[index], self._interests[index]
        centre = np.unravel_index(rng.choice(blocks.size, p=blocks.ravel() / blocks.sum()), blocks.shape)
        largest = min(*picture.shape[:2], 2.2 * side)
        size = (rng.uniform(side, largest) * rng.uniform(0.9, 1.1, 2)).clip(side, largest).astype(int)
        if rng.random() < 0.25 or size.min() < 1.08 * side:
            size = np.array([side, side])
        corner = np.multiply(centre, _BLOCK) + rng.integers(_BLOCK, size=2) - size // 2
        top, left = corner.clip(0, picture.shape[:2] - size)
        crop = picture[top : top + size[0], left : left + size[1]]
        if size.min() > 1.15 * side and rng.random() < 0.3:  # edges at new angles
            slant = cv2.getRotationMatrix2D((size[1] / 2, size[0] / 2), rng.uniform(-45, 45), 1)
            crop = cv2.warpAffine(crop, slant, crop.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        method = Image.Resampling[rng.choice(["LANCZOS", "BICUBIC", "HAMMING"], p=[0.5, 0.35, 0.15])]
        return _developed(np.asarray(Image.fromarray(crop).resize((side, side), method), np.float32), rng)

    def _ink(self, side: int, rng: np.random.Generator) -> Floats:
        """(side, side, 1) from 0 to 1."""
        top, left = rng.integers(SIDE - side + 1, size=2)
        drawing = self._drawings[rng.integers(len(self._drawings))]
        return drawing[top : top + side, left : left + side, None] / np.float32(255)

    def _painted_drawing(self, side: int, rng: np.random.Generator) -> Floats:
        def wash(mean: float) -> Floats:
            knots = rng.normal(mean, rng.choice([8, 30, 70]), (*rng.integers(1, 6, 2), 3)).clip(0, 255)
            return cv2.resize(knots.astype(np.float32), (side, side))

        dark, light = (wash(15), wash(240)) if rng.random() < 0.75 else (wash(100), wash(160))
        if rng.random() < 0.3:  # pure inks
            inks = rng.choice([0, 0, 128, 255], 3).astype(np.float32), np.float32(255)
            dark, light = inks if rng.random() < 0.7 else inks[::-1]
        scene = dark + (light - dark) * self._ink(side, rng)
        if rng.random() < 0.2:
            scene += (wash(128) - scene) * (1 - self._ink(side, rng)) * rng.uniform(0.3, 1)
        return scene

    def _field(self, side: int, rng: np.random.Generator) -> Floats:
        """Soft, and not to be sharpened."""
        white, sigma = rng.standard_normal((side, side), np.float32), log_uniform(rng, 0.9, 6)
        match rng.choice(
            ["clouds", "terrain", "stars", "waves", "ramps", "bevels"], p=[0.22, 0.15, 0.22, 0.18, 0.13, 0.1]
        ):
            case "clouds":
                field = cv2.GaussianBlur(white, (0, 0), 1.5 * sigma)
            case "terrain":
                radius = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) + rng.uniform(0.003, 0.03)
                field = np.fft.irfft2(np.fft.rfft2(white) * radius ** -rng.uniform(1.3, 3))
            case "stars":
                points = (white > rng.uniform(2.2, 3.4)) * rng.lognormal(0, rng.uniform(0, 1), white.shape)
                stars = cv2.GaussianBlur(points, (0, 0), sigma)[..., None]
                return rng.uniform(0, 50) + stars / (stars.max() + 1e-9) * rng.uniform(120, 500) * rng.uniform(
                    0.6, 1, 3
                )
            case "waves":
                y, x = np.indices(white.shape) - rng.uniform(-side, side, (2, 1, 1))
                along = np.hypot(x, y) if rng.random() < 0.35 else x * rng.choice([0, 1, rng.random()]) + y
                field = np.sin(along / sigma / rng.uniform(0.9, 2))
            case "ramps":
                field = drawings.gradient(rng, side)
            case _:
                field = np.gradient(cv2.GaussianBlur(self._ink(side, rng), (0, 0), sigma), axis=0)
        field = (field - field.mean()) / (field.std() + 1e-9)
        return rng.uniform(70, 190, 3) + field[..., None] * rng.uniform(8, 55) * rng.uniform(0.4, 1, 3)

    def _composite(self, side: int, rng: np.random.Generator) -> Floats:
        """Channels that show different things, as in fluorescence."""
        sources = (self._photograph if rng.random() < 0.5 else self._field for _ in range(3))
        channels = [source(side, rng)[..., 1] * rng.choice([0, 0.1, 1, 1]) for source in sources]
        return np.dstack(channels) + rng.uniform(0, 30, 3)


def _ripples(side: int, rng: np.random.Generator) -> Floats:
    """Fine waves, straight or bent. They must not be taken for stripes, and given edges."""
    y, x = np.indices((side, side))
    angle = rng.choice([0, np.pi / 4, rng.uniform(0, np.pi)], p=[0.35, 0.05, 0.6])
    period = log_uniform(rng, 7, 26)
    bends, swells = (
        cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC) for knots in rng.normal(size=(2, 4, 4))
    )
    places = np.cos(angle) * x + np.sin(angle) * y + bends * rng.choice([0, 0, 3, 10])
    waves = np.sin(2 * np.pi * (places / rng.choice([period, round(period)]) + rng.random()))
    waves *= rng.uniform(10, 90) * (1 + swells * rng.choice([0, 0.2]))
    return rng.uniform(90, 165, 3) + waves[..., None] * rng.uniform(0.6, 1, 3)


def _developed(scene: Floats, rng: np.random.Generator) -> Floats:
    """Originals are not all as sharp and as smooth as a reduction, nor of the corpus's colours."""
    if rng.random() < 0.22:
        scene = cv2.GaussianBlur(
            scene, (0, 0), rng.uniform(0.35, 0.7) if rng.random() < 0.88 else rng.uniform(0.7, 2.5)
        )
    if rng.random() < 0.15:
        scene = scene + rng.uniform(0.5, 2.5) * rng.standard_normal((*scene.shape[:2], 1), np.float32)
    if rng.random() < 0.3:
        luma = _luma(scene)
        scene = (luma + (scene - luma) * rng.uniform(0.8, 1.8)) * rng.uniform(0.65, 1.25)
    return scene[..., rng.permutation(3)] if rng.random() < 0.25 else scene


def _luma(scene: Floats) -> Floats:
    return (scene @ np.float32(GREY_WEIGHTS))[..., None]
