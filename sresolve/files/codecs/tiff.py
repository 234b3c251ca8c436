"""TIFF. tifffile gives the samples as they are stored; what they mean is worked out here."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC

from sresolve.core.arrays import Array
from sresolve.errors import SresolveError
from sresolve.files.codecs.tiff_tags import link_directories, page_metadata, tag_options
from sresolve.files.colour import srgb_of_lab, with_straight_alpha
from sresolve.files.depth import widened
from sresolve.files.picture import COLOUR_CHANNELS, Frame, FrameHeader, Header, Metadata, Picture, Space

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
_MAX_CLASSIC_BYTES = 2**32 - 2**27  # leaves room for tags, and for deflate to expand noise


def read_header(data: bytes) -> Header:
    tiff = tifffile.TiffFile(BytesIO(data))
    # One by one: tifffile's series group pages by shape, and can lose one.
    stored = [page.aspage() for page in tiff.pages]
    _check_complete(tiff, stored, data)
    pages = [page for page in stored if not page.subfiletype & (FILETYPE.REDUCEDIMAGE | FILETYPE.MASK)] or stored
    for page in pages:
        if kind := _unsupported(page):
            raise SresolveError(f"is a TIFF of {kind}, which is not supported; export it as grey or RGB pages")
    headers = [
        FrameHeader((page.imagelength, page.imagewidth), _pixel_bytes(page), page_metadata(page, data))
        for page in pages
    ]

    def decode(indices: range) -> Iterator[Frame]:
        return (_frame(pages[index], headers[index].metadata) for index in indices)

    return Header(headers, decode)


def _check_complete(tiff: tifffile.TiffFile, pages: list[Any], data: bytes) -> None:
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
    if (tiff.imagej_metadata or {}).get("images", 0) > len(pages):
        raise SresolveError("is an ImageJ stack without a directory for each page; save it as BigTIFF")


def _unsupported(page: Any) -> str | None:
    if page.is_dng or page.photometric == PHOTOMETRIC.CFA or (page.is_reduced and page.subifds):
        return "raw sensor data"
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


def _frame(page: Any, metadata: Metadata) -> Frame:
    # The shape is (planes, depth, rows, cols, interleaved samples); either the first or the last is 1.
    stored = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = np.moveaxis(stored[..., 0], 0, 2) if len(stored) > 1 else stored[0]
    samples = samples.astype(np.uint8 if samples.dtype == bool else samples.dtype.newbyteorder("="), copy=False)
    space = _SPACES[page.photometric]
    if page.photometric == PHOTOMETRIC.PALETTE:
        pixels = _through_palette(samples, page)
    else:
        pixels = _colours(widened(samples, page.bitspersample) if samples.dtype.kind == "u" else samples, page)

    n_colours = COLOUR_CHANNELS[space]
    extras = list(page.extrasamples)
    if not extras and space == "rgb" and pixels.shape[2] == 4:
        extras = [EXTRASAMPLE.UNASSALPHA]
    alpha = next((index for index, kind in enumerate(extras) if kind != EXTRASAMPLE.UNSPECIFIED), None)
    if alpha is not None:
        pixels = _with_channel_moved(pixels, n_colours + alpha, pixels.shape[2] - 1)
        if extras[alpha] == EXTRASAMPLE.ASSOCALPHA:
            pixels = with_straight_alpha(pixels)
    return Frame(pixels, alpha is not None, None, space, metadata)


def _through_palette(samples: Array, page: Any) -> Array:
    palette = page.colormap.T
    # Entries have 16 bits, but nearly always hold 8: repeated, or in one of the two bytes.
    high, low = (palette >> 8).astype(np.uint8), palette.astype(np.uint8)
    if samples.itemsize == 1 and (not high.any() or not low.any() or (high == low).all()):
        palette = high | low
    extras = widened(samples[..., 1:].astype(palette.dtype), page.bitspersample)
    return np.concatenate([palette[samples[..., 0]], extras], axis=2)


def _colours(samples: Array, page: Any) -> Array:
    if page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
        return srgb_of_lab(samples, signed=page.photometric == PHOTOMETRIC.CIELAB)
    if page.photometric == PHOTOMETRIC.YCBCR and not (page.compression in _JPEG and page.planarconfig == 1):
        from PIL import Image

        planes = [Image.fromarray(plane) for plane in np.moveaxis(samples, 2, 0)]
        return np.asarray(Image.merge("YCbCr", planes).convert("RGB"))
    # tifffile also says "min-is-white" when the tag is missing. Floats and signed samples have no white to count from.
    if page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u":
        np.invert(samples[..., 0], out=samples[..., 0])
    return samples


def _with_channel_moved(pixels: Array, old: int, new: int) -> Array:
    order = [channel for channel in range(pixels.shape[2]) if channel != old]
    order.insert(new, old)
    return pixels if old == new else pixels[..., order]


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    big = sum(frame.pixels.nbytes for frame in picture.frames) > _MAX_CLASSIC_BYTES
    with tifffile.TiffWriter(file, bigtiff=big, byteorder="<", ome=False) as writer:
        for frame in picture.frames:
            pixels = frame.pixels
            if frame.has_alpha:  # most readers look for it in the first extra sample
                pixels = _with_channel_moved(pixels, pixels.shape[2] - 1, COLOUR_CHANNELS[frame.space])
            single = pixels.shape[2] == 1
            writer.write(
                pixels[..., 0] if single else pixels,
                photometric=_PHOTOMETRICS[frame.space],
                planarconfig=None if single else "contig",
                extrasamples=["unassalpha"] * frame.has_alpha + ["unspecified"] * frame.extra_bands,
                compression="adobe_deflate",
                compressionargs={"level": 3},
                predictor=pixels.dtype.kind != "f",  # few readers know the predictor for floats
                maxworkers=1,
                metadata=None,
                software=False,
                **tag_options(frame.metadata),
            )
    link_directories(file, [frame.metadata for frame in picture.frames])
