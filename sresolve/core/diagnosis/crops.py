"""A bounded sample of crops that stands for a picture, an animation or a collection."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, groupby

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging.colour import Colours
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.tiles import Tile, tiles

_DRAWING_LEVELS = 16  # distinct ones in a crop, at most
_STRIP_COLS = 4096  # that are measured at once
_ROW_STEP = 13  # rows between those that measure a crop's detail; odd, to miss patterns and block edges


@dataclass(frozen=True)
class Crop:
    planes: Floats  # (n_colours, rows, cols), luma first
    corner: Size  # in its frame
    jpeg: JpegDamage | None  # as its file states
    file_index: int
    truth: Floats | None = None  # the luma that it should become, from a real pair

    @property
    def n_pixels(self) -> int:
        return int(self.planes[0].size)

    @property
    def is_drawing(self) -> bool:
        """In a few flat colours, with none of the levels between that noise, a codec or sharpening would leave."""
        return len(np.unique(self.planes[0, ::3])) <= _DRAWING_LEVELS


def sample_crops(files: Iterable[Iterable[Raster]], side: int, total_pixels: int, seed: int) -> list[Crop]:
    """Crops drawn in proportion to their detail (Efraimidis and Spirakis), so that any first few are a fair sample.

    Each frame is read once and can then be dropped.
    """
    rng = np.random.default_rng(seed)
    kept: list[tuple[float, int, Crop]] = []  # a heap, with the least key first
    kept_pixels, tie_breakers = 0, count()
    for file_index, frames in enumerate(files):
        for frame in frames:
            colours, cells = Colours.of(frame), tiles(frame.size, (side, side))
            keys = np.log1p(-rng.random(len(cells))) / _details(frame, colours, cells)
            for index in np.argsort(-keys):
                if kept_pixels >= total_pixels and keys[index] <= kept[0][0]:
                    break
                rows, cols = cells[index]
                planes = colours.visible_planes(frame.pixels[rows, cols])
                crop = Crop(planes, (rows.start, cols.start), frame.jpeg, file_index)
                heapq.heappush(kept, (keys[index], next(tie_breakers), crop))
                kept_pixels += crop.n_pixels
                while kept_pixels - kept[0][2].n_pixels >= total_pixels:
                    kept_pixels -= heapq.heappop(kept)[2].n_pixels
    return [crop for *_, crop in sorted(kept, reverse=True)]


def _details(frame: Raster, colours: Colours, cells: list[Tile]) -> Floats:
    lines = frame.pixels[::_ROW_STEP]

    def measure(row: list[Tile]) -> list[tuple[float, float]]:
        first, last = row[0][0].start // _ROW_STEP, row[0][0].stop // _ROW_STEP + 1
        planes = colours.visible_planes(lines[first : last + 1, row[0][1].start : row[-1][1].stop + 1])
        steps = np.abs(np.diff(planes, axis=2, append=planes[..., -1:])).sum(axis=0)
        steps += np.abs(np.diff(planes, axis=1, append=planes[:, -1:])).sum(axis=0) / _ROW_STEP
        parts = (steps[: last - first, cols.start - row[0][1].start : cols.stop - row[0][1].start] for _, cols in row)
        return [(float(part.mean()), float(part.max())) for part in parts]

    rows = [list(row) for _, row in groupby(cells, lambda cell: (cell[0].start, cell[1].start // _STRIP_COLS))]
    means, peaks = np.concatenate(parallel.run(measure, rows), dtype=float).T
    details: Floats = means + 1e-3
    # One small sharp thing in a large soft picture shows that it is not blurred, so it must not be missed.
    details[peaks.argmax()] *= len(cells)
    return details
