"""Colour spaces, ICC profiles and transparency."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any, Literal

import imagecodecs
import numpy as np
lazy from PIL import ImageCms

from sresolve.core.arrays import Array, full_scale, to_dtype
from sresolve.files.depth import in_bands, packed, through_palette
from sresolve.files.picture import COLOUR_CHANNELS, Chunk, Frame, Lookup, Metadata, Space, plain_space

LINEAR_LIGHT: Chunk = (b"gAMA", (100_000).to_bytes(4))

_PROFILE_SPACES: dict[Space, bytes] = {"grey": b"GRAY", "rgb": b"RGB ", "cmyk": b"CMYK"}
_SRGB_CHROMATICITIES = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)  # white, red, green, blue
_D65, _ILLUMINANT_C = (0.3127, 0.329), (0.31, 0.316)
# ITU-T H.273, table 2. Any other code stands for sRGB's.
_CICP_CHROMATICITIES = {
    4: (*_ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),  # NTSC of 1953
    5: (*_D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),  # PAL
    6: (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),  # SMPTE 170M
    7: (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),  # SMPTE 240M
    8: (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),  # film
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),  # BT.2020
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),  # DCI-P3
    12: (*_D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),  # Display P3
    22: (*_D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),  # EBU 3213
}
_CICP_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}  # table 3; viewers show the other ordinary transfers by sRGB's curve
_CICP_HDR_TRANSFERS = (16, 18)  # PQ and HLG
_SRGB_GAMMA = 2.2
_RELATIVE_COLORIMETRIC = 1
_MIN_IS_WHITE = 0  # TIFF's photometric interpretation


def standard_profile(name: Literal["srgb", "adobergb", "rgb", "gray", "lab4"], **parameters: Any) -> bytes:
    """One of Little CMS's profiles, with a fixed creation date so that equal runs give equal files."""
    profile = imagecodecs.cms_profile(name, **parameters)
    return profile[:24] + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + profile[36:]


def describes(profile: bytes, space: Space) -> bool:
    return profile[16:20] == _PROFILE_SPACES[space]


def profile_name(profile: bytes) -> str:
    try:
        return ImageCms.getProfileDescription(ImageCms.ImageCmsProfile(BytesIO(profile))).strip()
    except OSError, ImageCms.PyCMSError:
        return "damaged"


def cicp_chunks(primaries: int, transfer: int) -> tuple[Chunk, ...]:
    """The PNG chunk for the colour codes of AVIF or HEIC, unless they say no more than sRGB."""
    ordinary = primaries <= 2 and transfer not in (*_CICP_HDR_TRANSFERS, *_CICP_GAMMAS)
    return () if ordinary else ((b"cICP", bytes([primaries, transfer, 0, 1])),)


def is_hdr(metadata: Metadata) -> bool:
    return any(kind == b"cICP" and body[1] in _CICP_HDR_TRANSFERS for kind, body in metadata.colour_chunks)


def profile_of(frame: Frame) -> bytes | None:
    """The frame's ICC profile, or one that says what its PNG colour chunks say. None stands for sRGB."""
    chunks = dict(frame.metadata.colour_chunks)
    gamma: float | None = None  # for sRGB's own curve
    points: tuple[float, ...] = _SRGB_CHROMATICITIES
    if b"cICP" in chunks:  # it goes before the profile, in PNG's third edition
        primaries, transfer = chunks[b"cICP"][:2]
        points, gamma = _CICP_CHROMATICITIES.get(primaries, points), _CICP_GAMMAS.get(transfer)
    elif frame.metadata.icc or b"sRGB" in chunks:
        return frame.metadata.icc
    else:
        if stored := int.from_bytes(chunks.get(b"gAMA", b"")):
            gamma = 100_000 / stored
        if b"cHRM" in chunks:
            points = tuple(value / 100_000 for value in struct.unpack(">8I", chunks[b"cHRM"]))
    if abs((gamma or _SRGB_GAMMA) - _SRGB_GAMMA) < 0.05 and np.allclose(points, _SRGB_CHROMATICITIES, atol=0.005):
        return None
    white, *corners = ((x, y, 1.0) for x, y in zip(points[::2], points[1::2], strict=True))
    curve = {"gamma": gamma} if gamma else {"transferfunction": _srgb_curve()}
    if frame.space == "grey":
        return standard_profile("gray", whitepoint=white, **curve)
    return standard_profile("rgb", whitepoint=white, primaries=np.ravel(corners).tolist(), **curve)


def _srgb_curve() -> Array:
    return to_dtype(65535 * _light_of(np.linspace(0, 1, 1024)), np.uint16)


def _light_of(samples: Array) -> Array:
    """IEC 61966-2-1."""
    return np.where(samples <= 0.04045, samples / 12.92, ((np.abs(samples) + 0.055) / 1.055) ** 2.4)


def in_srgb(frame: Frame) -> Frame:
    """The frame as RGB that needs no profile. CMYK without a profile is taken as ideal inks."""
    profile = profile_of(frame)
    n_colours = COLOUR_CHANNELS[frame.space]
    white = full_scale(frame.pixels.dtype)

    def convert(band: Array) -> Array:
        colour = band[..., :n_colours]
        if profile:
            colour = _transformed(colour, profile, _PROFILE_SPACES[frame.space].decode().strip().lower())
        elif frame.space == "cmyk":
            colour = to_dtype((white - colour[..., :3]) * (1 - colour[..., 3:] / white), band.dtype)
        elif frame.space == "grey":
            colour = colour.repeat(3, axis=2)
        return np.concatenate([colour, band[..., n_colours:]], axis=2)

    pixels = in_bands(convert, frame.pixels) if profile or frame.space != "rgb" else frame.pixels
    return replace(frame, pixels=pixels, space="rgb", metadata=replace(frame.metadata, icc=None, colour_chunks=()))


def srgb_of_lab(samples: Array, signed: bool) -> Array:
    """TIFF's L*a*b* (D50) as sRGB of the same depth. a* and b* are two's complement if `signed`, else offset."""
    samples = samples.view(f"u{samples.itemsize}") if samples.dtype.kind == "i" else samples  # as libvips declares them
    white = full_scale(samples.dtype)
    profile = standard_profile("lab4")

    def convert(band: Array) -> Array:
        lab = band[..., :3].astype(np.float32)
        if band.dtype.kind == "u":
            lab[..., 0] *= 100 / white
            opponents = band[..., 1:3].astype(f"i{band.itemsize}") if signed else lab[..., 1:] - (white + 1) / 2
            lab[..., 1:] = opponents * (256 / (white + 1))
        rgb = to_dtype(_transformed(lab, profile, "lab") * white, band.dtype)
        return np.concatenate([rgb, band[..., 3:]], axis=2)

    return in_bands(convert, samples)


def in_linear_light(frame: Frame) -> Frame:
    """A picture of floats from 0 to 1, with sRGB's primaries and no curve."""
    frame = in_srgb(frame) if profile_of(frame) or frame.space == "cmyk" else frame
    pixels, n_colours = frame.pixels.copy(), COLOUR_CHANNELS[frame.space]
    pixels[..., :n_colours] = in_bands(_light_of, pixels[..., :n_colours])
    return replace(frame, pixels=pixels)


def _transformed(colour: Array, profile: bytes, space: str) -> Array:
    # Little CMS takes floating inks as percentages.
    source = colour * 100 if space == "cmyk" and colour.dtype.kind == "f" else colour
    return imagecodecs.cms_transform(
        packed(source),
        profile,
        standard_profile("srgb"),
        colorspace=space,
        planar=False,
        outcolorspace="rgb",
        intent=_RELATIVE_COLORIMETRIC,
        flags=imagecodecs.CMS.FLAGS.BLACKPOINTCOMPENSATION,
    )


def through_lookup(frame: Frame, lookup: Lookup) -> Frame:
    """The samples as they are shown, if the table has an entry for each value. No-data then has no one value."""
    frame, pixels = replace(frame, metadata=replace(frame.metadata, lookup=None)), frame.pixels
    if pixels.dtype.kind != "u":
        return frame
    if lookup.colormap is not None and pixels.max() < lookup.colormap.shape[1] and pixels.itemsize == 1:
        return replace(frame, pixels=through_palette(pixels, lookup.colormap, 8), space="rgb", nodata=None)
    return replace(frame, pixels=~pixels, nodata=None) if lookup.photometric == _MIN_IS_WHITE else frame


def is_opaque(frame: Frame) -> bool:
    return not frame.has_alpha or bool(frame.pixels[..., -1].min() >= full_scale(frame.pixels.dtype))


def is_translucent(frame: Frame) -> bool:
    """Whether some pixel is neither wholly clear nor wholly opaque."""
    alpha = frame.pixels[..., -1]
    return frame.has_alpha and bool(((alpha > 0) & (alpha < full_scale(alpha.dtype))).any())


def without_alpha(frame: Frame) -> Frame:
    return replace(frame, pixels=frame.pixels[..., :-1], has_alpha=False) if frame.has_alpha else frame


def with_alpha(pixels: Array) -> Array:
    """Grey or RGB pixels with an alpha channel, opaque if they had none."""
    if plain_space(pixels.shape[2])[0]:
        return pixels
    return np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=full_scale(pixels.dtype))


def alike(frames: Sequence[Frame]) -> list[Frame]:
    """An animation's frames with the same channels: colour if one has it, and alpha if one uses it."""
    if any(frame.space == "rgb" for frame in frames):
        frames = [frame if frame.space == "rgb" else in_srgb(frame) for frame in frames]
    if all(map(is_opaque, frames)):
        return [without_alpha(frame) for frame in frames]
    return [replace(frame, pixels=with_alpha(frame.pixels), has_alpha=True) for frame in frames]


def flattened(frame: Frame, background: tuple[int, int, int]) -> Frame:
    """The frame laid over a colour, which is given in 0..255."""
    if is_opaque(frame):
        return without_alpha(frame)
    if frame.space == "cmyk" or (frame.space == "grey" and len(set(background)) > 1):
        frame = in_srgb(frame)
    n_colours = COLOUR_CHANNELS[frame.space]
    white = full_scale(frame.pixels.dtype)
    backdrop = np.array(background[:n_colours]) * (white / 255)

    def convert(band: Array) -> Array:
        alpha = band[..., -1:] / white
        colour = to_dtype(band[..., :n_colours] * alpha + backdrop * (1 - alpha), band.dtype)
        return np.concatenate([colour, band[..., n_colours:-1]], axis=2)

    return replace(frame, pixels=in_bands(convert, frame.pixels), has_alpha=False)


def with_straight_alpha(pixels: Array) -> Array:
    """Premultiplied pixels, divided by their alpha."""

    def convert(band: Array) -> Array:
        alpha = band[..., -1:] / full_scale(band.dtype)
        colour = to_dtype(band[..., :-1] / np.where(alpha > 0, alpha, 1), band.dtype)
        return np.concatenate([colour, band[..., -1:]], axis=2)

    return in_bands(convert, pixels)
