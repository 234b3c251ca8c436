"""Where a raster lies on the ground (OGC GeoTIFF 1.1), and GDAL's names, scales and offsets of its bands."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.files.picture import Change, Contents, TiffTag

_PIXEL_SCALE, _TIE_POINTS, _TRANSFORMATION, _KEYS, _KEY_NUMBERS, _KEY_TEXTS = 33550, 33922, 34264, 34735, 34736, 34737
_GDAL_METADATA, _RATIONAL_POLYNOMIALS = 42112, 50844
_TYPES = dict.fromkeys((_PIXEL_SCALE, _TIE_POINTS, _TRANSFORMATION, _KEY_NUMBERS, _RATIONAL_POLYNOMIALS), "d")
_TYPES |= {_KEYS: "H", _KEY_TEXTS: "s", _GDAL_METADATA: "s"}
_RASTER_TYPE_KEY, _PIXEL_IS_POINT = 1025, 2
_RPC_OFFSETS, _RPC_SCALES = [3, 2], [8, 7]  # of the sample and the line, among the coefficients


@dataclass(frozen=True)
class GeoTiff:
    values: dict[int, Any]  # by tag

    name = "GeoTIFF tags"

    @classmethod
    def of_page(cls, page: Any, data: Contents) -> GeoTiff | None:
        values = {}
        for code, kind in _TYPES.items():
            if tag := page.tags.get(code):
                # tifffile strips text, and the keys point into it by position.
                text = data[tag.valueoffset : tag.valueoffset + tag.count].rstrip(b"\0")
                values[code] = text if kind == "s" else np.ravel(tag.value).astype(kind)
        return cls(values) if values else None

    def changed(self, change: Change) -> GeoTiff:
        values, zoom = dict(self.values), np.array(change.zoom[::-1])  # across, then down
        # Raster coordinates count from a pixel's corner, or from its centre. In the old ones: old = new / zoom + shift.
        shift = (0.5 / zoom - 0.5) * self._counts_from_centres()
        if _TIE_POINTS in values:
            values[_TIE_POINTS] = self._tie_points(zoom, shift)
        if _PIXEL_SCALE in values:
            values[_PIXEL_SCALE] = values[_PIXEL_SCALE] / np.append(zoom, 1)[: len(values[_PIXEL_SCALE])]
        if _TRANSFORMATION in values:
            to_old = np.diag([*1 / zoom, 1, 1])
            to_old[:2, 3] = shift
            values[_TRANSFORMATION] = (values[_TRANSFORMATION].reshape(4, 4) @ to_old).ravel()
        if _RATIONAL_POLYNOMIALS in values:  # these always count from centres
            coefficients = values[_RATIONAL_POLYNOMIALS] = values[_RATIONAL_POLYNOMIALS].copy()
            coefficients[_RPC_OFFSETS] = (coefficients[_RPC_OFFSETS] + 0.5) * zoom - 0.5
            coefficients[_RPC_SCALES] *= zoom
        if _GDAL_METADATA in values:
            values[_GDAL_METADATA] = _without_stale_items(values[_GDAL_METADATA], change.rescales_values)
        return replace(self, values=values)

    def text(self) -> None:
        return None

    def tags(self) -> list[TiffTag]:
        return [
            (code, _TYPES[code], 0 if _TYPES[code] == "s" else len(value), value) for code, value in self.values.items()
        ]

    def _counts_from_centres(self) -> bool:
        keys = np.reshape(self.values.get(_KEYS, []), (-1, 4))[1:]
        return any(key == _RASTER_TYPE_KEY and value == _PIXEL_IS_POINT for key, _, _, value in keys)

    def _tie_points(self, zoom: Floats, shift: Floats) -> Floats:
        points: Floats = self.values[_TIE_POINTS].reshape(-1, 6).astype(float)
        raster, ground = points[:, :2], points[:, 3:5]
        if _PIXEL_SCALE in self.values and len(points) == 1:
            # Many readers take this point to be the first pixel's, so its place on the ground moves. Rows run south.
            ground += (raster / zoom + shift - raster) * self.values[_PIXEL_SCALE][:2] * [1, -1]
        else:
            raster[...] = (raster - shift) * zoom
        return points.ravel()


def _without_stale_items(xml: bytes, rescales_values: bool) -> bytes:
    root = ElementTree.fromstring(xml)
    for item in list(root):
        describes_values = item.get("role") in ("scale", "offset", "unittype")
        if item.get("name", "").startswith("STATISTICS_") or (describes_values and rescales_values):
            root.remove(item)
    return ElementTree.tostring(root, encoding="unicode").encode()
