"""What describes measurements, as GDAL, ome-types and ImageJ read it from the result."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import ome_types
import pytest
import rasterio
import tifffile
from click.testing import CliRunner
from PIL import Image, ImageCms
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine

from sresolve.cli import main
from sresolve.errors import SresolveError
from sresolve.files.images import read_image

IMAGEJ = Path("/usr/share/java/ij.jar")
NORTH_UP, TURNED = Affine(30, 0, 600_000, 0, -20, 5_200_000), Affine(30, 4, 600_000, 3, -20, 5_200_000)


def run(line):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def write_map(bands, **options):
    count, rows, cols = bands.shape
    return rasterio.open("in.tif", "w", "GTiff", cols, rows, count, "EPSG:32632", dtype=bands.dtype, **options)


@pytest.mark.parametrize("flags", ["--scale 2", "--scale 2.3 --strip"])
@pytest.mark.parametrize("anchor", ["Area", "Point"])
@pytest.mark.parametrize("transform", [NORTH_UP, TURNED])
def test_a_map_covers_the_same_ground(noise, transform, anchor, flags):
    bands = noise(2, 11, 17, dtype="int16") // 100
    bands[0, :3, :5] = -9999
    with write_map(bands, transform=transform, nodata=-9999) as file:
        file.write(bands)
        file.update_tags(AREA_OR_POINT=anchor)
        file.update_tags(1, STATISTICS_MAXIMUM="1")
        file.descriptions, file.scales, file.offsets = ("höhe", "slope"), (0.1, 2), (5, 0)
    run(f"upscale in.tif out.tif --preset fast {flags}")
    with rasterio.open("in.tif") as before, rasterio.open("out.tif") as after:
        for corner in ((0, 0), (1, 0), (1, 1)):
            old, new = (
                file.xy(corner[1] * file.height, corner[0] * file.width, offset="ul") for file in (before, after)
            )
            assert new == pytest.approx(old, abs=1e-6)
        for name in ("crs", "nodata", "descriptions", "scales", "offsets", "dtypes"):
            assert getattr(after, name) == getattr(before, name)
        assert (after.tags()["AREA_OR_POINT"], after.tags(1)) == (anchor, {})
        assert np.array_equal(after.read_masks(), before.read_masks(out_shape=(2, *after.shape)))


@pytest.mark.parametrize("anchor", ["Area", "Point"])
def test_control_points_follow_their_pixels(double, noise, anchor):
    points = [GroundControlPoint(row, col, 100 * col, -90 * row) for row, col in ((0, 0), (8, 1.5), (3, 9))]
    with write_map(bands := noise(1, 8, 9), gcps=points) as file:
        file.update_tags(AREA_OR_POINT=anchor)
        file.write(bands)
    double("in.tif", "out.tif")
    with rasterio.open("in.tif") as before, rasterio.open("out.tif") as after:
        assert [(p.row, p.col, p.x, p.y) for p in after.gcps[0]] == [
            (2 * p.row, 2 * p.col, p.x, p.y) for p in before.gcps[0]
        ]


def test_a_mask_is_kept_and_what_lies_under_it_changes_nothing():
    valid, results = np.tri(24, 24, 3, bool), []
    for hidden in (0, 65535):
        bands = np.where(valid, np.arange(24, dtype=np.uint16) ** 2, hidden)[None]
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), write_map(bands, transform=NORTH_UP) as file:
            file.write(bands)
            file.write_mask(valid)
        run("upscale in.tif out.tif --force")
        with rasterio.open("out.tif") as after:
            results.append(after.read(1, masked=True))
    assert np.array_equal(~results[0].mask, valid.repeat(2, 0).repeat(2, 1))
    assert np.array_equal(results[0].compressed(), results[1].compressed())


def test_a_map_of_classes_keeps_its_numbers_and_its_colours(noise):
    classes = noise(1, 12, 12) % 3 * np.uint8(40)
    with write_map(classes, transform=NORTH_UP) as file:
        file.write(classes)
        file.write_colormap(1, {0: (0, 0, 0), 40: (255, 0, 0), 80: (0, 128, 255)})
    run("upscale in.tif out.tif")
    assert "GeoTIFF" in run("upscale in.tif out.png").stderr
    with rasterio.open("out.tif") as after:
        assert (set(after.read().flat), after.colormap(1)[80]) == ({0, 40, 80}, (0, 128, 255, 255))
    assert {colour for _, colour in Image.open("out.png").getcolors()} == {(0, 0, 0), (255, 0, 0), (0, 128, 255)}


def test_no_data_sets_no_range_when_the_depth_changes():
    heights = np.tile(np.linspace(0, 2000, 16, dtype=np.float32), (16, 1))
    heights[:4] = -3.4e38
    tifffile.imwrite("in.tif", heights)
    run("upscale in.tif out.tif --depth 8 --nodata -3.4e38 --report r.html")
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning), rasterio.open("out.tif") as after:
        shown = after.read(1, masked=True)
    assert (shown.min(), shown.max(), shown.mask[:8].all(), shown.mask[8:].any()) == (0, 255, True, False)


def test_nan_is_a_hole_in_data_and_is_refused_in_a_picture(noise):
    tifffile.imwrite("in.tif", np.where(np.eye(16), np.nan, noise(16, 16, dtype="float32")))
    run("upscale in.tif out.tif --report r.html")
    assert np.isnan(tifffile.imread("out.tif")).sum() == 64
    refused = CliRunner().invoke(main, ["upscale", "in.tif", "b.tif", "--content", "picture"])
    assert (refused.exit_code, "--content data" in refused.stderr) == (1, True)


@pytest.fixture
def ome_stack(noise):
    stack = noise(3, 2, 10, 14, dtype="uint16")
    facts = {"axes": "ZCYX", "PhysicalSizeX": 0.4, "PhysicalSizeY": 0.6, "PhysicalSizeXUnit": "µm", "PhysicalSizeZ": 2}
    facts |= {"Channel": {"Name": ["DAPI", "GFP"]}, "Plane": {"ExposureTime": [1.0, 2, 3, 4, 5, 6]}}
    tifffile.imwrite("in.tif", stack, ome=True, metadata=facts, byteorder=">")
    ome = ome_types.from_tiff("in.tif")
    ome.rois.append(ome_types.model.ROI(union=[ome_types.model.Point(x=3, y=4)]))
    tifffile.tiffcomment("in.tif", ome.to_xml().encode())
    return stack


def test_ome_xml_is_kept_and_made_true(double, ome_stack):
    double("in.tif", "out.tif", strip=True)
    ome = ome_types.from_tiff("out.tif", validate=True)
    pixels = ome.images[0].pixels
    assert (pixels.size_x, pixels.size_y, pixels.size_z, pixels.size_c, len(pixels.planes)) == (28, 20, 3, 2, 6)
    assert (pixels.physical_size_x, pixels.physical_size_y, pixels.physical_size_z) == (0.2, 0.3, 2)
    assert ([channel.name for channel in pixels.channels], ome.rois[0].union[0].transform.a00) == (["DAPI", "GFP"], 2)
    assert np.array_equal(tifffile.imread("out.tif")[..., ::2, ::2], ome_stack)
    assert [frame.channel for frame in read_image("in.tif").frames] == [0, 1] * 3


def test_one_plane_of_an_ome_stack_is_described_as_one(double, ome_stack):
    double("in.tif", "out.tif", frame=3, depth="float")
    pixels = ome_types.from_tiff("out.tif", validate=True).images[0].pixels
    assert (pixels.size_z, pixels.size_c, pixels.type.value) == (1, 1, "float")
    assert ([c.name for c in pixels.channels], [p.exposure_time for p in pixels.planes]) == (["GFP"], [4])
    np.testing.assert_allclose(tifffile.imread("out.tif")[::2, ::2], ome_stack[1, 1] / 65535, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"byteorder": ">"}])
def test_a_stack_with_one_directory_is_read_whole(double, noise, options):
    stack = noise(3, 2, 10, 14, dtype="uint16")
    tifffile.imwrite("in.tif", stack, truncate=True, photometric="minisblack", **options)
    double("in.tif", "out.tif")
    assert np.array_equal(tifffile.imread("out.tif")[..., ::2, ::2], stack)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:-400])
    with pytest.raises(SresolveError, match="truncated"):
        read_image("in.tif")


@pytest.mark.skipif(not (IMAGEJ.exists() and shutil.which("javac")), reason="needs Debian's libij-java and a JDK")
def test_imagej_reads_the_pixels_and_the_calibration(double, noise):
    stack, colour = noise(3, 2, 6, 8, dtype="uint16"), noise(6, 8, 3, dtype="uint16")
    tables = [np.outer(shares, np.arange(256)).astype(np.uint8) for shares in ([0.5, 0, 1], [0.2, 1, 0])]
    facts = {"unit": "cm", "axes": "ZCYX", "mode": "color", "Labels": list("abcdef"), "LUTs": tables}
    tifffile.imwrite("stack.tif", stack, imagej=True, resolution=(2, 2), resolutionunit="centimeter", metadata=facts)
    tifffile.imwrite("deep.tif", colour, photometric="rgb")
    tifffile.imwrite("rgb.tif", colour.astype(np.uint8), photometric="rgb")
    tifffile.imwrite("lut.tif", colour[..., 0].astype(np.uint8), imagej=True, colormap=tables[0] * np.uint16(256))
    for name in ("stack", "deep", "rgb", "lut"):
        double(f"{name}.tif", f"big-{name}.tif")
    double("stack.tif", "big-plane.tif", frame=3)
    program = Path(__file__).with_name("ReadWithImageJ.java")
    paths = [Path(f"big-{name}.tif").resolve() for name in ("stack", "plane", "deep", "rgb", "lut")]
    printed = subprocess.run(
        ["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, program, *paths], capture_output=True, check=True
    )
    found = [json.loads(line) for line in printed.stdout.splitlines()]
    packed = colour.astype(np.uint8).astype(int) @ [65536, 256, 1]
    for read, expected in zip(
        found, (stack, stack[1, 1], np.moveaxis(colour, 2, 0), packed, packed >> 16), strict=True
    ):
        assert np.array_equal(read["samples"], expected.repeat(2, -1).repeat(2, -2).ravel())
    assert [(f["czt"], f["pixel"], f["unit"], f["label"]) for f in found[:2]] == [
        ([2, 3, 1], 0.25, "cm", "a"),
        ([1, 1, 1], 0.25, "cm", "d"),
    ]
    assert (found[0]["red"], found[1]["red"], found[4]["red"]) == (127, 51, 127)


def test_the_content_is_found_from_the_file(noise):
    deep, profile = noise(16, 16, 3, dtype="uint16"), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    cases = [
        ("picture", deep.astype(np.uint8), {}),
        ("picture", deep, {"iccprofile": profile}),
        ("picture", deep, {"extratags": [(271, "s", 0, "A maker of scanners")]}),
        ("data", deep, {}),
        ("data", deep.astype(np.uint8), {"imagej": True}),
        ("data", deep.astype(np.uint8), {"ome": True}),
        ("data", deep.astype(np.uint8), {"photometric": "minisblack", "planarconfig": "contig"}),
        ("data", deep.astype(np.float32), {"iccprofile": profile, "photometric": "rgb"}),
        ("labels", deep[:2, :2, 0].repeat(8, 0).repeat(8, 1), {}),
    ]
    for kind, samples, options in cases:
        tifffile.imwrite("in.tif", samples, **options)
        assert json.loads(run("inspect in.tif --json").stdout)["content"] == kind
        run("upscale in.tif out.tif --force --report r.json --depth float --preset fast")
        assert json.loads(Path("r.json").read_text())[0]["findings"]["content"] == kind


@pytest.mark.parametrize("damage", [('SizeX="14"', 'SizeX="15"'), ("<Pixels", "<<Pixels")])
def test_a_damaged_description_is_left_out_with_a_note(double, ome_stack, damage):
    tifffile.tiffcomment("in.tif", tifffile.tiffcomment("in.tif").replace(*damage).encode())
    assert any("left out" in note for note in double("in.tif", "out.tif"))
    assert len(read_image("out.tif").frames) == 6


def test_each_image_of_an_ome_file_keeps_its_own_size(noise):
    images = noise(2, 10, 14, dtype="uint16"), noise(7, 9, 3)
    with tifffile.TiffWriter("in.tif", ome=True) as writer:
        writer.write(images[0], metadata={"axes": "TYX"}, subifds=1)
        writer.write(images[0][:, ::2, ::2], subfiletype=1)
        writer.write(np.moveaxis(images[1], 2, 0), photometric="rgb", planarconfig="separate")
    run("upscale in.tif out.tif --scale 3")
    run("upscale in.tif last.tif --frame 2")
    for name, shapes in (("out.tif", [(2, 30, 42), (21, 27, 3)]), ("last.tif", [(14, 18, 3)])):
        with tifffile.TiffFile(name) as result:
            assert [series.asarray().shape for series in result.series] == shapes
        assert len(ome_types.from_tiff(name, validate=True).images) == len(shapes)
