"""JPEG XL, JPEG 2000, OpenEXR, PNM, TGA, QOI and DDS; unusual files of common formats; and refused ones."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from PIL import Image

from sresolve.errors import SresolveError
from sresolve.files.colour import standard_profile
from sresolve.files.folders import list_images
from sresolve.files.images import read_image


def doubled(pixels):
    return pixels.repeat(2, 0).repeat(2, 1)


def pixels_in(name):
    return read_image(name).frames[0].pixels


HELD = {
    "jxl": (("uint8", "uint16"), (1, 3, 4)),
    "jp2": (("uint8", "uint16"), (1, 3, 4)),
    "pnm": (("uint8", "uint16"), (1, 3)),
    "tga": (("uint8",), (1, 3, 4)),
    "qoi": (("uint8",), (3, 4)),
    "dds": (("uint8",), (1, 3, 4)),
}
CASES = [(name, dtype, count) for name, (dtypes, counts) in HELD.items() for dtype in dtypes for count in counts]


def test_grey_with_alpha_comes_back_from_dds_as_rgba(double, noise):
    pixels = noise(9, 11, 2, dtype="uint8")
    Path("in.png").write_bytes(imagecodecs.png_encode(pixels))
    double("in.png", "out.dds")
    assert np.array_equal(pixels_in("out.dds"), doubled(pixels[..., [0, 0, 0, 1]]))


@pytest.mark.parametrize(("extension", "dtype", "channels"), CASES)
def test_every_sample_is_kept(double, noise, extension, dtype, channels):
    pixels = noise(9, 11, channels, dtype=dtype)
    Path("in.png").write_bytes(imagecodecs.png_encode(pixels.squeeze()))
    double("in.png", f"out.{extension}")
    assert np.array_equal(pixels_in(f"out.{extension}"), doubled(pixels))


@pytest.mark.parametrize("extension", [*HELD, "exr"])
def test_a_file_that_is_cut_short_is_refused(double, noise, extension):
    Image.fromarray(noise(40, 40, 3)).save("in.png")
    double("in.png", f"out.{extension}")
    data = Path(f"out.{extension}").read_bytes()
    for share in (0.05, 0.5, 0.95):
        Path(f"cut.{extension}").write_bytes(data[: int(share * len(data))])
        with pytest.raises(SresolveError, match="truncated or damaged"):
            read_image(f"cut.{extension}")


@pytest.mark.parametrize("extension", ["jxl", "jp2"])
def test_the_profile_exif_and_xmp_are_carried(double, noise, extension):
    exif, profile = Image.Exif(), standard_profile("adobergb")
    exif[315] = "Ansel"
    Image.fromarray(noise(9, 11, 3)).save("in.png", exif=exif, icc_profile=profile)
    double("in.png", f"out.{extension}")
    double(f"out.{extension}", "back.png")
    with Image.open("back.png") as back:
        assert (back.getexif()[315], back.info["icc_profile"]) == ("Ansel", profile)


def write_exr(name, pixels, names, **attributes):
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], len(names), "half" if pixels.itemsize == 2 else "float")
    spec.channelnames = names
    for key, value in attributes.items():
        spec[key] = value
    writer = oiio.ImageOutput.create(name)
    assert writer.open(name, spec) and writer.write_image(pixels) and writer.close()


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_exr_keeps_its_type_channels_and_header(double, noise, dtype):
    pixels = noise(9, 11, 5, dtype=dtype) * 100
    write_exr("in.exr", pixels, ("R", "G", "B", "A", "Z"), Copyright="the studio")
    double("in.exr", "out.exr")
    double("in.exr", "again.exr")
    reader = oiio.ImageInput.open("out.exr")
    assert (reader.spec().channelnames, reader.spec()["Copyright"]) == (("R", "G", "B", "A", "Z"), "the studio")
    assert np.array_equal(reader.read_image(reader.spec().format), doubled(pixels))
    assert Path("out.exr").read_bytes() == Path("again.exr").read_bytes()


def test_a_picture_becomes_linear_light_in_exr_and_comes_back(double):
    Image.new("RGB", (4, 4), (20, 128, 255)).save("in.png")
    double("in.png", "out.exr")
    assert pixels_in("out.exr")[0, 0] == pytest.approx([0.00699, 0.2159, 1], rel=0.01)
    double("out.exr", "back.bmp", depth="8")
    assert pixels_in("back.bmp")[0, 0].tolist() == pytest.approx([20, 128, 255], abs=1)


def test_a_jpeg_of_twelve_bits_is_a_picture_of_sixteen():
    ramp = np.tile(np.linspace(0, 4095, 32).astype(np.uint16), (32, 1))
    Path("in.jpg").write_bytes(imagecodecs.jpeg8_encode(ramp, level=98, bitspersample=12))
    assert np.abs(pixels_in("in.jpg")[..., 0] / 16.004 - ramp).max() < 8


def test_a_tiff_of_separate_jpeg_bands_is_read():
    bands = np.stack([np.full((32, 32), level, np.uint8) for level in (20, 120, 220)])
    segments = iter([imagecodecs.jpeg8_encode(band) for band in bands])
    layout = {"photometric": "rgb", "planarconfig": "separate", "compression": "jpeg", "rowsperstrip": 32}
    tifffile.imwrite("in.tif", segments, shape=bands.shape, dtype="uint8", **layout)
    assert pixels_in("in.tif")[5, 5].tolist() == [20, 120, 220]


def test_an_rgb_tiff_with_too_few_samples_is_damaged(noise):
    tifffile.imwrite("in.tif", noise(8, 8, 3), photometric="rgb")
    with tifffile.TiffFile("in.tif", mode="r+b") as tiff:
        tiff.pages[0].tags["SamplesPerPixel"].overwrite(2)
    with pytest.raises(SresolveError, match="too few"):
        read_image("in.tif")


def test_a_bmps_profile_is_read(noise):
    profile, rows = standard_profile("adobergb"), noise(4, 4, 3).tobytes()
    header = struct.pack("<IiiHHII", 124, 4, 4, 1, 24, 0, len(rows)).ljust(56, b"\0") + b"DEBM"
    header = header.ljust(112, b"\0") + struct.pack("<III", 124 + len(rows), len(profile), 0)
    Path("in.bmp").write_bytes(b"BM" + struct.pack("<III", 0, 0, 138) + header + rows + profile)
    assert read_image("in.bmp").frames[0].metadata.icc == profile


def test_a_gif_keeps_transparency_that_begins_after_its_first_frame_and_needs_its_end(double):
    first, second = Image.new("RGBA", (8, 8), "red"), Image.new("RGBA", (8, 8))
    second.paste("blue", (0, 0, 4, 8))
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=[second, first], disposal=2)
    Path("in.gif").write_bytes(file.getvalue())
    assert read_image("in.gif").frames[1].pixels[0, [0, 7], 3].tolist() == [255, 0]
    Path("cut.gif").write_bytes(file.getvalue()[: file.getvalue().rindex(b"\x21\xf9")])
    with pytest.raises(SresolveError, match="frames may be missing"):
        read_image("cut.gif")


@pytest.mark.parametrize(
    ("name", "head", "words"),
    [
        ("a.pdf", b"%PDF-1.7", "PDF.*pdfimages"),
        ("a.psd", b"8BPS\0\1", "Photoshop.*TIFF"),
        ("a.dcm", b"II*\0".ljust(128, b"\0") + b"DICM", "DICOM.*dcmj2pnm"),
        ("a.fits", b"SIMPLE  =  T", "FITS.*gdal_translate"),
        ("a.nef", b"MM\0*\0\0\0\x08", "camera raw.*darktable"),
        ("a.mp4", b"\0\0\0\x18ftypisom", "video.*ffmpeg"),
    ],
)
def test_a_known_format_that_is_not_read_is_named_with_a_remedy(name, head, words):
    Path(name).write_bytes(head + bytes(200))
    Path("notes.txt").write_text("no image")
    with pytest.raises(SresolveError, match=words):
        read_image(name)
    listing = list_images(Path(), recursive=False)
    assert (len(listing.unsupported), listing.n_passed_over, listing.images) == (1, 1, [])
