"""The planes of a TIFF, the channel that each belongs to, and what describes them as a whole."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np
import tifffile
from tifffile import FILETYPE, PHOTOMETRIC, PLANARCONFIG

from sresolve.core.arrays import Array, new_pixels
from sresolve.files.descriptions.imagej import ImageJ
from sresolve.files.descriptions.ome import Ome
from sresolve.files.descriptions.shape import StackShape
from sresolve.files.picture import Contents, Description

BUFFER_BYTES = 1 << 23  # of strips or tiles that tifffile holds at once


@dataclass(frozen=True)
class Plane:
    page: Any
    mask: Any = None  # the page that says where this one has data
    offset: int | None = None  # of its samples, in a stack that has only one directory
    series: int = 0
    place: dict[str, int] = field(default_factory=dict)  # its index along each axis of the series

    def samples(self, data: Contents) -> Array:
        """(planes, depth, rows, cols, interleaved samples); either the first or the last is 1."""
        page = self.page
        offset = page.dataoffsets[0] if self.offset is None and page.is_final else self.offset
        if offset is not None:
            dtype = page.dtype.newbyteorder(page.parent.byteorder)
            return np.frombuffer(data, dtype, page.size, offset).reshape(page.shaped)
        photometric = page.photometric
        if page.planarconfig == PLANARCONFIG.SEPARATE:  # or tifffile asks a JPEG of one band for three colours
            page.photometric = PHOTOMETRIC.MINISBLACK
        samples = new_pixels(page.shaped, page.dtype)
        page.asarray(out=samples, squeeze=False, maxworkers=1, buffersize=BUFFER_BYTES)
        page.photometric = photometric
        return samples


def planes_of(tiff: tifffile.TiffFile, stored: list[Any], n_bytes: int) -> list[Plane]:
    planes: list[Plane] = []
    for page in stored:
        if page.subfiletype & FILETYPE.REDUCEDIMAGE:
            continue
        if not page.subfiletype & FILETYPE.MASK:
            planes.append(Plane(page))
        elif planes and page.shape == (planes[-1].page.imagelength, planes[-1].page.imagewidth):
            planes[-1] = replace(planes[-1], mask=page)
    planes = planes or [Plane(page) for page in stored]
    if tiff.is_imagej or tiff.is_ome or tiff.is_shaped:
        planes = _in_series(tiff, planes, n_bytes)
    if (tiff.imagej_metadata or {}).get("images", 0) > len(planes):
        raise ValueError("it holds fewer images than its ImageJ header states")
    return planes


def _in_series(tiff: tifffile.TiffFile, planes: list[Plane], n_bytes: int) -> list[Plane]:
    """The pages stay the judge of what the file holds, since tifffile's series can lose one."""
    by_page = {plane.page.index: [plane] for plane in planes}
    for number, series in enumerate(tiff.series):
        axes, lengths = _leading(series)
        places = [dict(zip(axes, index, strict=True)) for index in np.ndindex(lengths)]
        if series.is_truncated:
            first, start = series.keyframe, series.dataoffset or 0
            if start + series.nbytes > n_bytes:
                raise ValueError("it ends early")
            by_page[first.index] = [
                Plane(first, None, start + n * first.nbytes, number, at) for n, at in enumerate(places)
            ]
            continue
        for page, place in zip(series, places, strict=False):
            if page is not None and page.index in by_page:
                by_page[page.index] = [replace(by_page[page.index][0], series=number, place=place)]
    return [plane for of_page in by_page.values() for plane in of_page]


def _leading(series: Any) -> tuple[str, tuple[int, ...]]:
    """The axes that the pages run through, and their lengths."""
    n_pages = series.size // series.keyframe.size
    count = next((n for n in range(len(series.shape)) if prod(series.shape[:n]) == n_pages), 0)
    return series.axes[:count], series.shape[:count]


def stack_description(
    tiff: tifffile.TiffFile, planes: list[Plane], chosen: range
) -> tuple[Description | None, list[str]]:
    """What describes the chosen planes, which are all or one, and notes on what had to be left out."""
    is_whole, first = len(chosen) == len(planes), planes[chosen[0]]
    if tiff.is_ome and tiff.ome_metadata:
        ome = Ome(tiff.ome_metadata)
        if ome.spans_files:
            return None, ["its OME-XML describes a set of files, and was left out"]
        return ome if is_whole else ome.of_plane(first.series, {axis: first.place.get(axis, 0) for axis in "ZCT"}), []
    if tiff.is_imagej:
        imagej = ImageJ.of_file(tiff, planes[0].page)
        notes = ["its ImageJ selections and overlays were left out"] if imagej.has_drawings else []
        return imagej if is_whole else imagej.of_plane(chosen[0]), notes
    page = first.page
    if is_whole and len(planes) > 1 and len(tiff.series) == 1 and (page.shaped_description or "").startswith("{"):
        axes, lengths = _leading(tiff.series[0])
        bands = (page.samplesperpixel,) if page.samplesperpixel > 1 else ()
        return StackShape(
            json.loads(page.shaped_description), lengths, axes, (page.imagelength, page.imagewidth, *bands)
        ), []
    return None, []
