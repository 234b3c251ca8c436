"""Steps that work strip by strip, against the same sums over whole planes."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import correlate, maximum_filter, minimum_filter

from sresolve.core.correction.restraint import restrain
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.rendering.chroma import GuidedChroma, confine


def resized(plane, shape, method):
    return np.asarray(Image.fromarray(plane).resize(shape[::-1], method))


@pytest.mark.parametrize(("noise", "taps"), [(0, [1, 2, 1]), (2, [1, 4, 6, 4, 1])])
def test_chroma_slopes_are_local_regressions_on_luma(noise, taps):
    planes = np.random.default_rng(0).normal(0, 30, (3, 150, 20)).astype(np.float32)
    window = np.outer(taps, taps)[None] / sum(taps) ** 2
    detail = planes - correlate(planes, window, mode="nearest")
    moments = correlate(detail * detail[0], window, mode="nearest")
    found = GuidedChroma.of(planes, Degradation(noise=noise), 2).slopes
    np.testing.assert_allclose(found, moments[1:] / (moments[0] + 16 + 2 * noise**2), atol=1e-4)


@pytest.mark.parametrize("scale", [2, 3])
def test_restraint_cuts_a_large_correction_to_its_share_and_leaves_a_small_one(scale):
    rng, shape = np.random.default_rng(0), (140 * scale, 24 * scale)
    low = rng.normal(100, 30, (140, 24)).astype(np.float32)
    added, correction = rng.choice(np.float32([-10, 10]), (2, *shape))
    trusted = resized(low, shape, Image.Resampling.BICUBIC) + added
    for size, allowed in ((0.1, 0.1), (0.5, 0.2), (8, 0.2)):
        corrected = trusted + size * correction
        restrain(corrected, low, trusted, max_energy_ratio=0.2**2)
        np.testing.assert_allclose(
            (corrected - trusted)[15:-15, 15:-15], allowed * correction[15:-15, 15:-15], atol=0.01
        )


@pytest.mark.parametrize(("scale", "span"), [(2, slice(0, 24)), (3, slice(4, 29)), (4, slice(7, 9))])
def test_confined_chroma_lets_only_the_stronger_colour_grow(scale, span):
    rng = np.random.default_rng(0)
    chroma = (rng.normal(0, 9, (2, 12, 10)) + rng.normal(0, 20, (2, 1, 1))).astype(np.float32)
    lowest, highest = (extreme(chroma, (1, 3, 3), mode="nearest") for extreme in (minimum_filter, maximum_filter))
    bounds = np.minimum(lowest, 2 * lowest + highest).clip(max=0), np.maximum(highest, 2 * highest + lowest).clip(0)
    enlarged = rng.normal(0, 60, (2, 12 * scale, 10 * scale)).astype(np.float32)
    expected = enlarged.clip(*(bound.repeat(scale, 1).repeat(scale, 2) for bound in bounds))[:, span]
    confine(enlarged[:, span], chroma, span, scale)
    np.testing.assert_allclose(enlarged[:, span], expected, atol=1e-4)
