"""Data, channel by channel: each has its own range and its own model, so nothing passes between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from sresolve.core.arrays import Array, Size, new_pixels
from sresolve.core.imaging.raster import Raster
from sresolve.core.measurements.bands import Range, channels_of, pieces_to_learn_from
from sresolve.core.measurements.data import render_band
from sresolve.core.model import Model


class Channels:
    def __init__(self, frames: Sequence[Raster]) -> None:
        self._frames, self._bands = frames, channels_of(frames)
        self._ranges = [Range.of(bands) for bands in self._bands]

    def __len__(self) -> int:
        return len(self._bands)

    def pieces(self, channel: int) -> Iterator[Raster]:
        return pieces_to_learn_from(self._bands[channel], self._ranges[channel])

    def empty_results(self, sizes: Sequence[Size]) -> list[Array]:
        pairs = zip(self._frames, sizes, strict=True)
        return [new_pixels((*size, frame.pixels.shape[2]), frame.pixels.dtype) for frame, size in pairs]

    def render(self, channel: int, model: Model, results: Sequence[Array], progress: Callable[[float], None]) -> None:
        bands = self._bands[channel]
        for count, band in enumerate(bands, 1):
            render_band(band, self._ranges[channel], model, results[band.page][..., band.index])
            progress((channel + count / len(bands)) / len(self))
