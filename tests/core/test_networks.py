"""The NumPy inference against plain convolutions of the stored weights, and what the estimator finds."""

import io
from dataclasses import asdict, replace
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image
from scipy.signal import correlate
from scipy.special import expit, softmax

from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import resize
from sresolve.core.network import filters as network
from sresolve.core.network.conditions import LEVEL, N_CONDITIONS, conditions
from sresolve.core.network.estimator import scores
from sresolve.core.network.layers import Convolution, spectra_of, sweeps
from sresolve.files.weights import bundled_weights
from sresolve.jobs.enlarging import describe_degradation
from sresolve.jobs.simulate import degrade
from sresolve.settings import Settings

DAMAGED = Degradation(Kernel.named("box", 0.3), 3.0, replace(JpegDamage.of_quality(60), origin=(3, 6)))


def layer(planes, filters):
    return np.array([correlate(planes, one, "valid", "direct")[0] for one in filters])


def dense(weights, name, values):
    return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def silu(values):
    return values * expit(values)


def balanced(filters, window):
    filters = filters.reshape(-1, 1, window, window).copy()
    filters[:, 0, window // 2, window // 2] -= filters.sum(axis=(1, 2, 3))
    return filters


def plain_residual(weights, plane, degradation, scale):
    """The network as it is trained, with nothing folded."""
    code = np.tanh(dense(weights, "code_out", silu(dense(weights, "code_in", conditions(degradation, scale))))) / 4
    gains, shifts = (weights["film"] @ code).reshape(2, *weights["biases"].shape, 1, 1)
    biases, depth, window = (
        weights["biases"][..., None, None] + shifts,
        len(gains) - 1,
        round(weights["first"].shape[1] ** 0.5),
    )
    padded = np.pad(plane / LEVEL, depth + 1 + window // 2, "edge")[None].astype(float)
    features = layer(padded, balanced(weights["first"].ravel() + weights["first_by_code"] @ code, window)) * (
        1 + gains[0]
    )
    if degradation.jpeg:
        rows, cols = (
            (np.arange(n) - depth - 1 - at) % 8
            for n, at in zip(features.shape[1:], degradation.jpeg.origin, strict=True)
        )
        features *= 1 + weights["grid"][:, rows[:, None] * 8 + cols]
    features = np.maximum(features + biases[0], 0)
    for index in range(depth):
        change = layer(features, weights[f"hidden.{index}"]) * (1 + gains[index + 1]) + biases[index + 1]
        features = np.maximum(features[:, 1:-1, 1:-1] + change, 0)
    inner = slice(depth + 1, -depth - 1)
    blocks = layer(features, weights[f"last.x{scale}"])
    blocks += layer(padded, balanced(weights[f"bypass.x{scale}"] @ code, window))[:, inner, inner]
    return blocks.reshape(scale, scale, *plane.shape).transpose(2, 0, 3, 1).reshape(len(plane) * scale, -1) * LEVEL / 4


@pytest.fixture(scope="module")
def camera(sample_images):
    return np.asarray(Image.open(sample_images / "camera.png"))


@pytest.mark.parametrize(
    ("name", "degradation", "scale"),
    [
        ("small", Degradation(), 2),
        ("small", DAMAGED, 3),
        ("large", DAMAGED, 4),
        ("crisp", Degradation(Kernel.named("box")), 2),
    ],
)
def test_inference_is_the_plain_network_less_its_answer_to_a_flat_picture(camera, name, degradation, scale):
    plane, weights = camera[60:69, 100:111].astype(np.float32), bundled_weights(name)
    found = network.configure(weights, degradation, scale).enlarge(plane, (3, 6))
    residual, flat = (plain_residual(weights, p, degradation, scale) for p in (plane, np.zeros((1, 1))))
    np.testing.assert_allclose(found, resize(plane, found.shape) + residual - np.tile(flat, plane.shape), atol=0.02)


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


def test_a_tiled_enlargement_equals_an_untiled_one(camera, monkeypatch):
    plane, filters = camera[:70, :90].astype(np.float32), network.configure(bundled_weights("large"), DAMAGED, 2)
    whole = filters.enlarge(plane, (3, 6))
    monkeypatch.setattr(network, "_TILE", (27, 35))
    np.testing.assert_allclose(filters.enlarge(plane, (3, 6)), whole, atol=0.01)


def test_the_estimator_is_its_plain_network():
    rng, weights = np.random.default_rng(0), bundled_weights("estimator")
    patches, contrasts, known = (rng.normal(size=s).astype(np.float32) for s in ((3, 24, 24), 3, N_CONDITIONS))
    contrasts, described = np.exp(contrasts), []
    for patch, contrast in zip(patches, contrasts, strict=True):
        layers = [patch[None]]
        for name in ("first", "hidden.0", "hidden.1", "hidden.2"):
            layers.append(
                np.maximum(layer(layers[-1], weights[f"{name}.weight"]) + weights[f"{name}.bias"][:, None, None], 0)
            )
        means = np.r_[layers[1].mean(axis=(1, 2)), layers[-1].mean(axis=(1, 2))]
        described.append(np.r_[np.log(means + 0.01) + 1, np.log(contrast) - 2, known])
    values, attention = np.split(
        dense(weights, "patch_out", silu(dense(weights, "patch_in", np.array(described)))), 2, 1
    )
    expected = dense(
        weights, "picture_out", silu(dense(weights, "picture_in", (values * softmax(attention, 0)).sum(0)))
    )
    np.testing.assert_allclose(scores(weights, patches, contrasts, known), expected, atol=0.01)


def test_the_bundled_weights_stay_under_five_megabytes():
    assert 0 < sum(len(entry.read_bytes()) for entry in (files("sresolve.files") / "bundled").iterdir()) < 5e6


def diagnosis(pixels, **options):
    return asdict(describe_degradation([Raster(np.atleast_3d(pixels))], Settings(**options)))


@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (1.4, 0), (2.1, 0), (0, 4), (0, 9)])
def test_noise_is_estimated_and_no_blur_is_guessed(camera, blur, noise):
    found = diagnosis(degrade(Raster(camera[..., None]), 2, Settings(blur=blur, noise=noise)).pixels)
    assert found["blur"] == 0
    assert found["noise"] == pytest.approx(noise, abs=0.5 + noise / 4)
    assert found["jpeg_quality"] is None


@pytest.mark.parametrize("period", [5.5, 9, 23])
def test_drawn_gradients_are_neither_blurred_nor_jpegs(period):
    ramps = np.abs(np.add.outer(np.arange(128), np.arange(128) / 3) / period % 2 - 1)
    found = diagnosis(np.rint(60 + 120 * ramps).astype(np.uint8))
    assert (found["blur"], found["jpeg_quality"]) == (0, None)


def test_deblurring_does_not_ring_at_the_border_of_a_crop(camera):
    low = degrade(Raster(camera[..., None]), 2, Settings(blur=2.2)).pixels[..., 0].astype(np.float32)
    filters = network.configure(bundled_weights("large"), Degradation(Kernel(blur=1.1)), 2)
    truth, plain = camera[80:160, 80:160], resize(low[40:80, 40:80], (80, 80))
    border = np.pad(np.zeros((68, 68), bool), 6, constant_values=True)
    assert (
        np.square(filters.enlarge(low[40:80, 40:80]) - truth)[border].mean() < np.square(plain - truth)[border].mean()
    )


def test_a_sharp_subject_on_a_soft_background_is_a_sharp_picture(camera):
    sharp, soft = (degrade(Raster(camera[..., None]), 2, Settings(blur=blur)).pixels for blur in (0, 4))
    picture = np.tile(soft, (3, 3, 1))
    picture[120:248, 120:248] = sharp
    assert diagnosis(picture)["blur"] == 0


@pytest.mark.parametrize(("quality", "cropped"), [(30, 0), (60, 3), (75, 0), (85, 0)])
def test_a_former_jpeg_is_recognised(sample_images, quality, cropped):
    file = io.BytesIO()
    Image.open(sample_images / "astronaut.png").save(file, "jpeg", quality=quality)
    assert diagnosis(np.asarray(Image.open(file))[cropped:, 2 * cropped :])["jpeg_quality"] == pytest.approx(
        quality, abs=1
    )


def test_drawings_are_not_taken_for_former_jpegs():
    cells = np.random.default_rng(0).integers(0, 2, (48, 48), np.uint8) * 255
    for zoom in (1, 2, 4, 8):
        assert diagnosis(np.kron(cells, np.ones((zoom, zoom), np.uint8)))["jpeg_quality"] is None


def test_options_override_the_estimate(camera):
    stated = {"kernel": "box", "blur": 1.5, "noise": 3.0, "jpeg_quality": 55}
    assert diagnosis(np.dstack([camera] * 3), **stated) == stated
