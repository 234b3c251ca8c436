"""Data and labels: what must hold of the values, over types, ranges, bands and scales."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import sresolve
from sresolve.core.diagnosis.kind import find_kind
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import bicubic
from sresolve.core.rendering import sections
from sresolve.files.models.archive import write_model
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.settings import Settings

FAST = {"preset": "fast", "content": "data"}


@pytest.fixture(scope="module")
def camera(sample_images):
    return np.asarray(Image.open(sample_images / "camera.png"), float)


def area_means(values, size):
    """The oracle: pixels cut into equal parts, which are then shared out."""
    for axis, n in enumerate(size):
        parts = np.moveaxis(values.astype(float), axis, 0).repeat(n, axis=0)
        values = np.moveaxis(parts.reshape(n, -1, *parts.shape[1:]).mean(axis=1), 0, axis)
    return values


def texture(rng, *shape):
    field = sum(gaussian_filter(rng.normal(size=shape), sigma) * sigma for sigma in (0.7, 1.5, 4))
    return (field - field.mean()) / (field.std() or 1)


def random_bands(rng):
    dtype, size = np.dtype(rng.choice(["u1", "u2", ">u2", "i2", "u4", "i4", "f4", "f8"])), rng.integers(1, 50, 2)
    bands = []
    for _ in range(rng.integers(1, 6)):
        spread = 10 ** rng.uniform(-12, 12) if dtype.kind == "f" else np.iinfo(dtype).max ** rng.uniform(0, 0.8)
        values = spread * (texture(rng, *size) + rng.choice([0, 1, 30]))
        if dtype.kind != "f":
            values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        bands.append(values.clip(0) if rng.random() < 0.3 else values)
    return np.dstack(bands).astype(dtype)


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize("seed", range(16))
def test_each_band_keeps_its_light_and_its_sign_and_knows_nothing_of_the_others(seed, pretrained):
    rng = np.random.default_rng(seed)
    bands, scale = random_bands(rng), [1, 2, 2, 3, 4, 7, 1.3, 2.5][seed % 8]
    big = sresolve.upscale(bands, scale, pretrained=pretrained, **FAST)
    assert (big.dtype, big.shape[2]) == (bands.dtype, bands.shape[2])
    for small, large in zip(np.moveaxis(bands, 2, 0), np.moveaxis(big, 2, 0), strict=True):
        precision = 1e-6 * np.abs(small).max() if bands.dtype.kind == "f" else 0
        errors = area_means(large, small.shape) - small
        if scale == int(scale):
            assert np.abs(errors).max() <= precision + 1e-5 * (bands.dtype.kind != "f")
        else:
            rounding = 0 if precision else 0.5
            assert abs(errors.mean()) <= precision + rounding / len(large)
            assert (
                np.abs(errors).mean() <= (0.02 if scale > 2 else 0.06) * small.std(dtype=float) + precision + rounding
            )
        assert large.min() >= 0 or small.min() < 0
    index = rng.integers(bands.shape[2])
    assert np.array_equal(big[..., index], sresolve.upscale(bands[..., index], scale, pretrained=pretrained, **FAST))


@pytest.mark.parametrize("scale", [2, 2.7])
@pytest.mark.parametrize("value", [np.uint16(100), np.float32(0.1), np.float64(-1e-30)])
def test_a_constant_band_stays_exactly_constant(camera, value, scale):
    bands = np.dstack([camera[:40, :40] * 200, camera[40:80, :40], np.full((40, 40), value)]).astype(value.dtype)
    assert (sresolve.upscale(bands, scale)[..., 2] == value).all()


def test_a_fourth_band_is_alpha_only_if_its_values_fit(camera):
    bands = np.dstack([camera[:40, :40] + 250] * 4).astype(np.float32)
    for content in ("auto", "picture"):
        assert sresolve.upscale(bands, content=content)[..., 3].mean() == pytest.approx(bands.mean(), abs=1)


@pytest.mark.parametrize("scale", [2, 3, 2.5])
@pytest.mark.parametrize("side", [1, 3, 12])
def test_a_sun_leaves_no_rings(side, scale):
    sky = (0.5 + 0.05 * texture(np.random.default_rng(0), 60, 60)).astype(np.float32)
    background = sky.min(), sky.max()
    sky[30 : 30 + side, 30 : 30 + side] = 5000
    big = sresolve.upscale(sky, scale)
    outside = np.ones(big.shape, bool)
    outside[(slice(int(29 * scale), int((31 + side) * scale) + 1),) * 2] = False
    assert big.min() > background[0] - 0.2
    assert big[outside].max() < background[1] + 0.2
    assert big.mean(dtype=float) == pytest.approx(sky.mean(dtype=float), rel=1e-5)


@pytest.mark.parametrize("rows", [1, 6])
@pytest.mark.parametrize("huge", [np.finfo("f4").min, np.finfo("f4").max, np.finfo("f8").min])
def test_huge_values_cost_no_precision_elsewhere(huge, rows):
    ramp = np.tile(np.linspace(100, 400, 64, dtype=huge.dtype), (64, 1))
    plain = sresolve.upscale(ramp)
    ramp[:rows, :30] = huge
    np.testing.assert_allclose(sresolve.upscale(ramp)[50:, 8:-8], plain[50:, 8:-8], atol=0.5)


def test_few_photons_keep_their_count():
    counts = np.random.default_rng(0).poisson(0.3, (64, 64)).astype(np.uint16)
    assert sresolve.upscale(counts).sum() == 4 * counts.sum()


@pytest.mark.parametrize("pretrained", [False, True])
def test_noise_stays_noise(pretrained):
    """Filaments would be detail that no linear filter of the input explains."""
    noise = np.random.default_rng(0).normal(1000, 30, (128, 128))
    big = sresolve.upscale(noise, pretrained=pretrained)
    patches = np.lib.stride_tricks.sliding_window_view(noise - 1000, (5, 5)).reshape(-1, 25)
    phase = big[4:-4:2, 4:-4:2].ravel() - 1000
    assert np.std(phase - patches @ np.linalg.lstsq(patches, phase)[0]) < 0.1 * 30


@pytest.mark.parametrize("scale", [2, 1.6])
@pytest.mark.parametrize(("dtype", "values"), [("f4", [np.nan, -3.4e38, 0]), ("i2", [-32768, 32767, 0])])
def test_holes_keep_their_outline_and_their_value_changes_nothing(dtype, values, scale):
    rng = np.random.default_rng(0)
    terrain, holes = np.rint(4 * texture(rng, 60, 70)).astype(dtype), texture(rng, 60, 70) > 0.8
    terrain[terrain == 0] = 1
    results = []
    for nodata in values:
        big = sresolve.upscale(np.where(holes, np.array(nodata, dtype), terrain), scale, nodata=nodata)
        big_holes = np.asarray(Image.fromarray(holes).resize(big.shape[::-1], Image.Resampling.NEAREST))
        assert np.array_equal(np.isnan(big) | (big == np.array(nodata, dtype)), big_holes)
        results.append(big[~big_holes])
    assert np.array_equal(results[0], results[1])


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize("options", [{"blur": 1.2}, {"kernel": "lanczos"}, {"kernel": np.outer([1, 2, 1], [1, 3, 1])}])
def test_the_result_reduced_by_a_stated_kernel_is_the_input(camera, options, pretrained):
    name = options.get("kernel", "bicubic")
    kernel = (
        Kernel.named(name, options.get("blur", 0) / 2)
        if isinstance(name, str)
        else Kernel(spread=tuple(map(tuple, name)), spread_density=2)
    )
    small = kernel.reduce(camera[40:200, 60:220] + 50, 2)
    big = sresolve.upscale(small, pretrained=pretrained, **FAST, **options)
    assert np.abs(kernel.reduce(big, 2) - small).mean() < 0.02


def test_noise_goes_only_when_an_option_says_so():
    noisy = np.random.default_rng(0).normal(0, 8, (96, 96)) + np.where(np.arange(96) < 48, 100, 300)
    kept, removed = (sresolve.upscale(noisy, **options)[:, :80].std() for options in ({}, {"denoise": 1}))
    assert kept > 8 > 2 > removed


@pytest.mark.parametrize("scale", [2, 2.5])
def test_sections_leave_no_seam_in_data(camera, monkeypatch, scale):
    whole = sresolve.upscale(camera[:130, :150], scale, **FAST)
    monkeypatch.setattr(sections, "SECTION_PIXELS", 30_000)
    np.testing.assert_allclose(sresolve.upscale(camera[:130, :150], scale, **FAST), whole, atol=0.02)


def test_data_is_worth_enlarging(camera):
    small = area_means(camera, (len(camera) // 2,) * 2)
    errors = [np.square(big - camera).mean() for big in (bicubic(small, camera.shape), sresolve.upscale(small))]
    assert 10 * np.log10(errors[0] / errors[1]) > 1.5


def test_a_saved_model_holds_each_channels_own(camera, tmp_path):
    bands = np.dstack([camera[:90, :90], camera[100:190, 100:190], np.random.default_rng(0).normal(size=(90, 90))])
    first = enlarge_frames([Raster(bands)], [(180, 180)], Settings(preset="fast"), keeps_model=True)
    write_model(first.model, tmp_path / "m.npz")
    assert np.array_equal(sresolve.upscale(bands, model=tmp_path / "m.npz"), first.frames[0])


def test_pages_of_one_channel_share_a_range_and_a_model_and_channels_do_not(camera):
    pages = [camera[:64, :64, None], 50 * camera[90:154, 90:154, None]]

    def first_page(*channels):
        frames = [Raster(page, channel=channel) for page, channel in zip(pages, channels, strict=False)]
        return enlarge_frames(frames, [(128, 128)] * len(frames), Settings(preset="fast")).frames[0]

    assert np.array_equal(first_page(0), first_page(0, 1))
    assert not np.array_equal(first_page(0), first_page(0, 0))


def blobs(rng, side):
    fields = [gaussian_filter(rng.normal(size=(side, side)), side / 16) for _ in range(7)]
    return (np.argmax(fields, axis=0) * 1009).astype(np.uint16)


@pytest.mark.parametrize("scale", [1, 1.4, 2, 3, 8])
def test_labels_are_neither_invented_nor_lost(scale):
    rng = np.random.default_rng(0)
    labels = blobs(rng, 64)
    labels[rng.integers(64, size=9), rng.integers(64, size=9)] = np.arange(1, 10)
    labels[np.arange(20), np.arange(20)] = 77
    colours = np.dstack([labels, labels % 5, labels // 7])
    big = sresolve.upscale(colours, scale, content="labels")
    assert np.array_equal(np.unique(big.reshape(-1, 3), axis=0), np.unique(colours.reshape(-1, 3), axis=0))
    assert scale > 1 or np.array_equal(big, colours)


def test_labels_match_more_pixels_than_nearest_neighbour_and_leave_holes_alone():
    truth = blobs(np.random.default_rng(1), 192)
    small = truth[1::3, 1::3]
    nearest = small.repeat(3, 0).repeat(3, 1)
    assert np.mean(sresolve.upscale(small, 3) != truth) < 0.85 * np.mean(nearest != truth)
    assert np.array_equal(sresolve.upscale(small, 3, nodata=0) == 0, nearest == 0)


def test_the_kind_is_found_from_the_samples(camera):
    rng = np.random.default_rng(0)
    y, x = np.indices((80, 80))
    cases = {
        "picture": [camera.astype(np.uint8), (blobs(rng, 96) // 1009).astype(np.uint8)],
        "data": [camera, rng.poisson(0.02, (96, 96)), (30 - np.hypot(x - 40, y - 40)).clip(0, 1), np.zeros((9, 9))],
        "labels": [blobs(rng, 96), blobs(rng, 96).astype(np.float32)],
    }
    for kind, arrays in cases.items():
        assert [find_kind([Raster(array[..., None])]) for array in arrays] == [kind] * len(arrays)
