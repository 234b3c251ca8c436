"""What must not happen to pictures that were not cleanly reduced, and what the controls do."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

import sresolve
from sresolve.core.arrays import to_dtype
from sresolve.core.imaging.resample import bicubic


@pytest.fixture(scope="module")
def astronaut(sample_images):
    return np.asarray(Image.open(sample_images / "astronaut.png"))


def as_bytes(values):
    return to_dtype(np.asarray(values, float), np.uint8)


def through(pixels, kind, quality):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, quality=quality)
    return np.asarray(Image.open(file))


def halved(pixels):
    return bicubic(pixels, (pixels.shape[0] // 2, pixels.shape[1] // 2))


def smooth_by_nature(kind, rng):
    white = rng.normal(size=(192, 192))
    if kind == "clouds":
        clouds = gaussian_filter(white, rng.uniform(2, 4))
        return 128 + 35 * clouds / clouds.std()
    if kind == "stars":
        return 20 + gaussian_filter((white > 2.9) * 4000.0, rng.uniform(1.6, 2.4))
    y, x = np.indices(white.shape)
    return 128 + 60 * np.sin((x + rng.choice([0, 0.4]) * y) / rng.uniform(1.5, 3))


@pytest.mark.parametrize("preset", ["fast", "balanced"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["clouds", "stars", "waves"])
def test_what_is_smooth_by_nature_gains_no_visible_pattern(kind, seed, preset):
    truth = as_bytes(smooth_by_nature(kind, np.random.default_rng(seed)))
    small = halved(truth)
    ours, theirs = (
        sresolve.psnr(truth[2:-2, 2:-2], big[2:-2, 2:-2])
        for big in (sresolve.upscale(small, preset=preset), bicubic(small, truth.shape))
    )
    assert ours > min(theirs - 0.3, 40)


@pytest.mark.parametrize("preset", ["fast", "balanced"])
@pytest.mark.parametrize(("ink", "channel"), [("red", 0), ("blue", 2)])
def test_coloured_text_in_a_jpeg_gains_no_opposite_colour(ink, channel, preset):
    page = Image.new("RGB", (640, 240), "white")
    ImageDraw.Draw(page).text(
        (20, 20), "Quiet harbour 4071\nbright meadow 52\nold oak", ink, ImageFont.load_default(48)
    )
    small = through(np.asarray(page.resize((160, 60), Image.Resampling.BOX)), "jpeg", 85)
    big = sresolve.upscale(small, preset=preset, jpeg_quality=85).astype(int)
    assert (np.delete(big, channel, axis=2).min(axis=2) - big[..., channel]).max() < 60


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_damaged_grey_picture_stored_as_rgb_stays_exactly_grey(astronaut, dtype):
    grey = through(as_bytes(astronaut[..., 1] + np.random.default_rng(0).normal(0, 5, (256, 256))), "jpeg", 60)
    big = sresolve.upscale(np.dstack([grey] * 3).astype(dtype))
    assert not np.ptp(big, axis=2).any()


def test_denoise_is_the_share_of_the_noise_that_goes(astronaut):
    clean = astronaut.copy()
    clean[:, :80] = 120
    noisy = as_bytes(clean + np.random.default_rng(0).normal(0, 8, clean.shape))

    def noise_left(**options):
        luma = sresolve.upscale(noisy, 1, **options)[8:-8, 8:72] @ [0.299, 0.587, 0.114]
        return luma.std() / (noisy[:, :80] @ [0.299, 0.587, 0.114]).std()

    assert noise_left(noise=0) == noise_left(denoise=0) == pytest.approx(1, abs=0.2)
    assert noise_left(denoise=0.5) == pytest.approx(0.5, abs=0.15)
    assert noise_left(denoise=1) < noise_left() < 0.25


def test_scale_one_restores_damage_and_leaves_a_clean_picture_as_it_is(astronaut):
    small = halved(astronaut)
    assert sresolve.psnr(small, sresolve.upscale(small, 1)) > 42
    damaged = through(small, "jpeg", 40)
    assert sresolve.psnr(small, sresolve.upscale(damaged, 1)) > sresolve.psnr(small, damaged) + 1


def test_a_sharp_subject_on_a_soft_background_is_not_oversharpened(astronaut):
    truth = astronaut[..., 1]
    picture = np.tile(halved(as_bytes(gaussian_filter(truth.astype(float), 4))), (3, 3))
    picture[120:248, 120:248] = halved(truth)
    ours, theirs = (big[244:492, 244:492] for big in (sresolve.upscale(picture), bicubic(picture, (768, 768))))
    assert sresolve.psnr(truth[4:-4, 4:-4], ours) > sresolve.psnr(truth[4:-4, 4:-4], theirs) + 1


def test_a_bare_texture_is_not_wiped_away_as_noise():
    random = np.random.default_rng(0)
    stucco = sum(gaussian_filter(random.normal(size=(96, 96)), sigma) * sigma for sigma in (0.7, 1.5, 4))
    picture = as_bytes(128 + 25 * stucco / stucco.std())
    assert np.abs(halved(sresolve.upscale(picture)).astype(int) - picture).mean() < 3


def test_uneven_real_noise_leaves_no_worms(shared_data):
    bottles = np.asarray(Image.open(shared_data / "wild/noisy_bottles.png"))
    before, after = (
        np.diff(each[180:220, 200:220].astype(int)).std() for each in (bottles, halved(sresolve.upscale(bottles)))
    )
    assert after < 0.3 * before


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_jpeg_keeps_its_texture(shared_data, seed):
    truth = np.asarray(Image.open(shared_data / "b100/img_031.png"))[:256, :256]
    grain = gaussian_filter(np.random.default_rng(seed).normal(size=(128, 128, 3)), (0.6, 0.6, 0.7))
    small = through(as_bytes(halved(truth) + 5 * grain / grain.std()), "jpeg", 85)
    assert sresolve.psnr(truth, sresolve.upscale(small)) > sresolve.psnr(truth, bicubic(small, (256, 256))) - 0.3


def test_text_is_left_to_the_network_unless_a_method_is_named(tmp_path):
    page = Image.new("L", (640, 360), "white")
    lines = "\n".join(f"Quiet harbour {7**line}, bright meadow and old oak" for line in range(10))
    ImageDraw.Draw(page).text((8, 8), lines, "black", ImageFont.load_default(26))
    Image.fromarray(halved(np.asarray(page))).save(source := tmp_path / "in.png")
    default = sresolve.upscale_file(source, tmp_path / "default.png")
    named = sresolve.upscale_file(source, tmp_path / "named.png", method="gmm-pls")
    assert default["findings"]["stages"] == 0 < named["findings"]["stages"]
