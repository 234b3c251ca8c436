"""What enlarging data and labels gains. Run `python -m tools.measurements --help`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from PIL import Image
from rasterio.enums import Resampling
from rasterio.transform import Affine
from rasterio.warp import reproject
from scipy.ndimage import binary_dilation

import sresolve
from sresolve.core.arrays import Array, Floats
from sresolve.core.imaging.resample import LANCZOS, bicubic, resize
from sresolve.core.imaging.tiles import whole
from sresolve.core.measurements.bands import Band
from sresolve.files.images import read_image
from tools.markdown import table
from tools.options import data_option

_FILES = ("beads", "nuclei", "elev", "elev_vinschgau", "sentinel2")
_MARGIN = 4  # pixels beside a hole or the border that are not scored, since the other methods know nothing of holes


def gains(truth: Floats, holes: Array, dtype: str) -> list[float]:
    """Over bicubic, in dB, after a reduction by the means of 2x2 blocks: sresolve, Lanczos and GDAL's cubic spline."""
    rows, cols = len(truth) // 2, truth.shape[1] // 2
    truth, holes = truth[: 2 * rows, : 2 * cols], holes[: 2 * rows, : 2 * cols]
    small = truth.reshape(rows, 2, cols, 2).mean(axis=(1, 3))
    small = small if np.dtype(dtype).kind == "f" else np.rint(small)
    spline = np.empty_like(truth)
    grids = {"src_transform": Affine.scale(20, -20), "dst_transform": Affine.scale(10, -10)}
    reproject(small, spline, src_crs="EPSG:3857", dst_crs="EPSG:3857", resampling=Resampling.cubic_spline, **grids)
    results = (
        bicubic(small, truth.shape),
        sresolve.upscale(small.astype(dtype)),
        resize(small, truth.shape, LANCZOS),
        spline,
    )
    scored = ~binary_dilation(holes, iterations=_MARGIN, border_value=1)
    plain, *others = (np.square(result - truth)[scored].mean() for result in results)
    return [10 * np.log10(plain / error) for error in others]


def data_rows(data: Path) -> Iterator[tuple[str, list[list[float]]]]:
    greys = [np.asarray(Image.open(path).convert("L"), float) for path in sorted((data / "set14").glob("*.png"))]
    for dtype, unit in (("uint16", 257), ("float32", 1 / 255)):
        yield f"Set14 in grey, as {dtype}", [gains(grey * unit, np.zeros(grey.shape, bool), dtype) for grey in greys]
    for name in _FILES:
        (frame,) = read_image(data / "wild" / f"{name}.tif").frames
        bands, everywhere = [Band(frame, 0, index) for index in range(frame.pixels.shape[2])], whole(frame.pixels)
        yield (
            f"`{name}.tif`",
            [gains(b.filled(everywhere), b.holes(everywhere), frame.pixels.dtype.name) for b in bands],
        )


def label_rows(data: Path) -> Iterator[list[object]]:
    truth = read_image(data / "wild/nuclei_labels.tif").frames[0].pixels[:504, :504, 0]
    for scale in (2, 3, 4):
        small = truth[scale // 2 :: scale, scale // 2 :: scale]
        results = sresolve.upscale(small, scale, content="labels"), small.repeat(scale, 0).repeat(scale, 1)
        yield [scale, *(np.count_nonzero(result != truth) for result in results)]


@click.command()
@data_option
def main(data: Path) -> None:
    """Print the gains of data over bicubic, and the wrong pixels of a mask that was reduced and enlarged again."""
    rows = [[name, *(f"{gain:.2f}" for gain in np.mean(found, axis=0))] for name, found in data_rows(data)]
    print(table(["input", "sresolve", "Lanczos", "GDAL's cubic spline"], rows), end="\n\n")
    print(table(["scale", "sresolve", "nearest neighbour"], list(label_rows(data))))


if __name__ == "__main__":
    main()
