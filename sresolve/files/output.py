"""Fitting a picture to its output format. Whatever would be lost by a guess is refused before the enlargement."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sresolve.core.arrays import Array, Size
from sresolve.core.imaging.resample import repeated
from sresolve.errors import SettingsError, SresolveError
from sresolve.files import colour
from sresolve.files.atomic import Location, is_stream, write_atomically
from sresolve.files.depth import has_fixed_range, measured_range, with_dtype
from sresolve.files.formats import DEPTHS, FORMATS, WRITABLE, FileOptions, Format, format_of_name
from sresolve.files.images import OpenedImage, check_pixel_count, codec
from sresolve.files.meaning import with_true_meaning
from sresolve.files.metadata import corrected
from sresolve.files.picture import Frame, Metadata, Picture

# A JPEG segment holds 65,533 bytes, which XMP shares with the name of its namespace.
_MAX_JPEG_EXIF, _MAX_JPEG_XMP, _MAX_JPEG_IPTC = 65_533, 65_504, 65_506


def named_format(destination: Location, options: FileOptions) -> Format | None:
    """The format that --format or the extension asks for. None for a stream that names none."""
    if options.format:
        return FORMATS[options.format]
    named = format_of_name(destination)
    if named and named.name in WRITABLE:
        return named
    if not named and is_stream(destination):
        return None
    extension = Path(destination).suffix
    cause = f"cannot write {extension} files" if extension else "has no extension"
    raise SettingsError(f"{destination}: {cause}; use the extension or --format of {', '.join(WRITABLE)}")


def check_header(
    source: OpenedImage, sizes: Sequence[Size], target: Format, options: FileOptions, max_pixels: int
) -> None:
    """The refusals that need no pixels."""
    name, kind = source.name, target.name.upper()
    if options.depth and options.depth not in target.depths:
        raise SettingsError(f"{name}: {kind} is not written with --depth {options.depth}; write TIFF, or leave it out")
    if options.quality and not target.lossy:
        raise SettingsError(f"{name}: {kind} has no --quality; write JPEG, WebP, AVIF or JXL, or leave it out")
    animated = source.plays is not None
    if len(sizes) > 1 and target.frames != "pages" and not (animated and target.frames == "animation"):
        what, holders = ("frames", "PNG, WebP or GIF") if animated else ("pages", "TIFF")
        raise SresolveError(
            f"{name}: has {len(sizes)} {what}, which {kind} cannot hold; choose one with --frame N, or write {holders}"
        )
    check_pixel_count(f"{name}: the result would have", sizes, max_pixels)
    for rows, cols in sizes:
        if max(rows, cols) > target.max_side or 4 * rows * cols > (target.max_bytes or np.inf):
            limit = f"{target.max_bytes / 2**30:.0f} GiB" if target.max_bytes else f"{target.max_side:,} pixels a side"
            raise SresolveError(
                f"{name}: the result would be {cols}x{rows}, and {kind} ends at {limit}; lower the scale, or write TIFF"
            )


@dataclass(frozen=True)
class Draft:
    """The output file, except that its pixels are not yet enlarged or cut to their final depth."""

    picture: Picture
    dtypes: Sequence[str]
    notes: tuple[str, ...]

    def with_pixels(self, enlarged: Sequence[Array]) -> Picture:
        parts = zip(self.picture.frames, enlarged, self.dtypes, strict=True)
        frames = [with_dtype(_enlarged(frame, pixels), dtype) for frame, pixels, dtype in parts]
        if self.picture.format.name == "exr":
            frames = [colour.in_linear_light(frame) if frame.kind == "picture" else frame for frame in frames]
        return replace(self.picture, frames=frames)


def _enlarged(frame: Frame, pixels: Array) -> Frame:
    mask = None if frame.mask is None else repeated(frame.mask, (pixels.shape[0], pixels.shape[1]))
    return replace(frame, pixels=pixels, jpeg=None, mask=mask)


def draft_output(name: str, picture: Picture, sizes: Sequence[Size], target: Format, options: FileOptions) -> Draft:
    """Everything that can be converted at the input's size, where it is cheapest and the enlargement gains by it."""
    dtypes = [_final_dtype(name, frame, target, options) for frame in picture.frames]
    new_sizes = {frame.size: size for frame, size in zip(picture.frames, sizes, strict=True)}
    parts = zip(picture.frames, dtypes, strict=True)
    picture = replace(
        picture, frames=[with_true_meaning(frame, dtype, target, new_sizes, options) for frame, dtype in parts]
    )
    notes = [note for frame in picture.frames for note in frame.metadata.notes]
    span = None
    if measured := [frame for frame, dtype in zip(picture.frames, dtypes, strict=True) if _is_scaled(frame, dtype)]:
        span = measured_range(measured)
        if span != (0, 1):
            notes.append(f"samples from {span[0]:g} to {span[1]:g} were spread from black to white")
    frames = []
    for frame, dtype, size in zip(picture.frames, dtypes, sizes, strict=True):
        if _is_scaled(frame, dtype):
            frame = with_dtype(frame, "uint16", span)
        elif dtype != "uint8":
            frame = with_dtype(frame, dtype, None if has_fixed_range(frame.pixels.dtype) else (0, 1))
        if colour.is_hdr(frame.metadata) and target.name != "png":
            raise SresolveError(f"{name}: is HDR, and only PNG output can say so; write PNG")
        frame = _in_held_space(name, _with_held_alpha(name, frame, target, options), target)
        frames.append(replace(frame, metadata=_output_metadata(name, frame, size, target, options)))

    if not options.strip:
        notes += [note for frame in picture.frames for note in _words_left_out(frame.metadata, target)]
    if picture.plays is not None and target.frames == "pages":
        notes.append("the frames became pages, which have no timing")
    return Draft(Picture(target, frames, picture.plays), dtypes, tuple(dict.fromkeys(notes)))


def _words_left_out(metadata: Metadata, target: Format) -> Iterator[str]:
    kind = target.name.upper()
    if not target.metadata and target.name != "bmp" and metadata.dpi:
        yield f"{kind} holds no resolution, so it was left out"
    if not target.metadata and (metadata.exif or metadata.xmp):
        yield f"{kind} holds no EXIF or XMP, so they were left out"
    for words, name, holders in (
        (metadata.iptc, "IPTC", ("jpeg", "tiff")),
        (metadata.comments, "comment", ("jpeg",)),
        (metadata.text_chunks, "PNG text", ("png",)),
        (metadata.exr, "EXR header", ("exr",)),
    ):
        if words and target.name not in holders:
            yield f"its {name} is not carried to {kind}; write {holders[0].upper()} to keep it"


def write_image(destination: Location, picture: Picture, quality: int | None = None, *, force: bool = True) -> None:
    """Write, in one atomic step, a picture that its format can hold."""
    with write_atomically(destination, force=force) as file:
        codec(picture.format.writer or picture.format.name).write(file, picture, quality)


def _final_dtype(name: str, frame: Frame, target: Format, options: FileOptions) -> str:
    dtype = frame.pixels.dtype.name
    if options.depth:
        return DEPTHS[options.depth]
    if target.name == "tiff" or ("float" in target.depths and dtype in ("float16", "float32")):
        return dtype
    if target.depths == ("float",) and (frame.pixels.itemsize < 4):  # whose values float32 holds exactly
        return "float32"
    if not has_fixed_range(dtype):
        raise SresolveError(
            f"{name}: has {dtype} samples, whose range {target.name.upper()} cannot hold; "
            f"convert them with --depth {target.depths[-1]}, or write TIFF"
        )
    return dtype if "16" in target.depths else "uint8"


def _is_scaled(frame: Frame, dtype: str) -> bool:
    return has_fixed_range(dtype) and not has_fixed_range(frame.pixels.dtype)


def _with_held_alpha(name: str, frame: Frame, target: Format, options: FileOptions) -> Frame:
    if options.background:
        return colour.flattened(frame, options.background)
    if target.alpha == "full" or (target.alpha == "binary" and not colour.is_translucent(frame)):
        return frame
    if colour.is_opaque(frame):
        return colour.without_alpha(frame)
    raise SresolveError(
        f"{name}: has {'partial ' * (target.alpha == 'binary')}transparency, which {target.name.upper()} cannot hold; "
        "flatten it with --background COLOUR, or write PNG"
    )


def _in_held_space(name: str, frame: Frame, target: Format) -> Frame:
    if frame.extra_bands and not target.bands:
        raise SresolveError(f"{name}: has {frame.pixels.shape[2]} bands, which only TIFF and EXR can hold; write TIFF")
    if target.name == "exr":  # it gets linear light once it is enlarged
        return frame
    if frame.metadata.exr and "16" not in target.depths:  # 8 bits of linear light would lose the shadows
        return colour.in_srgb(frame) if frame.space == "rgb" else frame
    holds_space = frame.space in target.spaces and (frame.space != "grey" or not frame.has_alpha or target.grey_alpha)
    if not holds_space or (not target.metadata and colour.profile_of(frame)):
        try:
            return colour.in_srgb(frame)
        except RuntimeError as error:
            raise SresolveError(f"{name}: its colour profile cannot be applied ({error}); write TIFF") from error
    return frame


def _output_metadata(name: str, frame: Frame, size: Size, target: Format, options: FileOptions) -> Metadata:
    metadata = frame.metadata
    down, across = (new / old for new, old in zip(size, frame.size, strict=True))
    if options.dpi not in (None, "keep"):
        metadata = replace(
            metadata, density=(float(options.dpi), float(options.dpi)), per_inch=True, stated_in_centimetres=False
        )
    elif metadata.density and options.dpi is None and (metadata.per_inch or target.name == "tiff"):
        metadata = replace(metadata, density=(metadata.density[0] * across, metadata.density[1] * down))
    if target.name != "png":
        metadata = replace(metadata, icc=colour.profile_of(frame))
    if options.strip and metadata.exr:
        colours = tuple(each for each in metadata.exr.attributes if each[0] == "chromaticities")
        metadata = replace(metadata, exr=replace(metadata.exr, attributes=colours))
    if options.strip or not target.metadata:
        return replace(metadata, exif=None, xmp=None, text_chunks=(), iptc=None, comments=())
    metadata = corrected(metadata, size, (down, across), dpi_in_exif=target.name in ("webp", "avif", "jxl", "jp2"))
    if target.name == "jpeg" and (
        len(metadata.exif or b"") > _MAX_JPEG_EXIF
        or len(metadata.xmp or b"") > _MAX_JPEG_XMP
        or len(metadata.iptc or b"") > _MAX_JPEG_IPTC
    ):
        raise SresolveError(
            f"{name}: its EXIF, XMP or IPTC is over JPEG's 64 KiB; drop them with --strip, or write PNG"
        )
    return metadata
