"""One band of measurements: its holes, its range, and how the networks and converters get to see it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, next_value
from sresolve.core.imaging.raster import MAX_MEASUREMENT, Raster
from sresolve.core.imaging.tiles import Tile, tile_size, tiles

_STRIP_PIXELS = 1 << 20  # that are examined at once
_RANGE_SAMPLES = 1 << 18  # enough for the percentiles below
_OUTLIERS = 0.5  # percent at each end, such as stars and hot pixels, that do not set the range
_SHOWN_LEVELS = -128, 384  # a network that saw the outliers whole would lose its precision around them
_MAX_PIECE, _MIN_PIECE = 1024, 24  # pixels a side: the first bounds the memory; the second is too small to learn from


@dataclass(frozen=True)
class Band:
    frame: Raster
    page: int
    index: int

    def values(self, tile: tuple[Any, ...]) -> Array:
        return np.asarray(self.frame.pixels[*tile, self.index])

    def holes(self, tile: tuple[Any, ...]) -> Array:
        return self.frame.holes(tile, self.index)

    def filled(self, tile: tuple[Any, ...]) -> Floats:
        """float64, with the nearest valid value in each hole, so that filters meet no edge there."""
        values, holes = self.values(tile).astype(float), self.holes(tile)
        if holes.all():
            return np.zeros_like(values)
        if holes.any():
            from scipy.ndimage import distance_transform_edt  # slow to import

            values = values[
                tuple(np.asarray(distance_transform_edt(holes, return_distances=False, return_indices=True)))
            ]
        return values


@dataclass(frozen=True)
class Range:
    """Of one channel, over all its pages."""

    black: float
    median: float
    unit: float  # values to one level of the 0..255 scale; 0 for a constant channel
    least: float  # that a result may hold
    most: float

    @classmethod
    def of(cls, bands: Sequence[Band]) -> Range:
        frame = bands[0].frame
        stride = 1 + len(bands) * frame.size[0] * frame.size[1] // _RANGE_SAMPLES
        extremes, samples = [], []
        for band in bands:
            for rows in parallel.spans(frame.size[0], _STRIP_PIXELS // frame.size[1]):
                strip = rows, slice(None)
                if (valid := band.values(strip)[~band.holes(strip)]).size:
                    extremes += [float(valid.min()), float(valid.max())]
                    samples.append(valid[::stride].astype(float))
        if not extremes:
            return cls(black=0, median=0, unit=0, least=0, most=0)
        lowest, highest = min(extremes), max(extremes)
        black, median, white = np.percentile(
            np.concatenate(samples), [_OUTLIERS, 50, 100 - _OUTLIERS], method="nearest"
        ).tolist()
        if black == white:
            black, white = lowest, highest
        if frame.pixels.dtype == np.uint8 and black < white:
            black, white = 0, 255  # as for a picture, whose rounding the networks know
        return cls(black, median, white / 255 - black / 255, *_limits(frame, lowest, highest))

    def levels(self, values: Floats) -> Floats:
        """Counted from the median, around which most values lie, so that they keep their precision."""
        return (values - self.median) / self.unit

    def shown(self, values: Floats) -> Floats:
        """On the 0..255 scale, as a model takes them."""
        least, most = (self.black + level * self.unit for level in _SHOWN_LEVELS)
        return np.asarray((values.clip(least, most) - self.black) / self.unit, np.float32)


def _limits(frame: Raster, lowest: float, highest: float) -> tuple[float, float]:
    """What the type can hold, but not past zero or the no-data value if the band keeps to one side of it."""
    dtype, nodata = frame.pixels.dtype.newbyteorder("="), frame.typed_nodata
    info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    most = min(float(info.max), MAX_MEASUREMENT)
    least = max(float(info.min), -MAX_MEASUREMENT) if lowest < 0 else 0.0
    if nodata is not None and nodata < lowest:
        least = max(least, float(next_value(nodata, upward=True)))
    if nodata is not None and nodata > highest:
        most = min(most, float(next_value(nodata, upward=False)))
    return least, most


def channels_of(frames: Sequence[Raster]) -> list[list[Band]]:
    """The bands that share a model and a range: the same one of each page of a series."""
    channels: dict[Hashable, list[Band]] = defaultdict(list)
    for page, frame in enumerate(frames):
        for index in range(frame.pixels.shape[2]):
            channels[frame.channel, frame.pixels.shape, frame.pixels.dtype, index].append(Band(frame, page, index))
    return list(channels.values())


def pieces_to_learn_from(bands: Sequence[Band], scale: Range) -> Iterator[Raster]:
    """Parts with no holes, on the 0..255 scale. Where there are none, one flat pixel, from which nothing is learned."""
    found = False
    for band in bands if scale.unit else ():
        for whole in tiles(band.frame.size, (_MAX_PIECE, _MAX_PIECE)):
            for tile in _without_holes(band, whole):
                found = True
                yield Raster(scale.shown(band.filled(tile))[..., None], is_in_levels=True)
    if not found:
        yield Raster(np.zeros((1, 1, 1), np.uint8))


def _without_holes(band: Band, tile: Tile) -> Iterator[Tile]:
    """The tile, or else what remains of its halves."""
    holes, size = band.holes(tile), tile_size(tile)
    if not holes.any():
        yield tile
    elif max(size) >= 2 * _MIN_PIECE and not holes.all():
        axis = int(size[1] > size[0])
        middle = tile[axis].start + size[axis] // 2
        for half in (slice(tile[axis].start, middle), slice(middle, tile[axis].stop)):
            yield from _without_holes(band, (tile[0], half) if axis else (half, tile[1]))
