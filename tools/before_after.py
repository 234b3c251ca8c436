"""The README's picture: `python -m tools.before_after`.

Each original is halved, then doubled again with no flags. None of them is among the training pictures.
"""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import sresolve
from sresolve.core.arrays import Array
from sresolve.core.imaging.resample import bicubic

_ROOT = Path(__file__).resolve().parents[1]
_SIZE, _ZOOM, _GAP, _LABEL = (96, 128), 2, 6, 24


def _sign() -> Array:
    sign = Image.new("RGB", (256, 192), "ivory")
    for line, size in enumerate((26, 20, 16, 14)):
        ImageDraw.Draw(sign).text((4, 26 * line), "Platform 9, 14:52 to Leeds", "navy", ImageFont.load_default(size))
    return np.asarray(sign)


def main() -> None:
    # The original, the corner of the part shown, and the JPEG quality of the input.
    cases = ((data.rocket()[:426], (190, 10), None), (_sign(), (0, 0), None), (data.coins()[:302], (140, 130), 60))
    height, width = (side * _ZOOM for side in _SIZE)
    sheet = Image.new("RGB", (3 * width + 2 * _GAP, len(cases) * (height + _LABEL)), "white")
    for row, (pixels, (top, left), quality) in enumerate(cases):
        original = np.asarray(Image.fromarray(pixels).convert("RGB"))
        small = bicubic(original, (original.shape[0] // 2, original.shape[1] // 2))
        if quality:
            Image.fromarray(small).save(file := io.BytesIO(), "jpeg", quality=quality)
            small = np.asarray(Image.open(file))
        source = f" from JPEG {quality}" if quality else ""
        panels = {f"bicubic{source}": bicubic(small, original.shape[:2]), f"sresolve{source}": sresolve.upscale(small)}
        for column, (label, panel) in enumerate({**panels, "original": original}.items()):
            x, y = column * (width + _GAP), row * (height + _LABEL)
            part = Image.fromarray(panel[top : top + _SIZE[0], left : left + _SIZE[1]])
            sheet.paste(part.resize((width, height), Image.Resampling.NEAREST), (x, y + _LABEL))
            ImageDraw.Draw(sheet).text((x + 2, y + 5), label, "black", ImageFont.load_default(14))
    sheet.save(_ROOT / "docs" / "before_after.png", optimize=True)


if __name__ == "__main__":
    main()
