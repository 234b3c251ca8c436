"""Orientation, EXIF, XMP, profiles and resolution."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, IptcImagePlugin, PngImagePlugin

from sresolve.core.imaging.jpeg import block_coefficients
from sresolve.errors import SresolveError
from sresolve.files.colour import standard_profile
from sresolve.files.formats import FileOptions
from sresolve.files.images import read_image
from sresolve.jobs.inspect import inspect_file
from sresolve.settings import Settings

CARRIERS = ["png", "jpg", "tif", "webp", "avif"]
EXIF, GPS, INTEROP = 34665, 34853, 40965
PROFILE = standard_profile("adobergb")
XMP = (
    b'<rdf:Description tiff:Orientation="6" exif:PixelXDimension="24" hdrgm:Version="1.0" dc:format="kept">'
    b"<tiff:ImageLength>16</tiff:ImageLength><xmp:Thumbnails><rdf:Alt>old</rdf:Alt></xmp:Thumbnails></rdf:Description>"
)


@pytest.fixture
def photo(noise):
    exif = Image.Exif()
    exif.update({274: 6, 271: "Maker", 315: "Zoë".encode()})
    exif[EXIF] = {40962: 24, 40963: 16, 36867: "2020:01:02 03:04:05"}
    exif[GPS] = {1: "N", 2: (51.0, 30.0, 0.0)}
    Image.fromarray(noise(16, 24, 3)).save("in.jpg", exif=exif, xmp=XMP, icc_profile=PROFILE, dpi=(100, 150))
    return "in.jpg"


@pytest.mark.parametrize("extension", CARRIERS)
def test_metadata_is_carried_and_corrected_through_each_format(double, photo, extension):
    double(photo, f"middle.{extension}")
    double(f"middle.{extension}", "out.jpg")
    for name, size in ((f"middle.{extension}", (32, 48)), ("out.jpg", (64, 96))):
        result = Image.open(name)
        exif = result.getexif()
        assert (result.size, exif.get(274, 1), exif[271]) == (size, 1, "Maker")
        assert exif[315].encode("latin-1").decode() == "Zoë"
        assert exif.get_ifd(EXIF) == {40962: size[0], 40963: size[1], 36867: "2020:01:02 03:04:05"}
        assert exif.get_ifd(GPS)[2] == (51, 30, 0)
        assert result.info["icc_profile"] == PROFILE
        assert result.info["xmp"] == (
            b'<rdf:Description tiff:Orientation="1" exif:PixelXDimension="%d" dc:format="kept">'
            b"<tiff:ImageLength>%d</tiff:ImageLength></rdf:Description>" % size
        )
    assert result.info["dpi"] == (600, 400)


@pytest.mark.parametrize("extension", CARRIERS)
def test_strip_leaves_only_the_profile(double, photo, extension):
    double(photo, f"out.{extension}", strip=True)
    result = Image.open(f"out.{extension}")
    assert (result.size, result.info["icc_profile"]) == ((32, 48), PROFILE)
    assert not result.getexif().get_ifd(GPS)
    assert not any(trace in Path(f"out.{extension}").read_bytes() for trace in (b"Maker", b"rdf:", b"2020:01"))


def test_strip_keeps_the_adobe_rgb_that_only_exif_states(double):
    exif = Image.Exif()
    exif[EXIF] = {40961: 65535, INTEROP: {1: "R03"}}
    Image.new("RGB", (8, 8)).save("in.jpg", exif=exif)
    double("in.jpg", "out.jpg", strip=True)
    assert Image.open("out.jpg").info["icc_profile"] == PROFILE


def test_the_thumbnail_is_dropped(double, shared_data):
    source = shared_data / "formats/pillow/flower.jpg"
    double(source, "out.jpg")
    assert b"\xff\xd8\xff" in Image.open(source).info["exif"]
    assert b"\xff\xd8\xff" not in Image.open("out.jpg").info["exif"]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("extension", ["png", "tif", "webp", "avif"])
def test_orientation_is_applied_once(double, noise, extension, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(noise(4, 6, 3)).quantize(8).save(f"in.{extension}", exif=exif)
    double(f"in.{extension}", "out.png")
    # Opened by name, a raw TIFF is memory-mapped, and Pillow then turns it wrongly.
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(Path(f"in.{extension}").read_bytes()))).convert("RGB")
    np.testing.assert_array_equal(np.asarray(ImageOps.exif_transpose(Image.open("out.png")))[::2, ::2], expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_tables_and_grid_turn_with_the_picture(noise, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    table = [20 + 3 * (index // 8) + index % 8 for index in range(64)]
    Image.fromarray(noise(43, 37) // 2 + 64).save("in.jpg", qtables=[table], exif=exif)
    frame = read_image("in.jpg").frames[0]
    whole_blocks = block_coefficients(frame.pixels[..., 0].astype(np.float32), frame.jpeg.origin)[1:-1, 1:-1]
    multiples = whole_blocks / frame.jpeg.luma
    assert np.abs(multiples - np.rint(multiples)).max() < 0.06


def test_chroma_sampling_turns_too(noise):
    exif = Image.Exif()
    for orientation, expected in ((1, (1, 2)), (6, (2, 1))):
        exif[274] = orientation
        Image.fromarray(noise(16, 16, 3)).save("in.jpg", subsampling="4:2:2", exif=exif)
        assert read_image("in.jpg").frames[0].jpeg.subsampling == expected


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "bmp"])
@pytest.mark.parametrize(("dpi", "expected"), [(None, (300, 200)), ("keep", (150, 100)), (72, (72, 72))])
def test_resolution(double, photo, extension, dpi, expected):
    double(photo, f"out.{extension}", dpi=dpi)
    assert tuple(map(float, Image.open(f"out.{extension}").info["dpi"])) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("extension", [*CARRIERS, "bmp"])
def test_no_resolution_is_invented(double, extension):
    exif = Image.Exif()
    exif.update({282: 4294967295, 283: 4294967295, 296: 2})
    Image.new("RGB", (8, 8)).save("in.jpg", exif=exif)
    double("in.jpg", f"out.{extension}")
    assert read_image(f"out.{extension}").frames[0].metadata.dpi is None


def test_an_imagej_stack_keeps_its_shape_and_calibration(double, noise):
    stack = noise(3, 2, 5, 6, dtype="uint16")
    tifffile.imwrite("in.tif", stack, imagej=True, resolution=(4, 4), metadata={"axes": "ZCYX", "unit": "um"})
    double("in.tif", "out.tif")
    with tifffile.TiffFile("out.tif") as result:
        np.testing.assert_array_equal(result.asarray()[..., ::2, ::2], stack)
        assert (result.imagej_metadata["unit"], result.pages[0].resolution) == ("um", (8, 8))


def test_png_colour_chunks_and_text_are_carried_also_at_sixteen_bits(double):
    info = PngImagePlugin.PngInfo()
    info.add(b"gAMA", (100_000).to_bytes(4))
    info.add_text("Author", "someone")
    Image.new("RGB", (8, 8), (128, 128, 128)).save("in.png", pnginfo=info)
    double("in.png", "out.png", depth="16")
    assert imagecodecs.png_decode(Path("out.png").read_bytes()).dtype == np.uint16
    assert Image.open("out.png").info == {"gamma": 1.0, "Author": "someone"}
    double("in.png", "stripped.png", strip=True)
    assert Image.open("stripped.png").info == {"gamma": 1.0}

    double("in.png", "out.jpg")
    result = Image.open("out.jpg")
    shown = ImageCms.profileToProfile(result, io.BytesIO(result.info["icc_profile"]), ImageCms.createProfile("sRGB"))
    assert shown.getpixel((0, 0)) == pytest.approx((188, 188, 188), abs=1)


def test_damaged_exif_is_left_out_with_a_note(double):
    Image.new("RGB", (8, 8)).save("in.png", exif=b"Exif\0\0not a TIFF header")
    assert double("in.png", "out.png") == ("its EXIF block is damaged and was left out",)


def test_metadata_too_large_for_jpeg_is_refused(double):
    Image.new("RGB", (8, 8)).save("in.webp", xmp=b"x" * 70_000)
    with pytest.raises(SresolveError, match="--strip"):
        double("in.webp", "out.jpg")


def test_iptc_and_comments_are_carried_or_named(double, noise):
    record = b"\x1c\x02\x74\x00\x0bExample Co."
    block = b"Photoshop 3.0\x008BIM\x04\x04\x00\x00" + len(record).to_bytes(4) + record
    Image.fromarray(noise(8, 8, 3)).save(
        "in.jpg", comment="first", extra=b"\xff\xed" + (len(block) + 2).to_bytes(2) + block
    )
    assert not double("in.jpg", "out.jpg")
    assert Image.open("out.jpg").info["comment"] == b"first"
    assert "comment" in double("in.jpg", "out.tif")[0]
    double("out.tif", "again.jpg")
    for name in ("out.jpg", "out.tif", "again.jpg"):
        assert IptcImagePlugin.getiptcinfo(Image.open(name))[2, 116] == b"Example Co."
    assert "IPTC" in double("in.jpg", "out.png")[0]
    assert not double("in.jpg", "bare.jpg", strip=True)
    assert not any(words in Path("bare.jpg").read_bytes() for words in (b"Example", b"first"))


def test_the_shape_of_a_pixel_goes_between_png_and_jpeg(double, noise):
    Image.fromarray(noise(8, 8)).save("in.jpg")
    data = Path("in.jpg").read_bytes()
    Path("in.jpg").write_bytes(data[:14] + (32).to_bytes(2) + (27).to_bytes(2) + data[18:])
    double("in.jpg", "out.png")
    double("out.png", "out.jpg")
    assert Image.open("out.jpg").info["jfif_density"] == Image.open("out.png").info["aspect"] == (32, 27)


def test_a_panoramas_layout_is_scaled_and_an_orientation_in_xmp_alone_turns_nothing(double, noise):
    xmp = b'<r GPano:FullPanoWidthPixels="96" tiff:Orientation="6"><GPano:CroppedAreaTopPixels>8</GPano:Cr'
    Image.fromarray(noise(8, 24)).save("in.jpg", xmp=xmp)
    double("in.jpg", "out.jpg")
    result = Image.open("out.jpg")
    assert result.size == (48, 16)
    assert result.info["xmp"] == xmp.replace(b'"96"', b'"192"').replace(b">8<", b">16<").replace(b'"6"', b'"1"')


def test_display_p3_by_its_codes_has_the_srgb_curve_and_goes_before_a_profile(double):
    info = PngImagePlugin.PngInfo()
    info.add(b"cICP", bytes([12, 13, 0, 1]))
    Image.fromarray(np.uint8([[[20, 20, 20], [200, 60, 60]]])).save("in.png", pnginfo=info, icc_profile=PROFILE)
    double("in.png", "out.bmp")
    # The second is the red of P3 through the matrices of CSS Color 4.
    np.testing.assert_allclose(np.asarray(Image.open("out.bmp"))[0, ::2], [[20, 20, 20], [218, 42, 52]], atol=1.5)


def test_imagemagicks_raw_profiles_are_corrected(double, noise):
    info, xmp = PngImagePlugin.PngInfo(), b'<r tiff:Orientation="6" exif:GPSLatitude="1,2N"/>'
    info.add_text("Raw profile type xmp", f"\nxmp\n{len(xmp)}\n{xmp.hex()}\n")
    info.add_text("exif:Orientation", "6")
    Image.fromarray(noise(8, 12)).save("in.png", pnginfo=info)
    assert inspect_file("in.png", Settings(), FileOptions())["location"]
    double("in.png", "out.png")
    assert Image.open("out.png").text == {"XML:com.adobe.xmp": xmp.replace(b'"6"', b'"1"').decode()}


@pytest.mark.timeout(60)
def test_xmp_with_many_unclosed_tags_is_carried(double, noise):
    xmp = b"<hdrgm:Gamma>" * 100_000
    Image.fromarray(noise(8, 8, 3)).save("in.webp", xmp=xmp)
    double("in.webp", "out.webp")
    assert Image.open("out.webp").info["xmp"] == xmp
