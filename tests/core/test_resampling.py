"""Resampling, kernels and JPEG damage against independent implementations."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from sresolve.core.imaging import resample
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage, compress
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.tiles import TURNS, add_windows, cut, mean_over_turns, sliding, turned
from sresolve.core.rendering.back_projection import back_project
from sresolve.jobs.simulate import degrade
from sresolve.settings import Settings

INNER = np.s_[12:-12, 12:-12]  # Pillow treats borders differently


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0, 255, shape).astype(np.float32)


def through_jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "jpeg", quality=quality)
    return Image.open(file)


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_reduction_reproduces_the_benchmark_files(shared_data, scale):
    paths = sorted((shared_data / "set5").glob("*.png"))
    assert len(paths) == 5
    for path in paths:
        original = np.asarray(Image.open(path))
        rows, cols = original.shape[0] // scale, original.shape[1] // scale
        expected = np.asarray(Image.open(shared_data / "set5_matlab_lr" / f"x{scale}" / path.name))
        assert np.array_equal(resample.bicubic(original[: rows * scale, : cols * scale], (rows, cols)), expected)


@pytest.mark.parametrize("size", [(45, 60), (67, 101), (180, 240), (301, 333)])
@pytest.mark.parametrize("name", ["BICUBIC", "LANCZOS"])
def test_resize_agrees_with_pillow(size, name):
    plane = noise(90, 120)
    found = resample.resize(plane, size, resample.CUBIC if name == "BICUBIC" else resample.LANCZOS)
    expected = np.asarray(Image.fromarray(plane).resize(size[::-1], Image.Resampling[name]))
    np.testing.assert_allclose(found[INNER], expected[INNER], atol=1e-3)


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("name", ["bicubic", "box", "lanczos"])
def test_named_kernels_with_blur_agree_with_pillow_and_scipy(scale, name):
    plane = noise(40 * scale, 44 * scale)
    blurred = Image.fromarray(ndimage.gaussian_filter(plane, 1.3))
    expected = np.asarray(blurred.resize((44, 40), Image.Resampling[name.upper()]))
    np.testing.assert_allclose(Kernel.named(name, 1.3 / scale).reduce(plane, scale)[INNER], expected[INNER], atol=1e-2)


def test_a_measured_spread_is_a_convolution_about_its_middle():
    plane, spread = noise(99, 99), np.array([[0, 1, 0], [0, 4, 3], [2, 0, 0]]) / 10
    kernel = Kernel(spread=tuple(map(tuple, spread)), spread_density=3)
    expected = ndimage.convolve(plane, spread, mode="nearest")[1::3, 1::3]
    np.testing.assert_allclose(kernel.reduce(plane, 3), expected, atol=1e-3)


@pytest.mark.parametrize("quality", [20, 75, 90])
def test_jpeg_damage_is_libjpegs(sample_images, quality):
    pixels = np.asarray(Image.open(sample_images / "camera.png"))[:101, :77]
    file, damage = through_jpeg(pixels, quality), JpegDamage.of_quality(quality)
    assert damage.luma == tuple(file.quantization[0])
    assert damage.quality == quality
    # Integer arithmetic in libjpeg tips a few coefficients over to the next step.
    assert np.median(np.abs(compress(pixels.astype(np.float32), damage.luma).clip(0, 255) - file)) < 0.5


def test_simulated_colour_jpeg_is_far_nearer_to_a_real_one_than_to_the_clean_picture(sample_images):
    original = Raster(np.asarray(Image.open(sample_images / "astronaut.png")))
    clean = degrade(original, 2, Settings()).pixels
    real = np.asarray(through_jpeg(clean, 50), float)
    simulated = degrade(original, 2, Settings(jpeg_quality=50)).pixels
    assert np.square(simulated - real).mean() < np.square(clean - real).mean() / 8


def test_back_projection_brings_the_reduction_nearer_to_the_input():
    degradation, low = Degradation(Kernel.named("box")), noise(30, 40)
    estimate = resample.resize(low, (90, 120))
    before = np.abs(degradation.kernel.reduce(estimate, 3) - low).mean()
    back_project(estimate, low, degradation, 3, rounded=False)
    assert np.abs(degradation.kernel.reduce(estimate, 3) - low).mean() < before / 5


@pytest.mark.parametrize("degradation", [Degradation(noise=6.0), Degradation(jpeg=JpegDamage.of_quality(30))])
def test_back_projection_does_not_put_damage_back(sample_images, degradation):
    truth = np.asarray(Image.open(sample_images / "camera.png"), np.float32)
    low, estimate = degradation.apply(truth, 2, np.random.default_rng(0)), truth.copy()
    back_project(estimate, low, degradation, 2, rounded=True)
    damage = np.square(low - degradation.kernel.reduce(truth, 2)).mean()
    assert np.square(estimate - truth).mean() < damage / 20


@pytest.mark.parametrize(("size", "step"), [(3, 1), (4, 2), (5, 3)])
def test_adding_windows_is_the_transpose_of_cutting_them(size, step):
    region, patches = noise(6 * step + size, 8 * step + size), noise(size, size, 7, 9, seed=1)
    assert np.vdot(sliding(region, size, step), patches) == pytest.approx(
        np.vdot(region, add_windows(patches, step)), 1e-5
    )


def test_the_eight_turns_differ_and_are_each_undone():
    plane = noise(5, 7)
    assert len({turned(plane, turn).tobytes() for turn in TURNS}) == 8
    np.testing.assert_allclose(mean_over_turns(8, lambda turn: turned(plane, turn).copy()), plane, rtol=1e-6)


@pytest.mark.parametrize("seed", range(30))
def test_a_cut_repeats_the_edge_wherever_it_lies(seed):
    rng, plane = np.random.default_rng(seed), noise(4, 5)
    starts, lengths = rng.integers(-8, 9, 2), rng.integers(1, 12, 2)
    expected = np.pad(plane, 20, "edge")[20 + starts[0] :, 20 + starts[1] :][: lengths[0], : lengths[1]]
    assert np.array_equal(cut(plane, tuple(map(slice, starts, starts + lengths, strict=True))), expected)
