"""The benchmark's inputs, made from test data that nothing was trained or tuned on."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sresolve.core.arrays import Array, Size
from sresolve.core.imaging.resample import bicubic

FULL_HD = (1080, 1920)
PHOTOGRAPH = "formats/exif-orientation/Landscape_1.jpg"


@dataclass(frozen=True)
class Case:
    name: str
    pixels: Array
    scale: float = 2
    original: Array | None = None

    def __str__(self) -> str:
        return f"{self.name}, {self.pixels.shape[1]}x{self.pixels.shape[0]}, {self.scale:g}x"

    @classmethod
    def reduced(cls, name: str, original: Array, scale: float = 2) -> Case:
        """By the scoring protocol: cropped to a multiple of the scale, then reduced by bicubic."""
        rows, cols = (int(side / scale) for side in original.shape[:2])
        cropped = original[: round(rows * scale), : round(cols * scale)]
        return cls(name, bicubic(cropped, (rows, cols)), scale, cropped)


@dataclass(frozen=True)
class Pictures:
    folder: Path
    shrink: int = 1  # divides every side, for a trial run

    def photograph(self, size: Size = FULL_HD) -> Case:
        """A photograph as its JPEG file holds it, so there is no original. Mirrored beyond 1800x1200."""
        rows, cols = self._shrunk(size)
        pixels = np.asarray(Image.open(self.folder / PHOTOGRAPH))
        top, left = max(len(pixels) - rows, 0) // 2, max(pixels.shape[1] - cols, 0) // 2
        pixels = pixels[top : top + rows, left : left + cols]
        padding = ((0, rows - len(pixels)), (0, cols - pixels.shape[1]), (0, 0))
        return Case("photograph", np.ascontiguousarray(np.pad(pixels, padding, mode="symmetric")))

    def architecture(self, size: Size = FULL_HD, scale: float = 2) -> Case:
        """Repeating structure, where the self-trained correction has something to learn."""
        return self._mosaic("urban100_small", size, scale)

    def nature(self, size: Size = FULL_HD, scale: float = 2) -> Case:
        return self._mosaic("b100", size, scale)

    def screenshot(self, size: Size = FULL_HD) -> Case:
        """Panels of small text, drawn at twice the size so that there is an original."""
        rows, cols = (2 * side for side in self._shrunk(size))
        page = Image.new("RGB", (cols, rows), "white")
        draw, font = ImageDraw.Draw(page), ImageFont.load_default(26)
        lines = cycle(Path(textwrap.__file__).read_text().splitlines())
        themes = cycle([("white", "#222"), ("#1e2430", "#9cdcfe"), ("#f3efe2", "#8a2b0f")])
        for left, (paper, ink) in zip(range(0, cols, 1280), themes, strict=False):
            draw.rectangle((left, 0, left + 1280, rows), paper, outline="grey", width=2)
            for top in range(16, rows, 36):
                draw.text((left + 24, top), next(lines), ink, font)
        return Case.reduced("screenshot", np.asarray(page))

    def _mosaic(self, set_name: str, size: Size, scale: float) -> Case:
        """Pictures of one set in rows, each at its own resolution. None repeats in 3840x2160."""
        rows, cols = (round(side * scale) for side in self._shrunk(size))
        canvas, paths = Image.new("RGB", (cols, rows)), cycle(sorted((self.folder / set_name).glob("*.png")))
        top = 0
        while top < rows:
            left, heights = 0, []
            while left < cols:
                with Image.open(next(paths)) as piece:
                    canvas.paste(piece, (left, top))
                    left += piece.width
                    heights.append(piece.height)
            top += min(heights)
        return Case.reduced(f"mosaic of {set_name}", np.asarray(canvas), scale)

    def _shrunk(self, size: Size) -> Size:
        rows, cols = (max(side // self.shrink // 2 * 2, 32) for side in size)
        return rows, cols
