"""TIFF. tifffile gives the samples as they are stored; what they mean is worked out here."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC
lazy from PIL import Image

from sresolve.core import parallel
from sresolve.core.arrays import Array, fits_alpha
from sresolve.core.imaging.raster import Kind
from sresolve.errors import SresolveError
from sresolve.files.codecs.tiff_stacks import BUFFER_BYTES, Plane, planes_of, stack_description
from sresolve.files.codecs.tiff_tags import link_directories, page_metadata, tag_options
from sresolve.files.colour import srgb_of_lab, with_straight_alpha
from sresolve.files.depth import in_bands, plain, through_palette, widened
from sresolve.files.descriptions.geotiff import GeoTiff
from sresolve.files.descriptions.imagej import ImageJ
from sresolve.files.picture import (
    COLOUR_CHANNELS,
    DESCRIPTION_ERRORS,
    Contents,
    Frame,
    FrameHeader,
    Header,
    Lookup,
    Metadata,
    Picture,
    Space,
    as_file,
)
from sresolve.files.unsupported import CAMERA_RAW

_SPACES: dict[int, Space] = {
    PHOTOMETRIC.MINISWHITE: "grey",
    PHOTOMETRIC.MINISBLACK: "grey",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.PALETTE: "rgb",
    PHOTOMETRIC.SEPARATED: "cmyk",
    PHOTOMETRIC.YCBCR: "rgb",
    PHOTOMETRIC.CIELAB: "rgb",
    PHOTOMETRIC.ICCLAB: "rgb",
}
_PHOTOMETRICS: dict[Space, str] = {"grey": "minisblack", "rgb": "rgb", "cmyk": "separated"}
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_COLORMAP, _NODATA = 320, 42113
# With no predictor: ImageJ misreads deflate with one, and few readers know the one for floats.
_CODING: dict[str, Any] = {
    "compression": "adobe_deflate",
    "compressionargs": {"level": 3},
    "buffersize": BUFFER_BYTES,
    "metadata": None,
    "software": False,
}
_MAX_UNTILED_PIXELS, _TILE = 10**8, (512, 512)  # ImageJ reads no tiles, and viewers of larger pictures need them
_MAX_CLASSIC_BYTES = 2**32 - 2**27  # leaves room for tags, and for deflate to expand noise


def read_header(data: Contents) -> Header:
    tiff = tifffile.TiffFile(as_file(data))
    # One by one: tifffile's series group pages by shape, and can lose one.
    stored = [page.aspage() for page in tiff.pages]
    _check_complete(tiff, stored, data)
    planes = planes_of(tiff, stored, len(data))
    pages = {plane.page.index: plane.page for plane in planes}
    for page in pages.values():
        if page.is_dng or page.photometric == PHOTOMETRIC.CFA or (page.is_reduced and page.subifds):
            raise SresolveError(CAMERA_RAW.message)
        if kind := _unsupported(page):
            raise SresolveError(f"is a TIFF of {kind}, which is not supported; export it as grey or RGB pages")
        n_colours = 1 if page.photometric == PHOTOMETRIC.PALETTE else COLOUR_CHANNELS[_SPACES[page.photometric]]
        if page.samplesperpixel < n_colours + len(page.extrasamples) * (n_colours > 1):
            raise ValueError(f"{page.samplesperpixel} samples a pixel are too few for its colours")
    metadata = {index: page_metadata(page, data) for index, page in pages.items()}
    headers = [
        FrameHeader((page.imagelength, page.imagewidth), _pixel_bytes(page), metadata[page.index])
        for page in (plane.page for plane in planes)
    ]

    def decode(indices: range) -> Iterator[Frame]:
        try:
            of_stack, notes = stack_description(tiff, planes, indices)
        except DESCRIPTION_ERRORS:
            of_stack, notes = None, ["the description of its stack is damaged, and was left out"]
        channels: dict[tuple[int, int], int] = {}
        for index in indices:
            plane, own = planes[index], headers[index].metadata
            of_place = GeoTiff.of_page(plane.page, data)
            descriptions = tuple(filter(None, [of_place, of_stack if index == indices[0] else None]))
            own = replace(own, descriptions=descriptions, notes=(*own.notes, *notes))
            frame = _frame(plane, data, own, is_scientific=bool(of_place or tiff.is_ome or tiff.is_imagej))
            if isinstance(of_stack, ImageJ) and (table := of_stack.only_table) is not None:
                frame = replace(frame, metadata=replace(frame.metadata, lookup=Lookup(PHOTOMETRIC.MINISBLACK, table)))
            # Each call of tifffile's writer makes a series, so only OME's are known to be separate images.
            channel = plane.series if tiff.is_ome else 0, plane.place.get("C", 0)
            yield replace(frame, channel=channels.setdefault(channel, len(channels)))

    return Header(headers, decode)


def _check_complete(tiff: tifffile.TiffFile, pages: list[Any], data: Contents) -> None:
    """tifffile only logs that it stopped at a missing page, and a JPEG strip that is cut short decodes as grey."""
    if not pages:
        raise ValueError("it has no pages")
    link = tiff.pages.next_page_offset or 0
    if data[link : link + tiff.tiff.offsetsize] != bytes(tiff.tiff.offsetsize):
        raise ValueError(f"what follows page {len(pages) - 1} is missing")
    for page in pages:
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
        if page.compression != COMPRESSION.NONE and max(ends) > len(data):
            raise ValueError("it ends early")


def _unsupported(page: Any) -> str | None:
    if page.photometric not in _SPACES:
        return f"photometric interpretation {page.photometric}"
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG and page.is_subsampled:
        return "subsampled YCbCr"
    if page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel - len(page.extrasamples) != 4:
        return "inks other than CMYK"
    if page.imagedepth > 1:
        return "volume tiles"
    if page.dtype is None or page.dtype.kind == "c" or page.dtype.name in ("int64", "uint64"):
        return f"{page.dtype or 'mixed'} samples"
    return None


def _pixel_bytes(page: Any) -> int:
    return 6 if page.photometric == PHOTOMETRIC.PALETTE else int(page.samplesperpixel * page.dtype.itemsize)


def _frame(plane: Plane, data: Contents, metadata: Metadata, is_scientific: bool) -> Frame:
    page, stored = plane.page, plane.samples(data)[:, 0]
    samples = np.moveaxis(stored[..., 0], 0, 2) if len(stored) > 1 else stored[0]
    samples = plain(samples, np.uint8 if samples.dtype == bool else None)
    space = _SPACES[page.photometric]
    kind: Kind | None = "data" if is_scientific else None
    nodata = page.tags.valueof(_NODATA)
    if (is_scientific or nodata) and samples.shape[2] == 1 and space != "cmyk":
        pixels, space = samples, "grey"
        if page.photometric != PHOTOMETRIC.MINISBLACK or page.colormap is not None:
            metadata = replace(metadata, lookup=Lookup(page.photometric, page.colormap))
        if page.colormap is not None and page.is_geotiff:  # a map of classes
            kind = "labels"
    elif page.photometric == PHOTOMETRIC.PALETTE:
        pixels = through_palette(samples, page.colormap, page.bitspersample)
    else:
        pixels = _colours(widened(samples, page.bitspersample) if samples.dtype.kind == "u" else samples, page)

    n_colours = COLOUR_CHANNELS[space]
    extras = list(page.extrasamples)
    if not extras and space == "rgb" and pixels.shape[2] == 4 and pixels.itemsize == 1:
        extras = [EXTRASAMPLE.UNASSALPHA]
    alpha = next((index for index, kind in enumerate(extras) if kind != EXTRASAMPLE.UNSPECIFIED), None)
    if alpha is not None and not fits_alpha(pixels[..., n_colours + alpha]):
        alpha = None  # writers declare a fourth band to be alpha unless they are told otherwise
    if alpha is not None:
        pixels = _with_channel_moved(pixels, n_colours + alpha, pixels.shape[2] - 1)
        if extras[alpha] == EXTRASAMPLE.ASSOCALPHA:
            pixels = with_straight_alpha(pixels)
    mask = plain(Plane(plane.mask).samples(data)[0, 0, :, :, 0], bool) if plane.mask else None
    return Frame(
        pixels, alpha is not None, None, space, metadata, kind=kind, mask=mask, nodata=float(nodata) if nodata else None
    )


def _colours(samples: Array, page: Any) -> Array:
    if page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
        return srgb_of_lab(samples, signed=page.photometric == PHOTOMETRIC.CIELAB)
    if page.photometric == PHOTOMETRIC.YCBCR and not (page.compression in _JPEG and page.planarconfig == 1):

        def to_rgb(band: Array) -> Array:
            planes = [Image.fromarray(plane) for plane in np.moveaxis(band, 2, 0)]
            return np.asarray(Image.merge("YCbCr", planes).convert("RGB"))

        return in_bands(to_rgb, samples)
    # tifffile also says "min-is-white" when the tag is missing. Floats and signed samples have no white to count from.
    if page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u":
        np.invert(samples[..., 0], out=samples[..., 0])
    return samples


def _with_channel_moved(pixels: Array, old: int, new: int) -> Array:
    order = [channel for channel in range(pixels.shape[2]) if channel != old]
    order.insert(new, old)
    return pixels if old == new else in_bands(lambda band: band[..., order], pixels)


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    big = sum(frame.pixels.nbytes for frame in picture.frames) > _MAX_CLASSIC_BYTES
    packed = {**_CODING, "maxworkers": parallel.n_threads()}
    if max(math.prod(frame.size) for frame in picture.frames) > _MAX_UNTILED_PIXELS:
        packed["tile"] = _TILE
    coding = packed
    if any(isinstance(description, ImageJ) for description in picture.frames[0].metadata.descriptions):
        # ImageJ finds slice labels only in a stack that is stored as it stores them.
        coding = {"metadata": None, "software": False, "contiguous": True}
    with tifffile.TiffWriter(file, bigtiff=big, byteorder="<", ome=False) as writer:
        for frame in picture.frames:
            _write_page(writer, frame, coding)
            if frame.mask is not None:
                writer.write(frame.mask, photometric="mask", subfiletype=FILETYPE.MASK, **packed)
    pages = [[frame.metadata] if frame.mask is None else [frame.metadata, Metadata()] for frame in picture.frames]
    link_directories(file, [metadata for of_frame in pages for metadata in of_frame])


def _write_page(writer: tifffile.TiffWriter, frame: Frame, coding: dict[str, Any]) -> None:
    pixels, options = frame.pixels, tag_options(frame.metadata)
    if frame.has_alpha:  # most readers look for it in the first extra sample
        pixels = _with_channel_moved(pixels, pixels.shape[2] - 1, COLOUR_CHANNELS[frame.space])
    if frame.nodata is not None:
        options["extratags"].append((_NODATA, "s", 0, f"{frame.nodata:.17g}"))
    options["photometric"] = _PHOTOMETRICS[frame.space]
    if lookup := frame.metadata.lookup:
        options["photometric"] = lookup.photometric
        if lookup.photometric == PHOTOMETRIC.PALETTE and lookup.colormap is not None:
            options["colormap"] = np.pad(
                lookup.colormap, ((0, 0), (0, 256**pixels.itemsize - lookup.colormap.shape[1]))
            )
        elif lookup.colormap is not None:  # ImageJ's way, for deeper samples
            options["extratags"].append((_COLORMAP, "H", lookup.colormap.size, lookup.colormap.ravel()))
    single = pixels.shape[2] == 1
    writer.write(
        pixels[..., 0] if single else pixels,
        planarconfig=None if single else "contig",
        extrasamples=["unassalpha"] * frame.has_alpha + ["unspecified"] * frame.extra_bands,
        **coding,
        **options,
    )
