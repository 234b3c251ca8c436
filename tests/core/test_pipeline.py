"""Properties of `sresolve.upscale` over sizes, dtypes, channels and scales."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

import sresolve
from sresolve.core.imaging.resample import bicubic
from sresolve.core.rendering import sections
from sresolve.settings import METHODS, PRESETS


@pytest.fixture(scope="module")
def astronaut(sample_images):
    return np.asarray(Image.open(sample_images / "astronaut.png"))


def disc(side, radius):
    y, x = np.mgrid[:side, :side] - (side - 1) / 2
    return (radius + 0.5 - np.hypot(x, y)).clip(0, 1)


@pytest.mark.parametrize("seed", range(40))
def test_any_array_keeps_its_dtype_layout_and_brightness(astronaut, seed):
    rng = np.random.default_rng(seed)
    rows, cols = np.exp(rng.uniform(0, 4, 2)).astype(int)
    dtype = np.dtype(rng.choice(["u1", "u2", ">u2", "i2", "u4", "f2", "f4", "f8"]))
    scale, channels = rng.choice([1.1, 1.5, 2, 2.7, 3, 4, 5.5, 16]), rng.integers(5)
    crop = np.dstack([astronaut, astronaut[..., 0]])[60 : 60 + rows, 60 : 60 + cols]
    values = (crop[..., :channels] if channels else crop[..., 0]) / 255
    white = 1 if dtype.kind == "f" else np.iinfo(dtype).max
    picture = (values * white).astype(dtype)
    before = picture.copy()
    options = {"method": rng.choice(list(METHODS)), "preset": rng.choice(PRESETS), "pretrained": rng.random() < 0.5}
    result = sresolve.upscale(picture, scale, content=["picture", "auto"][seed % 2], **options)
    assert result.shape == (int(rows * scale + 0.5), int(cols * scale + 0.5), *picture.shape[2:])
    assert result.dtype == dtype
    np.testing.assert_allclose(result.mean(axis=(0, 1), dtype=float) / white, values.mean(axis=(0, 1)), atol=0.015)
    assert np.array_equal(picture, before)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("method", METHODS)
def test_flat_tiny_and_noise_pictures_are_sane(method, preset):
    for value in (np.uint8(0), np.uint8(255), np.uint16(1234), np.float32(-7e-6)):
        result = sresolve.upscale(np.full((40, 40, 3), value), 2, method, preset)
        np.testing.assert_allclose(result, value, rtol=1e-6)
    for side in (3, 40):
        noise = np.random.default_rng(0).normal(size=(side, side))
        result = sresolve.upscale(noise, 2, method, preset, pretrained=False)
        ours, theirs = (np.abs(bicubic(r, noise.shape) - noise).mean() for r in (result, bicubic(noise, result.shape)))
        assert ours < 1.2 * theirs
        assert np.abs(result).max() < 2 * np.abs(noise).max()


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize("scale", [1.25, 2, 2.5, 3, 4, 7])
def test_no_scale_shifts_the_picture(scale, pretrained):
    result = sresolve.upscale(disc(48, 15), scale, preset="fast", pretrained=pretrained)
    for profile in (result.sum(axis=0), result.sum(axis=1)):
        assert np.average(np.arange(len(profile)), weights=profile) == pytest.approx(
            (len(profile) - 1) / 2, abs=0.02 * scale
        )


@pytest.mark.parametrize("options", [{}, {"scale": 1.7, "jpeg_quality": 60}, {"scale": 3, "pretrained": False}])
def test_sections_leave_no_seam(astronaut, monkeypatch, options):
    picture = np.dstack([astronaut[:130, :150], (disc(150, 60)[:130] * 255).astype(np.uint8)])
    whole = sresolve.upscale(picture, preset="fast", **options).astype(int)
    monkeypatch.setattr(sections, "SECTION_PIXELS", 100_000)
    assert np.abs(sresolve.upscale(picture, preset="fast", **options) - whole).max() <= 1


@pytest.mark.parametrize("method", METHODS)
def test_the_result_depends_on_the_seed_and_not_on_the_threads(astronaut, method):
    def enlarged(seed, threads):
        picture = astronaut[:100, :160].astype(np.float32)
        return sresolve.upscale(picture, 2, method, "fast", pretrained=False, seed=seed, threads=threads)

    first = enlarged(0, 1)
    assert np.array_equal(first, enlarged(0, 3))
    assert not np.array_equal(first, enlarged(1, 1))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "options",
    [
        {"preset": "fast", "patch_size": 2, "mixtures": 1, "latent": 1, "neighbors": 256},
        {"preset": "fast", "patch_size": 8, "mixtures": 256, "latent": 4096},
        {"preset": "paper", "patch_size": 1, "mixtures": 2},
        {"preset": "paper", "patch_size": 6, "mixtures": 3, "latent": 9, "neighbors": 1},
    ],
)
def test_extreme_options_do_no_worse_than_bicubic(astronaut, method, options):
    original = astronaut[40:168, 80:208, 1]
    small = bicubic(original, (64, 64))
    result = sresolve.upscale(small, method=method, pretrained=False, **options)
    assert sresolve.psnr(original, result) > sresolve.psnr(original, bicubic(small, (128, 128))) - 0.1


def test_the_callers_blas_settings_survive(astronaut):
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        sresolve.upscale(astronaut[:32, :32])
        assert threadpool_info() == before


@pytest.mark.parametrize("pretrained", [False, True])
def test_quality_does_not_depend_on_the_range(astronaut, pretrained):
    original = astronaut[..., 1]
    small = bicubic(original, (128, 128))

    def psnr(factor, offset, dtype):
        result = sresolve.upscale(
            (small.astype(float) * factor + offset).astype(dtype),
            preset="fast",
            pretrained=pretrained,
            content="picture",
        )
        return sresolve.psnr(original, np.rint((result.astype(float) - offset) / factor).clip(0, 255).astype(np.uint8))

    eight_bit = psnr(1, 0, np.uint8)
    for scaling in ((16, 0, np.uint16), (4e-9, 0, np.float32), (1e30, 0, np.float32), (1, 1e9, np.float64)):
        assert psnr(*scaling) > eight_bit - 0.1


def test_faint_detail_beside_bright_stars_survives():
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:96, :96]
    sky = np.sin(x / 2) * np.cos(y / 3)
    sky[8:12, 8:88:10] += rng.uniform(2000, 5000, (4, 8))
    for preset in ("fast", "balanced"):
        back = bicubic(sresolve.upscale(sky, preset=preset, content="picture"), sky.shape)
        assert np.abs(back - sky)[40:].max() < 0.2


def test_hidden_colour_changes_nothing_visible_and_leaves_no_fringe():
    rng, alpha = np.random.default_rng(0), (disc(64, 20) * 255).astype(np.uint8)
    pictures = [
        np.dstack([np.where(alpha[..., None] > 0, [200, 180, 40], rng.integers(0, 256, (64, 64, 3))), alpha])
        for _ in "ab"
    ]
    first, second = (sresolve.upscale(picture.astype(np.uint8)) for picture in pictures)
    assert np.array_equal(first[first[..., 3] > 0], second[second[..., 3] > 0])
    assert np.abs(first[first[..., 3] > 0, :3] - np.array([200, 180, 40])).max() <= 1
    assert np.all(first[disc(128, 35) > 0, 3] == 255)
    assert np.all(first[disc(128, 46) == 0, 3] == 0)


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize("kind", ["alpha", "equal luma"])
def test_alpha_and_colour_edges_come_out_sharper_than_bicubics(kind, pretrained):
    shape = np.tile(disc(48, 17), (4, 4))[..., None]
    inside, outside = ([90, 90, 90, 255], [90, 90, 90, 0]) if kind == "alpha" else ([220, 40, 40], [40, 132, 40])
    original = np.rint(shape * inside + (1 - shape) * outside).astype(np.uint8)
    small, channel = bicubic(original, (96, 96)), -1 if kind == "alpha" else 0
    ours, theirs = (
        sresolve.psnr(original[..., channel], result[..., channel])
        for result in (sresolve.upscale(small, pretrained=pretrained), bicubic(small, (192, 192)))
    )
    assert ours > theirs + 4


@pytest.mark.parametrize("name", ["mixtures", "patch_size", "latent", "neighbors", "seed", "threads", "jpeg_quality"])
def test_a_whole_number_may_be_a_float(astronaut, name):
    def enlarged(value):
        return sresolve.upscale(astronaut[:40, :40], 2, "omlm", "fast", pretrained=False, **{name: value})

    assert np.array_equal(enlarged(4.0), enlarged(4))


def test_one_bit_arrays_stay_one_bit():
    result = sresolve.upscale(disc(32, 10) > 0.5)
    assert result.dtype == bool
    assert np.mean(result != (disc(64, 20) > 0.5)) < 0.02


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (np.zeros(5), {}, "shape"),
        (np.zeros((0, 4)), {}, "shape"),
        (np.zeros((3, 40, 40)), {}, "channels"),
        (np.zeros((4, 4), complex), {}, "real numbers"),
        (np.full((4, 4), np.nan), {"content": "picture"}, "NaN"),
        (np.zeros((4, 4)), {"scale": 0.9}, "from 1 to 16"),
        (np.zeros((4, 4)), {"sharpen": 1.5}, "from 0 to 1"),
        (np.zeros((4, 4)), {"denoise": 1, "pretrained": False}, "needs the bundled networks"),
        (np.zeros((4, 4)), {"method": "cnn"}, "choose from"),
        (np.zeros((4, 4)), {"mixtures": 2.5}, "whole number"),
        (np.zeros((4, 4)), {"mixtures": "4"}, "whole number"),
        (np.zeros((4, 4)), {"seed": np.nan}, "whole number"),
        (np.zeros((4, 4)), {"kernel": np.zeros((3, 3))}, "positive sum"),
    ],
)
def test_bad_arguments_are_named(array, options, message):
    with pytest.raises(sresolve.SresolveError, match=message):
        sresolve.upscale(array, **options)


def test_a_long_strip_needs_no_more_memory_than_its_pixels_explain(astronaut):
    strip = np.tile(astronaut[:4, :, 1], 400) * np.uint16(9)
    tracemalloc.start()
    sresolve.upscale(strip, preset="fast", threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
