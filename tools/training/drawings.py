"""Rendered text, line art and patterns, of which a corpus of photographs has too little."""

from __future__ import annotations

import string
from collections.abc import Sequence
from math import cos, sin
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

from sresolve.core.arrays import Array, Floats

SIDE = 384
_OVERSAMPLING = 3
_LETTERS = list(string.ascii_lowercase * 4 + "aeiot" * 8 + string.ascii_uppercase + string.digits + " " * 40 + ".,-()")


def drawing(rng: np.random.Generator, fonts: Sequence[Path], photograph: Array) -> Array:
    """One uint8 picture of a random kind. Patterns take their light and grain from the photograph."""
    kind = rng.random()
    if kind < 0.3:
        return _reduced(_text(rng, fonts) if kind < 0.17 else _line_art(rng), rng)
    large = _stripes(rng) if kind < 0.42 else _cloth(rng) if kind < 0.6 else _building(rng)
    light = np.asarray(Image.fromarray(photograph).resize((SIDE, SIDE), Image.Resampling.LANCZOS), np.float32)
    pattern = gaussian_filter(_reduced(large, rng).astype(np.float32), rng.uniform(0, 0.6))
    lit = pattern + rng.uniform(0, 1) * (light - light.mean()) * (0.2 + pattern / 200)
    shown = gaussian_filter(light + rng.normal(0, 20, light.shape), 4) > np.quantile(light, rng.uniform(0, 0.5))
    cover = gaussian_filter(shown.astype(np.float32), 0.7) if rng.random() < 0.4 else 1.0
    return np.rint(cover * lit + (1 - cover) * light).clip(0, 255).astype(np.uint8)


def _reduced(large: Image.Image, rng: np.random.Generator) -> Array:
    method = rng.choice([Image.Resampling.BOX, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
    small = np.asarray(large.resize((SIDE, SIDE), method), np.float32)
    grain = rng.normal(0, rng.choice([0, 0, 1, 2]), small.shape)
    return np.rint(small + grain).clip(0, 255).astype(np.uint8)


def _canvas(rng: np.random.Generator) -> tuple[Image.Image, ImageDraw.ImageDraw, int]:
    paper, ink = (255, 0) if rng.random() < 0.4 else (int(rng.integers(150, 256)), int(rng.integers(0, 110)))
    if rng.random() < 0.25:
        paper, ink = ink, paper
    image = Image.new("L", (SIDE * _OVERSAMPLING,) * 2, paper)
    return image, ImageDraw.Draw(image), ink


def _text(rng: np.random.Generator, fonts: Sequence[Path]) -> Image.Image:
    image, draw, ink = _canvas(rng)
    top = 0
    while top < image.height:
        size = int(log_uniform(rng, 12, 52) * _OVERSAMPLING)
        choice = rng.integers(len(fonts) + 1)
        font = ImageFont.truetype(fonts[choice], size) if choice < len(fonts) else ImageFont.load_default(size)
        draw.text((0, top), "".join(rng.choice(_LETTERS, 60)), ink, font)
        top += int(size * rng.uniform(1.05, 1.4))
    return image.rotate(rng.normal(0, 3), Image.Resampling.BICUBIC) if rng.random() < 0.3 else image


def _line_art(rng: np.random.Generator) -> Image.Image:
    image, draw, ink = _canvas(rng)
    for _ in range(rng.integers(25, 70)):
        centre, reach = rng.uniform(0, image.width, 2), np.exp(rng.uniform(3, 6, 2))
        box, width = [*(centre - reach), *(centre + reach)], int(rng.integers(2, 14))
        fill = int(rng.integers(256)) if rng.random() < 0.3 else None
        corners = [tuple(point) for point in centre + rng.normal(0, 1, (3, 2)) * reach]
        match rng.integers(4):
            case 0:
                draw.ellipse(box, fill, ink, width)
            case 1:
                draw.rectangle(box, fill, ink, width)
            case 2:
                draw.polygon(corners, int(rng.integers(256)))
            case _:
                draw.line(corners, ink, width, "curve")
    return image


def _wall(rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Where each pixel falls on a flat or bent wall in perspective, in pixels of the drawing."""
    x = np.linspace(-1, 1, SIDE * _OVERSAMPLING, dtype=np.float32)
    y = x[:, None]
    tilt_x, tilt_y, bend, upright, skew = rng.normal(0, [0.16, 0.16, 0.1, 0.08, 0.35]).clip(-0.4, 0.4).tolist()
    depth = 1 + tilt_x * x + tilt_y * y + (bend * x**2 if rng.random() < 0.25 else 0) / 3
    angle = upright if rng.random() < 0.6 else rng.uniform(0, np.pi)
    along, across = ((cos(a) * x + sin(a) * y) / depth * (SIDE / 2) for a in (angle, angle + np.pi / 2 + 1.5 * skew))
    return along, across


def _stripes(rng: np.random.Generator) -> Image.Image:
    """Stripes and grids, some close to the sampling limit."""
    wall = _wall(rng)
    picture = np.full_like(wall[0], rng.uniform(40, 220))
    for _ in range(rng.integers(1, 5)):
        phase = wall[rng.integers(2)] / log_uniform(rng, 3.2, 45)
        covered = phase - np.floor(phase) < rng.uniform(0.1, 0.5)
        picture = np.where(covered, 0.3 * picture + 0.7 * rng.uniform(0, 255), picture)
    return Image.fromarray(picture.astype(np.uint8))


def _cloth(rng: np.random.Generator) -> Image.Image:
    """Fine stripes or checks in folds."""
    threads = []
    for places in _wall(rng)[: rng.choice([1, 1, 2])]:
        knots = rng.standard_normal((rng.integers(3, 12),) * 2, np.float32)
        folds = np.asarray(Image.fromarray(knots).resize(places.shape, Image.Resampling.BICUBIC))
        phase = (places + folds * (rng.uniform(0, 70) / len(knots))) * (2 * np.pi / log_uniform(rng, 2.6, 8))
        threads.append(np.tanh(log_uniform(rng, 0.5, 4) * (np.sin(phase) + rng.normal(0, 0.3))) * (1 + folds / 4))
    picture = rng.uniform(70, 190) + log_uniform(rng, 15, 90) * np.mean(threads, axis=0)
    return Image.fromarray(picture.clip(0, 255).astype(np.uint8))


def _building(rng: np.random.Generator) -> Image.Image:
    """Bays of panes, frames, ledges and braces, each much like the next."""
    side, count = 64, 8
    bays = Image.new("L", (side * count,) * 2, int(rng.integers(20, 240)))
    draw = ImageDraw.Draw(bays)
    for _ in range(rng.integers(2, 9)):
        (left, right), (top, bottom) = np.sort(rng.uniform(-12, side + 12, (2, 2))).clip(0, side)
        shade, variety, width = rng.uniform(0, 255), rng.choice([0, 0, 8, 35]), int(rng.integers(2, 9))
        shape = rng.choice(7, p=[0.3, 0.2, 0.17, 0.17, 0.08, 0.04, 0.04])
        for row, col in np.ndindex(count, count):
            x, y, ink = col * side, row * side, int(np.clip(rng.normal(shade, variety), 0, 255))
            box = x + left, y + top, x + right, y + bottom
            match shape:
                case 0 | 1:
                    draw.rectangle(box, ink if shape == 0 else None, ink, width)
                case 2:
                    draw.line((x, y + top, x + side, y + top), ink, width)
                case 3:
                    draw.line((x + left, y, x + left, y + side), ink, width)
                case 4:
                    draw.line((x, y, x + side, y + side), ink, width)
                case _:
                    draw.ellipse(box, ink if shape == 5 else None, ink, width)
    period = log_uniform(rng, 7, 60)
    cols, rows = ((p * (side / period / log_uniform(rng, 0.6, 1.6))).astype(np.int32) % bays.width for p in _wall(rng))
    return Image.fromarray(np.asarray(bays)[rows, cols])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def gradient(rng: np.random.Generator, side: int) -> Floats:
    """A linear, radial or diamond gradient through random stops, as a drawing program fills it."""
    y, x = np.indices((side, side)) - rng.uniform(0, side, (2, 1, 1))
    angle = rng.choice([0, np.pi / 2, np.pi / 4, rng.uniform(0, np.pi)])
    along, across = np.cos(angle) * x + np.sin(angle) * y, np.cos(angle) * y - np.sin(angle) * x
    distance = (along, along, np.hypot(x, y), np.maximum(np.abs(along), np.abs(across)))[rng.integers(4)]
    stops = np.arange(-2 * side, 2 * side, log_uniform(rng, 4, 80))
    levels = 128 + rng.uniform(20, 127) * rng.uniform(-1, 1, len(stops))
    return np.interp(distance, stops, levels).astype(np.float32)
