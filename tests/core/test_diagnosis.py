"""What is found in a picture's pixels."""

import io
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import sresolve
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.raster import Raster
from sresolve.jobs.enlarging import describe_degradation
from sresolve.jobs.simulate import degrade
from sresolve.settings import Settings


@pytest.fixture(scope="module")
def camera(sample_images):
    return np.asarray(Image.open(sample_images / "camera.png"))


def diagnosis(pixels, **options):
    return asdict(describe_degradation([Raster(np.atleast_3d(pixels))], Settings(**options)))


@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (1.4, 0), (2.1, 0), (0, 4), (0, 9)])
def test_blur_and_noise_are_estimated(camera, blur, noise):
    found = diagnosis(degrade(Raster(camera[..., None]), 2, Settings(blur=blur, noise=noise)).pixels)
    assert found["blur"] == pytest.approx(blur, abs=0.35)
    assert found["noise"] == pytest.approx(noise, abs=0.5 + noise / 4)
    assert found["jpeg_quality"] is None


@pytest.mark.parametrize("period", [5.5, 9, 23])
def test_drawn_gradients_are_neither_blurred_nor_jpegs(period):
    ramps = np.abs(np.add.outer(np.arange(128), np.arange(128) / 3) / period % 2 - 1)
    found = diagnosis(np.rint(60 + 120 * ramps).astype(np.uint8))
    assert (found["blur"], found["jpeg_quality"]) == (0, None)


@pytest.mark.parametrize(("quality", "cropped"), [(30, 0), (60, 3), (75, 0), (85, 0)])
def test_a_former_jpeg_is_recognised(sample_images, quality, cropped):
    file = io.BytesIO()
    Image.open(sample_images / "astronaut.png").save(file, "jpeg", quality=quality)
    assert diagnosis(np.asarray(Image.open(file))[cropped:, 2 * cropped :])["jpeg_quality"] == pytest.approx(
        quality, abs=1
    )


def test_a_coarse_jpeg_is_found_under_a_fine_one(sample_images):
    picture = Image.open(sample_images / "astronaut.png")
    for quality in (45, 95):
        picture.save(file := io.BytesIO(), "jpeg", quality=quality)
        picture = Image.open(file)
    frame = Raster(np.asarray(picture), jpeg=JpegDamage.of_quality(95))
    assert describe_degradation([frame], Settings()).jpeg_quality == pytest.approx(45, abs=2)


def test_the_damage_of_webp_is_found(sample_images):
    picture = Image.open(sample_images / "astronaut.png")
    picture.save(file := io.BytesIO(), "webp", quality=40)
    assert diagnosis(np.asarray(picture))["codec_error"] == 0 < diagnosis(np.asarray(Image.open(file)))["codec_error"]


@pytest.mark.parametrize("blur", [0, 1.2, 2.4])
def test_similar_crops_get_similar_estimates(sample_images, blur):
    original = np.asarray(Image.open(sample_images / "astronaut.png"))
    pixels, rng = degrade(Raster(original), 2, Settings(blur=blur)).pixels, np.random.default_rng(0)
    dithered = np.rint(pixels + rng.uniform(-0.55, 0.55, pixels.shape)).clip(0, 255).astype(np.uint8)
    blurs = [diagnosis(similar)["blur"] for similar in (pixels, pixels[3:, 5:], pixels[:-7], dithered)]
    assert np.ptp(blurs) < 0.35


def test_drawings_are_not_taken_for_former_jpegs():
    cells = np.random.default_rng(0).integers(0, 2, (48, 48), np.uint8) * 255
    for zoom in (1, 2, 4, 8):
        assert diagnosis(np.kron(cells, np.ones((zoom, zoom), np.uint8)))["jpeg_quality"] is None


def test_options_override_the_estimate(camera):
    stated = {"kernel": "box", "blur": 1.5, "noise": 3.0, "jpeg_quality": 55}
    assert diagnosis(np.dstack([camera] * 3), **stated).items() >= stated.items()


@pytest.mark.parametrize(
    ("sampling", "kernel"), [("BOX", "box"), ("NEAREST", "box"), ("BICUBIC", "bicubic"), ("LANCZOS", "bicubic")]
)
def test_with_no_estimator_a_screenshot_is_told_from_its_filtered_reduction(tmp_path, sampling, kernel):
    page = Image.new("L", (400, 200), 225)
    for line in range(6):
        ImageDraw.Draw(page).text((9, 32 * line), "Save the 14 open files as a copy?", 40, ImageFont.load_default(24))
    page.resize((200, 100), Image.Resampling[sampling]).save(tmp_path / "in.png")
    record = sresolve.upscale_file(tmp_path / "in.png", tmp_path / "out.png", preset="fast", pretrained=False)
    assert record["findings"]["degradation"]["kernel"] == kernel


def test_a_drawing_of_few_levels_keeps_its_steps():
    steps = (np.add.outer(np.arange(32) // 4, np.arange(32) // 4) % 4 * 85).astype(np.uint8)
    assert np.abs(sresolve.upscale(steps)[2::8, 2::8].astype(int) - steps[::4, ::4]).mean() < 8


def test_a_method_that_is_named_is_fitted_on_a_damaged_picture_too(sample_images, tmp_path):
    Image.open(sample_images / "brick.png").save(tmp_path / "in.jpg", quality=50)
    default, named = (
        sresolve.upscale_file(tmp_path / "in.jpg", tmp_path / "out.png", force=True, method=method)["findings"]
        for method in (None, "mlm")
    )
    assert (len(default["validation"]), len(named["validation"])) == (0, 1)
    assert named["added_db"] is not None


def test_text_with_hard_edges_keeps_its_ink():
    page = Image.fromarray(np.tile(np.linspace(150, 250, 64).astype(np.uint8)[:, None], (1, 96)))
    draw = ImageDraw.Draw(page)
    draw.fontmode = "1"
    draw.multiline_text((3, 0), "Level 2: 48 lives\n" * 5, 0)
    ink = np.asarray(page) == 0
    assert np.asarray(sresolve.upscale(page).reduce(2))[ink].mean() < 45
