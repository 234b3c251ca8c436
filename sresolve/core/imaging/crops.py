"""A bounded sample of crops that stands for a picture, an animation or a collection."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging.colour import Colours
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.tiles import tile_size, tiles
from sresolve.core.raster import Raster

_ROW_STEP = 13  # rows between those that measure a crop's detail; odd, to miss patterns and block edges


@dataclass(frozen=True)
class Crop:
    planes: Floats  # (n_colours, rows, cols), luma first
    corner: Size  # in its frame
    jpeg: JpegDamage | None  # its frame's


def sample_crops(frames: Iterable[Raster], side: int, total_pixels: int, rng: np.random.Generator) -> list[Crop]:
    """Crops drawn in proportion to their detail (Efraimidis and Spirakis), so that any first few are a fair sample.

    Each frame is read once and can then be dropped.
    """
    kept: list[tuple[float, int, Crop]] = []
    held, serial = 0, count()
    for frame in frames:
        colours, cells = Colours.of(frame), tiles(frame.size, (side, side))
        lines = colours.visible_planes(frame.pixels[::_ROW_STEP])
        steps = np.abs(np.diff(lines, axis=2, append=lines[..., -1:])).sum(axis=0)
        steps += np.abs(np.diff(lines, axis=1, append=lines[:, -1:])).sum(axis=0) / _ROW_STEP
        measured = [steps[rows.start // _ROW_STEP : rows.stop // _ROW_STEP + 1, cols] for rows, cols in cells]
        details = np.array([part.mean() for part in measured], float) + 1e-3
        # One small sharp thing in a large soft picture shows that it is not blurred, so it must not be missed.
        details[np.argmax([part.max() for part in measured])] *= len(cells)
        keys = np.log1p(-rng.random(len(cells))) / details
        for index in np.argsort(-keys):
            if held >= total_pixels and keys[index] <= kept[0][0]:
                break
            cell = cells[index]
            crop = Crop(colours.visible_planes(frame.pixels[cell]), (cell[0].start, cell[1].start), frame.jpeg)
            heapq.heappush(kept, (keys[index], next(serial), crop))
            held += int(np.prod(tile_size(cell)))
            while held - kept[0][2].planes[0].size >= total_pixels:
                held -= heapq.heappop(kept)[2].planes[0].size
    return [crop for *_, crop in sorted(kept, reverse=True)]
