"""What a file shows of whether its samples are a picture or measurements, and where it has none."""

from __future__ import annotations

from dataclasses import replace

from sresolve.files.depth import has_fixed_range
from sresolve.files.formats import Format
from sresolve.files.metadata import names_a_camera
from sresolve.files.picture import Frame


def with_kind(frame: Frame, file_format: Format, nodata: float | None) -> Frame:
    """Settled as the file is read, since a change of depth would hide it. `nodata` replaces the file's own."""
    frame = frame if nodata is None else replace(frame, nodata=nodata)
    if frame.kind:
        return frame
    has_holes = frame.nodata is not None or frame.mask is not None
    if has_holes or frame.extra_bands or not has_fixed_range(frame.pixels.dtype):
        return replace(frame, kind="data")
    metadata = frame.metadata
    is_for_display = file_format.name in ("avif", "heic") or frame.space == "cmyk"
    was_made_as_a_picture = metadata.icc or metadata.colour_chunks or metadata.xmp or names_a_camera(metadata.exif)
    is_picture = frame.pixels.itemsize == 1 or is_for_display or was_made_as_a_picture
    return replace(frame, kind="picture" if is_picture else "data")
