"""Rendered text, line art and patterns, of which a corpus of photographs has too little."""

from __future__ import annotations

import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sresolve.core.arrays import Array, Floats

SIDE = 288
_OVERSAMPLING = 3
_LETTERS = list(string.ascii_lowercase * 4 + "aeiot" * 8 + string.ascii_uppercase + string.digits + " " * 40 + ".,-()")


def drawing(rng: np.random.Generator, fonts: Sequence[Path]) -> Array:
    """One uint8 picture of a random kind."""
    kind = rng.random()
    large = _text(rng, fonts) if kind < 0.3 else _line_art(rng) if kind < 0.55 else _facade(rng)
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
        size = int(np.exp(rng.uniform(np.log(12), np.log(52))) * _OVERSAMPLING)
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


def _facade(rng: np.random.Generator) -> Image.Image:
    """Stripes and grids in perspective, some close to the sampling limit."""
    y, x = np.mgrid[-1 : 1 : SIDE * _OVERSAMPLING * 1j, -1 : 1 : SIDE * _OVERSAMPLING * 1j].astype(np.float32)
    depth = 1 + rng.uniform(-0.3, 0.3) * x + rng.uniform(-0.3, 0.3) * y
    picture = rng.uniform(40, 220) + rng.normal(0, 25) * x + rng.normal(0, 25) * y
    angle = rng.choice([rng.normal(0, 0.1), rng.uniform(0, np.pi)])
    for _ in range(rng.integers(1, 5)):
        period = np.exp(rng.uniform(np.log(4.5), np.log(45))) * 2 / SIDE
        phase = (np.cos(angle) * x + np.sin(angle) * y) / (depth * period) % 1
        picture = np.where(phase < rng.uniform(0.1, 0.5), 0.3 * picture + 0.7 * rng.uniform(0, 255), picture)
        angle += rng.choice([0, np.pi / 2, np.pi / 2 + rng.normal(0, 0.4)])
    return Image.fromarray(picture.clip(0, 255).astype(np.uint8))


def gradient(rng: np.random.Generator, side: int) -> Floats:
    """A linear, radial or diamond gradient through random stops, as a drawing program fills it."""
    y, x = np.indices((side, side)) - rng.uniform(0, side, (2, 1, 1))
    angle = rng.choice([0, np.pi / 2, np.pi / 4, rng.uniform(0, np.pi)])
    along, across = np.cos(angle) * x + np.sin(angle) * y, np.cos(angle) * y - np.sin(angle) * x
    distance = (along, along, np.hypot(x, y), np.maximum(np.abs(along), np.abs(across)))[rng.integers(4)]
    stops = np.arange(-2 * side, 2 * side, np.exp(rng.uniform(np.log(4), np.log(80))))
    levels = 128 + rng.uniform(20, 127) * rng.uniform(-1, 1, len(stops))
    return np.interp(distance, stops, levels).astype(np.float32)
