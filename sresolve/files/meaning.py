"""Carrying what a frame's samples mean into the output: its descriptions, its holes and its lookup table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sresolve.core.arrays import Size
from sresolve.files.colour import through_lookup, with_straight_alpha
from sresolve.files.depth import has_fixed_range
from sresolve.files.formats import FileOptions, Format
from sresolve.files.picture import COLOUR_CHANNELS, DESCRIPTION_ERRORS, Change, Frame


def with_true_meaning(
    frame: Frame, dtype: str, target: Format, new_sizes: Mapping[Size, Size], options: FileOptions
) -> Frame:
    """For an output of this type and format. The frame's notes say what it cannot keep."""
    if target.name != "exr" or options.background:
        frame = _with_alpha_of_exr(frame)
    metadata, old_dtype, is_tiff = frame.metadata, frame.pixels.dtype.name, target.name == "tiff"
    rescales = old_dtype != dtype and (has_fixed_range(dtype) or has_fixed_range(old_dtype))
    change = Change(
        frame.size,
        new_sizes,
        dtype=None if dtype == old_dtype else dtype,
        rescales_values=rescales,
        sets_dpi=options.dpi not in (None, "keep"),
    )
    descriptions, notes = [], list(metadata.notes)
    for description in metadata.descriptions:
        if not is_tiff:
            notes.append(f"{target.name.upper()} has no place for its {description.name}; write TIFF to keep that")
            continue
        try:
            descriptions.append(description.changed(change))
        except DESCRIPTION_ERRORS:
            notes.append(f"its {description.name} could not be corrected, and had to be left out")
    if descriptions and rescales:
        notes.append("--depth changed the values, so any calibration of them was left out")
    if rescales and frame.kind != "picture":
        frame = frame.with_holes_masked()
    if not is_tiff and (frame.nodata is not None or frame.mask is not None):
        notes.append(f"{target.name.upper()} cannot mark where there are no data")
    frame = replace(frame, metadata=replace(metadata, descriptions=tuple(descriptions), notes=tuple(notes)))
    return through_lookup(frame, metadata.lookup) if metadata.lookup and (rescales or not is_tiff) else frame


def _with_alpha_of_exr(frame: Frame) -> Frame:
    """Its band "A" as the straight alpha of other formats, if no band but the colours depends on it."""
    if not (frame.metadata.exr and frame.metadata.exr.channels[COLOUR_CHANNELS[frame.space] :] == ("A",)):
        return frame
    return replace(frame, pixels=with_straight_alpha(frame.pixels), has_alpha=True)
