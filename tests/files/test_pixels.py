"""Depth, channels, colour spaces and transparency."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import png
import pytest
import tifffile
from PIL import Image

from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.errors import SresolveError
from sresolve.files.codecs import png_data
from sresolve.files.colour import standard_profile
from sresolve.files.formats import FORMATS
from sresolve.files.images import read_image
from sresolve.files.output import write_image
from sresolve.files.picture import Frame, Picture


def halved(path):
    return read_image(path).frames[0].pixels[::2, ::2]


def write_tiff(pixels, **options):
    channels = pixels.shape[2]
    layout = {"photometric": "rgb" if channels > 2 else "minisblack", "extrasamples": [2] * (channels in (2, 4))}
    tifffile.imwrite("in.tif", pixels[..., 0] if channels == 1 else pixels, **{**layout, **options})


def magenta_press():
    """A CMYK profile under which bare paper is white and any full ink is a strong magenta."""
    ramp = bytes(range(256))
    grid = bytes([255, 128, 128]) + bytes([128, 190, 110]) * 15
    table = (
        b"mft1\0\0\0\0" + bytes([4, 3, 2, 0]) + (np.eye(3) * 65536).astype(">i4").tobytes() + ramp * 4 + grid + ramp * 3
    )
    header = struct.pack(
        ">I4xI12s12x4s28x3i48x", 144 + len(table), 0x02100000, b"prtrCMYKLab ", b"acsp", 63190, 65536, 54061
    )
    return header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("size", [(1, 1), (3, 4), (17, 2)])
@pytest.mark.parametrize(
    ("extension", "dtype"),
    [("png", "uint8"), ("png", "uint16")]
    + [("tif", dtype) for dtype in ("uint8", "uint16", "int16", "uint32", "float32", "float64")],
)
def test_lossless_formats_keep_every_sample(double, noise, extension, dtype, size, channels):
    pixels = noise(*size, channels, dtype=dtype)
    write_tiff(pixels)
    double("in.tif", f"out.{extension}")
    np.testing.assert_array_equal(halved(f"out.{extension}"), pixels, strict=True)


@pytest.mark.parametrize("extension", ["webp", "bmp"])
def test_eight_bit_lossless_formats_keep_alpha_and_scale_sixteen_bits(double, noise, extension):
    pixels = noise(5, 7, 4, dtype="uint16")
    write_tiff(pixels)
    double("in.tif", f"out.{extension}")
    np.testing.assert_array_equal(np.asarray(Image.open(f"out.{extension}"))[::2, ::2], np.rint(pixels / 257))


@pytest.mark.parametrize("extension", ["jpg", "avif", "bmp", "gif"])
def test_grey_stays_grey(double, extension):
    write_tiff(np.full((8, 8, 1), 100 * 257, np.uint16))
    double("in.tif", f"out.{extension}")
    assert Image.open(f"out.{extension}").mode == "L"
    assert np.abs(halved(f"out.{extension}").astype(int) - 100).max() <= 1


@pytest.mark.parametrize("name", ["png", "bmp"])
@pytest.mark.parametrize(("shape", "new_axis"), [((4, 5), 2), ((5, 3), 0), ((4, 3), 1)])
def test_pixels_are_written_whatever_their_strides(noise, name, shape, new_axis):
    pixels = np.moveaxis(noise(*shape)[None], 0, new_axis)
    write_image("out", Picture(FORMATS[name], [Frame(pixels)]))
    np.testing.assert_array_equal(read_image("out").frames[0].pixels, pixels)


def test_floats_need_a_depth_for_png_and_are_then_not_clipped(double):
    write_tiff(np.array([[[-1.0], [0.0], [3.0]]], np.float32))
    with pytest.raises(SresolveError, match="--depth 16"):
        double("in.tif", "out.png")
    assert "from -1 to 3" in double("in.tif", "out.png", depth="8")[0]
    assert halved("out.png").ravel().tolist() == [0, 64, 255]


@pytest.mark.parametrize(("values", "levels"), [([0.2, 0.6], [51, 153]), ([1e-6, 5e-6], [51, 255])])
def test_floats_map_from_zero_to_one_unless_that_shows_only_black(double, values, levels):
    write_tiff(np.array(values, np.float32).reshape(1, 2, 1))
    double("in.tif", "out.png", depth="8")
    assert halved("out.png").ravel().tolist() == levels


@pytest.mark.parametrize(("depth", "expected"), [("16", [13107, 65535]), ("float", [0.2, 1])])
def test_depth_widens(double, depth, expected):
    write_tiff(np.array([[[51, 255]]], np.uint8))
    double("in.tif", "out.tif", depth=depth)
    assert halved("out.tif").ravel() == pytest.approx(expected)


@pytest.mark.parametrize("extension", ["jpg", "gif"])
def test_real_transparency_needs_a_background(double, extension):
    write_tiff(np.full((8, 8, 4), (200, 0, 0, 51), np.uint8))
    with pytest.raises(SresolveError, match="--background"):
        double("in.tif", f"out.{extension}")
    double("in.tif", f"out.{extension}", background=(0, 0, 255))
    assert halved(f"out.{extension}")[0, 0] == pytest.approx([40, 0, 204], abs=2)


def test_opaque_alpha_goes_to_jpeg_without_a_flag(double):
    write_tiff(np.full((8, 8, 4), (200, 0, 0, 255), np.uint8))
    double("in.tif", "out.jpg")
    assert halved("out.jpg")[0, 0] == pytest.approx([200, 0, 0], abs=2)


def test_a_coloured_background_turns_grey_into_rgb(double):
    write_tiff(np.array([[[9, 0], [9, 255]]], np.uint8))
    double("in.tif", "out.png", background=(0, 0, 255))
    assert halved("out.png").tolist() == [[[0, 0, 255], [9, 9, 9]]]


def test_premultiplied_alpha_is_made_straight():
    write_tiff(np.array([[[40, 20, 0, 51], [0, 0, 0, 0]]], np.uint8), extrasamples=[1])
    assert read_image("in.tif").frames[0].pixels.tolist() == [[[200, 100, 0, 51], [0, 0, 0, 0]]]


def test_extra_bands_stay_in_tiff_in_their_order(double, noise):
    pixels = noise(4, 5, 6, dtype="uint16")
    write_tiff(pixels, extrasamples=[2, 0, 0], planarconfig="contig")
    np.testing.assert_array_equal(read_image("in.tif").frames[0].pixels[..., -1], pixels[..., 3])
    double("in.tif", "out.tif")
    np.testing.assert_array_equal(tifffile.imread("out.tif")[::2, ::2], pixels)
    with pytest.raises(SresolveError, match="6 bands"):
        double("in.tif", "out.png")


@pytest.mark.parametrize("extension", ["jpg", "tif"])
def test_cmyk_stays_cmyk_with_its_profile(double, extension):
    Image.new("CMYK", (8, 8), (200, 100, 30, 10)).save("in.tif", icc_profile=magenta_press())
    double("in.tif", f"out.{extension}")
    result = Image.open(f"out.{extension}")
    assert (result.mode, result.info["icc_profile"]) == ("CMYK", magenta_press())
    assert result.getpixel((3, 3)) == pytest.approx((200, 100, 30, 10), abs=2)


@pytest.mark.parametrize("profile", [None, magenta_press()], ids=["plain", "profiled"])
def test_cmyk_is_otherwise_converted_and_loses_its_profile(double, profile):
    Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save("in.tif", icc_profile=profile)
    double("in.tif", "out.png")
    result = Image.open("out.png")
    red, green, blue = result.getpixel((0, 0))
    assert "icc_profile" not in result.info
    assert red > blue > green if profile else (red, green, blue) == (0, 255, 255)


@pytest.mark.parametrize(("extension", "space"), [("bmp", "rgb"), ("gif", "rgb"), ("webp", "gray")])
def test_a_profile_that_cannot_be_carried_is_applied(double, extension, space):
    primaries = {"primaries": (0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1)} if space == "rgb" else {}
    linear = standard_profile(space, whitepoint=(0.3127, 0.329, 1), gamma=1.0, **primaries)
    write_tiff(np.full((4, 4, 3 if space == "rgb" else 1), 128, np.uint8), iccprofile=linear)
    double("in.tif", f"out.{extension}")
    assert not Image.open(f"out.{extension}").info.get("icc_profile")
    assert halved(f"out.{extension}")[0, 0] == pytest.approx([188] * 3, abs=1)  # sRGB's code for half the light


def test_a_profile_of_another_space_is_dropped(double):
    Image.new("L", (8, 8)).save("in.jpg", icc_profile=standard_profile("srgb"))
    double("in.jpg", "out.png")
    assert "icc_profile" not in Image.open("out.png").info


def test_jpeg_is_written_at_quality_95_with_full_chroma(double, noise):
    write_tiff(noise(8, 8, 3))
    for quality, expected in ((None, 95), (60, 60)):
        double("in.tif", f"{expected}.jpg", quality=quality)
        damage = read_image(f"{expected}.jpg").frames[0].jpeg
        assert (damage.luma, damage.subsampling) == (JpegDamage.of_quality(expected).luma, (1, 1))


def test_ten_bit_avif_is_read_as_sixteen_bits_and_hdr_stays_marked(double, noise):
    samples = noise(8, 8, 3, dtype="uint16") >> 6
    Path("in.avif").write_bytes(imagecodecs.avif_encode(samples, bitspersample=10, primaries=9, transfer=16))
    double("in.avif", "out.png")
    np.testing.assert_array_equal(halved("out.png"), np.rint(samples * (65535 / 1023)))
    assert b"cICP\x09\x10\0\1" in Path("out.png").read_bytes()
    with pytest.raises(SresolveError, match="HDR"):
        double("in.avif", "out.jpg")


def test_heic_is_turned_once(double):
    image = Image.new("RGB", (64, 32), "red")
    image.paste("blue", (32, 0, 64, 32))
    image.getexif()[274] = 6
    pillow_heif.from_bytes("RGB", image.size, image.tobytes()).save("in.heic", exif=image.getexif().tobytes())
    double("in.heic", "out.png")
    result = Image.open("out.png")
    assert (result.size, result.getexif().get(274, 1)) == ((64, 128), 1)
    assert result.getpixel((32, 10)) == pytest.approx((255, 0, 0), abs=8)


@pytest.mark.parametrize("name", ["astronaut", "camera", "text", "tiles"])
def test_png_is_within_15_percent_of_pillows_size(double, noise, sample_images, name):
    if name == "tiles":  # repeats, as text and line art do, which run-length coding alone cannot use
        Image.fromarray(np.tile(noise(9, 7, 3), (30, 40, 1))).save("in.png")
    else:
        Image.open(sample_images / f"{name}.png").save("in.png")
    double("in.png", "out.png")
    Image.open("out.png").save("pillow.png")
    assert Path("out.png").stat().st_size <= 1.15 * Path("pillow.png").stat().st_size


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_data_is_one_stream(dtype, channels):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (70, 11, channels), dtype)
    pixels[40:] = 0
    header, pieces = png_data.image_data(pixels)
    chunks = [(b"IHDR", header), *((b"IDAT", piece) for piece in pieces)]
    file = io.BytesIO()
    png.write_chunks(file, [*chunks, (b"IEND", b"")])
    assert np.array_equal(np.array(list(png.Reader(bytes=file.getvalue()).read()[2])).reshape(pixels.shape), pixels)
    assert len(zlib.decompress(b"".join(body for _, body in chunks[1:]))) == 70 + pixels.nbytes  # checks the sum too
