"""The NumPy networks against the PyTorch ones, and the training tool from end to end."""

import re

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from sresolve.core.imaging.colour import analysis_matrix
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.resample import resize
from sresolve.core.network import conditions
from sresolve.core.network.configuration import Briefing, configure
from sresolve.core.network.estimator import estimate
from sresolve.core.network.kernels import numbers_of
from sresolve.core.network.spectra import N_BANDS, log_spectra
from sresolve.files.weights import bundled_weights

torch = pytest.importorskip("torch", reason="the training tool needs the `train` extra")

from tools.training import filters  # noqa: E402
from tools.training.__main__ import main  # noqa: E402
from tools.training.history import History  # noqa: E402
from tools.training.plan import BUNDLED_PLAN, read_plan  # noqa: E402
from tools.training.torch_networks import Enlarger, Gauges, Judge  # noqa: E402

PLAN = read_plan(BUNDLED_PLAN)


@pytest.fixture(scope="module")
def astronaut(sample_images):
    return np.asarray(Image.open(sample_images / "astronaut.png"), np.float32)


@pytest.fixture(scope="module")
def planes(astronaut):
    return np.moveaxis(astronaut @ analysis_matrix(3).T.astype(np.float32), 2, 0)


def loaded(network, name):
    network.load_state_dict({key: torch.tensor(bundled_weights(name)[key]) for key in network.state_dict()})
    return network.eval().requires_grad_(False)


def tensor(values):
    return torch.tensor(np.asarray(values, np.float32))[None]


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(("name", "scale"), [(n, s) for n, network in PLAN.networks.items() for s in network.batch])
def test_inference_is_the_trained_network_less_its_answer_to_a_flat_picture(planes, name, scale, compressed):
    shape, rng = PLAN.networks[name].shape, np.random.default_rng(scale)
    known = conditions.known_numbers(JpegDamage.of_quality(60) if compressed else None)
    evidence = conditions.Evidence(rng.uniform(-0.3, 0.2, 15), rng.uniform(0, 0.3, 15), known)
    ours = configure(bundled_weights(name), Briefing(evidence, 0.6, 0.8, blur=0), scale)
    theirs = loaded(Enlarger(**shape, scales=list(PLAN.networks[name].batch)), name)

    def residual(low):
        rim = 16 + (shape["window"] - 1) // 2
        padded = tensor(np.pad(low, ((0, 0), (rim, rim), (rim, rim)), "edge"))
        (result,) = theirs(
            padded, tensor(conditions.conditions(evidence, 0.6, 0.8, scale)), tensor(compressed), {scale: 1}
        )
        return result[0, :, 16 * scale : -16 * scale, 16 * scale : -16 * scale].numpy()

    low = planes[: 3 if shape["chroma"] else 1, 60:76, 100:124].copy()
    found = ours.enlarge_planes(low) if shape["chroma"] else ours.enlarge(low[0])[None]
    bicubic = resize(low[-len(found) :], found.shape[1:])
    np.testing.assert_allclose(found, bicubic + residual(low) - residual(0 * low), atol=0.03)


def test_the_estimator_is_the_trained_one(planes):
    windows, known = [planes[:, 20:98, 60:138], planes[:, 100:178, 30:108]], np.float32([0.5, 0.7, 1, 0.6])
    gauges = loaded(Gauges(), "estimator")
    cells = torch.cat([gauges(torch.tensor(np.stack(windows))), torch.tensor(log_spectra(np.stack(windows)))], 3)
    cells = cells.flatten(0, 1)[None]
    judge = loaded(Judge(gauges.n_features + N_BANDS), "estimator")
    mean, deviation = judge(cells, tensor(known), torch.ones(cells.shape[:3], dtype=bool))
    found = estimate(bundled_weights("estimator"), windows, known)
    np.testing.assert_allclose([found.mean, found.deviation], [mean[0], deviation[0]], atol=2e-3)


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_a_history_has_the_pixels_and_the_numbers_of_the_products_kernel(astronaut, scale):
    scene, kernel = astronaut[:192, :192].copy(), Kernel.named("box", 0.6)
    history = History(scene, scale, np.random.default_rng(0))
    history.defocus(0.6, uneven=False)
    history.sample(filters.resizer_taps("box", scale, scale))
    expected = kernel.reduce(np.ascontiguousarray(scene[..., 0]), scale)
    np.testing.assert_allclose(history.picture[4:-4, 4:-4, 0], expected[4:-4, 4:-4], atol=0.1)
    np.testing.assert_allclose(history.hidden_numbers()[conditions.KERNEL], numbers_of(kernel, scale), atol=0.01)


def test_a_target_keeps_what_the_shares_leave(astronaut):
    history = History(astronaut, 2, np.random.default_rng(0))
    history.defocus(0.8, uneven=False)
    blurred = history.picture.copy()
    history.sample(filters.resizer_taps("bicubic", 2, 2))
    history.add_noise(most=18)
    assert np.array_equal(history.target(sharpen=1, denoise=1), astronaut)
    np.testing.assert_allclose(history.target(0, 1)[9:-9, 9:-9], blurred[9:-9, 9:-9], atol=1)
    grain = [np.std(history.target(1, denoise) - astronaut) for denoise in (0, 0.5)]
    assert 0.2 * grain[0] < grain[1] < 0.6 * grain[0]


def test_a_small_plan_runs_from_end_to_end_and_resumes(sample_images, tmp_path):
    text = re.sub(r"steps = [\d_]+", "steps = 2", BUNDLED_PLAN.read_text())
    text = re.sub(r"drawings = [1-9].*", "drawings = 2", text)
    text = re.sub(r"examples = .*", "examples = { 2 = 24, 3 = 8, 4 = 8 }", text)
    (tmp_path / "plan.toml").write_text(re.sub(r"parent = .*", "", text))  # a shallow clone lacks the parents
    (tmp_path / "in").mkdir()
    Image.open(sample_images / "astronaut.png").resize((400, 400)).save(tmp_path / "in/a.png")
    line = f"{tmp_path}/in --plan {tmp_path}/plan.toml --work-dir {tmp_path}/work --out-dir {tmp_path}/out"
    first, again = (
        CliRunner().invoke(main, line.split() + only, catch_exceptions=False) for only in ([], ["--only", "small"])
    )
    assert ("chroma0, step 2" in first.stdout, again.stdout) == (True, "")
    for name in ("estimator", *PLAN.networks):
        with np.load(tmp_path / "out" / f"{name}.npz") as made:
            assert {key: made[key].shape for key in made} == {key: a.shape for key, a in bundled_weights(name).items()}
