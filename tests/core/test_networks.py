"""The networks' fast kernels against plain sums. tests/test_training.py holds the whole networks to PyTorch's."""

from importlib.resources import files

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.signal import correlate

from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import resize
from sresolve.core.imaging.tiles import TURNS, turned
from sresolve.core.network import conditions, filters
from sresolve.core.network.configuration import Briefing, configure
from sresolve.core.network.kernels import nearest_kernel, numbers_of
from sresolve.core.network.layers import Convolution, spectra_of, sweeps
from sresolve.core.network.spectra import log_spectra
from sresolve.files.weights import bundled_weights
from sresolve.jobs.simulate import degrade
from sresolve.settings import KERNELS, Settings


def layer(planes, filters):
    return np.array([correlate(planes, one, "valid", "direct")[0] for one in filters])


def stated(kernel, jpeg=None):
    evidence = conditions.Evidence(np.zeros(15), np.zeros(15), conditions.known_numbers(jpeg))
    return evidence.stating(conditions.KERNEL, numbers_of(kernel, 2))


def network(name, kernel, jpeg=None):
    return configure(bundled_weights(name), Briefing(stated(kernel, jpeg), 1, 1, kernel.blur), 2)


@pytest.fixture(scope="module")
def camera(sample_images):
    return np.asarray(Image.open(sample_images / "camera.png"))


@pytest.mark.parametrize("rows", range(3, 16))
def test_a_layer_is_a_correlation_at_any_height(rows):
    rng = np.random.default_rng(rows)
    planes, filters = (rng.normal(size=s).astype(np.float32) for s in ((4, rows, 3 * rng.integers(1, 6)), (5, 4, 3, 3)))
    found = Convolution(spectra_of(filters), None, planes.shape[2])(planes.transpose(1, 2, 0).copy())
    np.testing.assert_allclose(found[:, :-2].transpose(2, 0, 1), layer(planes, filters), atol=1e-4)


@pytest.mark.parametrize("rows", [1, 7, 24, 25, 61])
@pytest.mark.parametrize("depth", [1, 14])
def test_sweeps_equal_whole_layers_in_turn(rows, depth):
    rng, cols = np.random.default_rng(rows), 36
    planes = rng.normal(size=(4, rows + 2 * depth + 2, cols)).astype(np.float32)
    filters = [rng.normal(size=(n_out, 4, 3, 3)).astype(np.float32) / 5 for n_out in [4] * depth + [3]]
    floors = rng.normal(size=(depth, 4)).astype(np.float32)
    expected = planes
    for hidden, floor in zip(filters, floors, strict=False):
        expected = np.maximum(layer(expected, hidden), floor[:, None, None])
    expected, found = layer(expected, filters[-1]), np.full((rows, cols, 3), np.nan)

    def source(span, out):
        out[...] = planes[:, span].transpose(1, 2, 0)

    for span, part in sweeps(source, (rows, cols), [spectra_of(one) for one in filters], floors):
        found[span] = part
    np.testing.assert_allclose(found[:, : expected.shape[2]].transpose(2, 0, 1), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["large", "chroma"])
def test_tiles_and_crops_give_what_the_whole_gives(camera, monkeypatch, name):
    planes = np.stack([camera[at : at + 91, at : at + 101] for at in (0, 50, 100)]).astype(np.float32)
    configured = network(name, Kernel(), JpegDamage.of_quality(60))

    def enlarged(planes, origin):
        return configured.enlarge_planes(planes, origin) if name == "chroma" else configured.enlarge(planes[0], origin)

    whole = enlarged(planes, (3, 6))
    np.testing.assert_allclose(enlarged(planes[:, 1:, 5:], (2, 1))[..., 40:, 40:], whole[..., 42:, 50:], atol=0.01)
    monkeypatch.setattr(filters, "_TILE", (27, 35))
    np.testing.assert_allclose(enlarged(planes, (3, 6)), whole, atol=0.01)


def test_the_bundled_weights_stay_under_five_megabytes():
    assert 0 < sum(len(entry.read_bytes()) for entry in (files("sresolve.files") / "bundled").iterdir()) < 5e6


def test_deblurring_does_not_ring_at_the_border_of_a_crop(camera):
    low = degrade(Raster(camera[..., None]), 2, Settings(blur=2.2)).pixels[..., 0].astype(np.float32)
    filters = network("large", Kernel(blur=1.1))
    truth, plain = camera[80:160, 80:160], resize(low[40:80, 40:80], (80, 80))
    border = np.pad(np.zeros((68, 68), bool), 6, constant_values=True)
    assert (
        np.square(filters.enlarge(low[40:80, 40:80]) - truth)[border].mean() < np.square(plain - truth)[border].mean()
    )


@pytest.mark.parametrize("kernel", [*map(Kernel.named, KERNELS), Kernel(blur=0.4), Kernel(blur=1.1)])
def test_a_kernel_is_found_again_from_its_numbers(kernel):
    assert nearest_kernel(numbers_of(kernel, 2)[conditions.RESPONSE]) == kernel


@pytest.mark.parametrize("turn", TURNS)
def test_turned_evidence_is_that_of_the_turned_kernel(turn):
    y, x = np.mgrid[-4:5, -4:5]
    streak = np.exp(-((0.9 * x + 0.4 * y) ** 2) / 9 - (0.9 * y - 0.4 * x) ** 2)
    before, after = (Kernel(spread=tuple(map(tuple, s)), spread_density=2) for s in (streak, turned(streak, turn)))
    np.testing.assert_allclose(stated(before).turned(turn).mean, stated(after).mean, atol=1e-6)


def test_spectra_give_the_power_of_white_noise_and_the_direction_of_a_blur():
    noise = np.random.default_rng(0).normal(0, [[[3]], [[5]], [[5]]], (3, 334, 334)).astype(np.float32)
    white, smeared = (np.exp(4 * log_spectra(n)).mean(axis=(0, 1)) for n in (noise, gaussian_filter(noise, (0, 0, 1))))
    np.testing.assert_allclose(white, [9] * 28 + [25] * 7, rtol=0.15)
    across, _, down, _ = smeared[:28].reshape(7, 4)[3]
    assert across < down / 5
