"""The three metrics against scikit-image, a plain convolution and the published description of VSNR."""

import math
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import correlate1d
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from sresolve.core.imaging.raster import Raster
from sresolve.core.metrics import psnr, ssim, vsnr
from sresolve.core.metrics.convention import Convention, luma, score
from sresolve.core.metrics.wavelet import HIGH_TAPS, LOW_TAPS, gather, level_strengths
from sresolve.core.parallel import workers
from sresolve.errors import SettingsError

METRICS = (psnr, ssim, vsnr)


def noisy_pair(seed, shape, dtype=np.uint8, peak=255):
    rng = np.random.default_rng(seed)
    reference = np.sin(rng.normal(0, 0.2, shape).cumsum(axis=0)) * 0.4 + 0.5
    candidate = (reference + rng.normal(0, 0.05, shape)).clip(0, 1)
    return (reference * peak).astype(dtype), (candidate * peak).astype(dtype)


def wang_ssim(reference, candidate, peak):
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": peak}
    channel_axis = 2 if reference.ndim == 3 else None
    return structural_similarity(reference.astype(float), candidate.astype(float), channel_axis=channel_axis, **options)


@pytest.mark.parametrize("shape", [(11, 11), (26, 27, 3), (75, 523), (139, 41, 4)])
@pytest.mark.parametrize(("dtype", "peak"), [(np.uint8, 255), (np.uint16, 4095), (np.float32, 1e-6), (np.float64, 1)])
def test_psnr_and_ssim_equal_scikit_image(shape, dtype, peak):
    reference, candidate = noisy_pair(sum(shape), shape, dtype, peak)
    expected = peak_signal_noise_ratio(reference.astype(float), candidate.astype(float), data_range=peak)
    assert psnr(reference, candidate, data_range=peak) == pytest.approx(expected, abs=1e-9)
    assert ssim(reference, candidate, data_range=peak) == pytest.approx(wang_ssim(reference, candidate, peak), abs=1e-5)


def test_ssim_is_accurate_far_from_zero():
    reference, candidate = (pixels + 300 for pixels in noisy_pair(0, (40, 40), np.float64, 1))
    assert ssim(reference, candidate, data_range=1) == pytest.approx(wang_ssim(reference, candidate, 1), abs=1e-4)


@pytest.mark.parametrize(("step", "expected"), [(16, 39.2243), (32, 27.6572)])
def test_vsnr_equals_a_separate_implementation(step, expected):
    # The check values come from another NumPy implementation of the author's MATLAB release.
    y, x = np.indices((128, 128))
    reference = (48 + (x**2 + 3 * y**2 + 5 * x * y) // 64 % 160).astype(np.uint8)
    assert vsnr(reference, reference // step * step + step // 2) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("size", [(128, 128), (160, 1056)])
def test_tiled_wavelet_equals_a_plain_convolution(size):
    plane = coarse = np.random.default_rng(1).uniform(0, 255, size)
    filters = [(np.r_[taps[:0:-1], taps], phase) for phase, taps in enumerate((LOW_TAPS, HIGH_TAPS))]
    expected = []
    for level in range(1, 6):
        halves = [correlate1d(coarse, taps, 0, mode="mirror")[phase::2] for taps, phase in filters]
        coarse, *details = (correlate1d(h, taps, 1, mode="mirror")[:, p::2] for h in halves for taps, p in filters)
        expected.append(math.sqrt(sum(band.var() for band in details)) / 2**level)
    strengths = level_strengths(lambda rows, cols: gather(plane.astype(np.float32), rows, cols), size, 5)
    np.testing.assert_allclose(strengths, expected, rtol=1e-4)


@pytest.mark.parametrize(("size", "padding"), [((9, 40), ((60, 59), (44, 44))), ((131, 160), ((15, 14), (0, 0)))])
def test_vsnr_pads_by_mirroring(size, padding):
    pair = noisy_pair(2, size)
    assert vsnr(*pair) == pytest.approx(vsnr(*(np.pad(pixels, padding, mode="reflect") for pixels in pair)))


@pytest.mark.parametrize("metric", METRICS)
def test_depth_threads_and_equal_channels_change_nothing(metric):
    pair = noisy_pair(3, (150, 600))
    with workers(1):
        expected = metric(*pair)
    with workers(2):
        assert metric(*pair) == expected
    assert metric(*(pixels.astype(np.uint16) * 257 for pixels in pair)) == pytest.approx(expected, rel=1e-4)
    assert metric(*(np.dstack([pixels] * 3) for pixels in pair)) == pytest.approx(expected, rel=1e-4)


def test_equal_invisible_and_undefined_cases():
    reference, candidate = noisy_pair(4, (64, 64))
    assert [metric(reference, reference) for metric in METRICS] == [math.inf, 1, math.inf]
    faint = reference.copy()
    faint[5, 5] += 1
    assert vsnr(reference, faint) == math.inf
    for level in (0, 90):
        flat = np.full_like(reference, level)
        assert vsnr(flat, flat) == math.inf
        assert math.isnan(vsnr(flat, candidate))


@pytest.mark.parametrize("metric", METRICS)
def test_bad_arguments_are_refused(metric):
    with pytest.raises(SettingsError, match=r"\(20, 20\) and \(20, 21\)"):
        metric(np.zeros((20, 20), np.uint8), np.zeros((20, 21), np.uint8))
    with pytest.raises(SettingsError, match="give data_range"):
        metric(np.zeros((20, 20)), np.zeros((20, 20)))


def test_scoring_needs_less_memory_than_the_pictures_do():
    pair = [Raster(np.tile(pixels, (8, 8, 1))) for pixels in noisy_pair(5, (200, 256, 3))]
    tracemalloc.start()
    with workers(1):
        score(*pair, Convention())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(frame.pixels.nbytes for frame in pair)


def test_luma_is_scikit_images_rounded(sample_images):
    pixels = np.asarray(Image.open(sample_images / "astronaut.png"))
    np.testing.assert_array_equal(luma(pixels)[..., 0], np.floor(rgb2ycbcr(pixels)[..., 0] + 0.5))


def test_conventions_choose_channels_and_border():
    reference, candidate = noisy_pair(6, (40, 50, 3))
    frames = Raster(reference), Raster(candidate)
    assert score(*frames, Convention("rgb", 0)).psnr == psnr(reference, candidate)
    assert score(*frames, Convention("luma", 3)).ssim == ssim(luma(reference)[3:-3, 3:-3], luma(candidate)[3:-3, 3:-3])
    assert math.isnan(score(*frames, Convention("luma", 15)).ssim)
    with pytest.raises(SettingsError, match="leaves nothing of 50x40"):
        score(*frames, Convention("luma", 20))


def test_hidden_colour_is_ignored_and_alpha_is_not():
    reference, candidate = noisy_pair(7, (30, 30, 3))
    clear, opaque = np.zeros((30, 30), np.uint8), np.full((30, 30), 255, np.uint8)

    def with_alpha(pixels, alpha):
        return Raster(np.dstack([pixels, alpha]), has_alpha=True)

    assert score(with_alpha(reference, clear), with_alpha(candidate, clear), Convention()).psnr == math.inf
    assert score(with_alpha(reference, opaque), Raster(reference), Convention()).psnr == math.inf
    assert score(with_alpha(reference, opaque), with_alpha(reference, clear), Convention()).psnr < 30


def test_a_candidate_is_brought_to_the_references_depth_and_colours():
    reference, candidate = noisy_pair(8, (30, 30, 1))
    deep_colour = np.repeat(candidate, 3, axis=2).astype(np.uint16) * 257
    expected = score(Raster(reference), Raster(candidate), Convention())
    np.testing.assert_equal(vars(score(Raster(reference), Raster(deep_colour), Convention())), vars(expected))


def test_float_scores_do_not_depend_on_the_unit():
    pair = noisy_pair(9, (30, 30, 1), np.float32, 1)
    usual, tiny = (score(*(Raster(pixels * unit) for pixels in pair), Convention()) for unit in (1, 1e-6))
    assert tiny.psnr == pytest.approx(usual.psnr, abs=1e-3)
    assert usual.psnr == pytest.approx(psnr(*(p[2:-2, 2:-2] for p in pair), data_range=pair[0].max()), abs=1e-3)
