"""The pictures of the README and the docs: `python -m tools.figures`. The photographs are scikit-image's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from skimage import data

import sresolve
from sresolve.core.arrays import Array, Size, to_dtype
from sresolve.core.imaging.resample import bicubic

_ROOT = Path(__file__).resolve().parents[1]
_SHOWN, _ZOOM, _GAP, _LABEL = (96, 128), 2, 6, 24

Row = Mapping[str, Array]  # the parts that are shown, by their labels


def _sheet(rows: list[Row], name: str) -> None:
    height, width = (side * _ZOOM for side in _SHOWN)
    sheet = Image.new("RGB", (3 * width + 2 * _GAP, len(rows) * (height + _LABEL)), "white")
    for row, panels in enumerate(rows):
        for column, (label, panel) in enumerate(panels.items()):
            x, y = column * (width + _GAP), row * (height + _LABEL)
            sheet.paste(Image.fromarray(panel).resize((width, height), Image.Resampling.NEAREST), (x, y + _LABEL))
            ImageDraw.Draw(sheet).text((x + 2, y + 5), label, "black", ImageFont.load_default(14))
    sheet.save(_ROOT / "docs" / "pictures" / f"{name}.png", optimize=True)


def _cut(panels: Row, corner: Size) -> Row:
    return {
        label: np.asarray(panel)[corner[0] :, corner[1] :][: _SHOWN[0], : _SHOWN[1]] for label, panel in panels.items()
    }


def _plain(small: Array, scale: int = 2) -> Array:
    return bicubic(small, (scale * len(small), scale * small.shape[1]))


def _readme_rows() -> Iterator[Row]:
    rocket = Image.open(Path(data.data_dir, "rocket.jpg"))
    for label, image, corner in (
        ("a real JPEG", rocket, (420, 40)),
        ("a real page", Image.fromarray(data.page()), (90, 250)),
    ):
        pixels = np.asarray(image)
        panels = {
            label: pixels.repeat(2, 0).repeat(2, 1),
            "bicubic": _plain(pixels),
            "sresolve": sresolve.upscale(image),
        }
        yield _cut(panels, corner)
    original = data.coins()[:302]
    small = bicubic(original, (151, 192))
    yield _cut(
        {"an original, then halved": original, "bicubic": _plain(small), "sresolve": sresolve.upscale(small)},
        (140, 130),
    )


def _remedy(small: Array, option: str, copies: int = 1, **keywords: Any) -> Row:
    panels = {"bicubic": _plain(small), "default": sresolve.upscale(small), option: sresolve.upscale(small, **keywords)}
    return {label: np.tile(panel, (copies, copies)) if copies > 1 else panel for label, panel in panels.items()}


def _remedies() -> dict[str, Row]:
    random = np.random.default_rng(0)
    cat, portrait = (Image.open(_ROOT / "sample_images" / f"{name}.png") for name in ("cat", "astronaut"))
    blurred = np.asarray(cat.filter(ImageFilter.GaussianBlur(1.6)).reduce(2))
    grainy = to_dtype(np.asarray(portrait) + random.normal(0, 7, (256, 256, 1)), np.uint8)
    sprite = np.asarray(portrait.reduce(4).quantize(12).convert("RGB"))
    mask = np.digitize(
        np.asarray(Image.fromarray(data.coins()).reduce(4).filter(ImageFilter.MedianFilter(3))), (110, 165)
    )
    spectrum = np.fft.fft2(random.normal(size=(48, 48))) / (
        1 + (6 * np.hypot(*np.meshgrid(*[np.fft.fftfreq(48)] * 2))) ** 6
    )
    tile = to_dtype(128 + 130 * np.fft.ifft2(spectrum).real, np.uint8)
    return {
        "soft": _cut(_remedy(blurred, "--sharpen 1", sharpen=1), (60, 40)),
        "grain": _cut(_remedy(grainy, "--denoise 0", denoise=0), (190, 190)),
        "pixel_art": _cut(_remedy(sprite, "--content pixel-art", content="pixel-art"), (10, 0)),
        "labels": _cut(_remedy((120 * mask).astype(np.uint8), "--content labels", content="labels"), (40, 30)),
        "seam": {label: panel[84:108, 80:112] for label, panel in _remedy(tile, "--wrap", 2, wrap="both").items()},
    }


def main() -> None:
    _sheet(list(_readme_rows()), "before_after")
    for name, row in _remedies().items():
        _sheet([row], name)


if __name__ == "__main__":
    main()
