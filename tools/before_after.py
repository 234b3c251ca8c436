"""The README's picture: `python -m tools.before_after`. Each sample is halved, then doubled again with no flags."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import sresolve
from sresolve.core.imaging.resample import bicubic

_ROOT = Path(__file__).resolve().parents[1]
_SIZE, _ZOOM, _GAP, _LABEL = (96, 128), 2, 6, 24
# File, corner of the part shown, JPEG quality of the input.
_CASES = (("astronaut.png", (50, 64), None), ("camera.png", (40, 70), None), ("astronaut.png", (150, 20), 50))


def main() -> None:
    height, width = (side * _ZOOM for side in _SIZE)
    sheet = Image.new("RGB", (3 * width + 2 * _GAP, len(_CASES) * (height + _LABEL)), "white")
    for row, (name, (top, left), quality) in enumerate(_CASES):
        original = np.asarray(Image.open(_ROOT / "sample_images" / name).convert("RGB"))
        small = bicubic(original, (original.shape[0] // 2, original.shape[1] // 2))
        if quality:
            Image.fromarray(small).save(file := io.BytesIO(), "jpeg", quality=quality)
            small = np.asarray(Image.open(file))
        source = f" from JPEG {quality}" if quality else ""
        panels = {f"bicubic{source}": bicubic(small, original.shape[:2]), f"sresolve{source}": sresolve.upscale(small)}
        for column, (label, pixels) in enumerate({**panels, "original": original}.items()):
            x, y = column * (width + _GAP), row * (height + _LABEL)
            part = Image.fromarray(pixels[top : top + _SIZE[0], left : left + _SIZE[1]])
            sheet.paste(part.resize((width, height), Image.Resampling.NEAREST), (x, y + _LABEL))
            ImageDraw.Draw(sheet).text((x + 2, y + 5), label, "black", ImageFont.load_default(14))
    sheet.save(_ROOT / "docs" / "before_after.png", optimize=True)


if __name__ == "__main__":
    main()
