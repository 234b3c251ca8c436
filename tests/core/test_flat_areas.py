"""Leaving flat areas out changes nothing that can be seen."""

import numpy as np
import pytest
from PIL import Image

import sresolve
from sresolve.core.rendering import flat_areas


@pytest.mark.parametrize(("seed", "preset", "scale"), [(0, "balanced", 2), (1, "fast", 3), (2, "balanced", 4)])
def test_the_result_is_that_of_the_whole_plane(sample_images, monkeypatch, seed, preset, scale):
    random, photograph = np.random.default_rng(seed), np.asarray(Image.open(sample_images / "camera.png"))
    page = np.full((403, 517), 230, np.uint8)
    page[300:] = 90
    for top, left in [(0, 470), *random.integers(350, size=(2, 2))]:
        page[top : top + 40, left : left + 47] = photograph[60:100, 90:137]
    shapes = []
    flat_areas.enlarge_busy_parts(page.astype("f4"), 1, lambda part, _: shapes.append(part.size) or part)
    assert sum(shapes) < 0.5 * page.size
    in_parts = sresolve.upscale(page, scale, preset=preset)
    monkeypatch.setattr(flat_areas, "_MOST_COST", 0)
    assert np.abs(in_parts.astype(int) - sresolve.upscale(page, scale, preset=preset)).max() <= 1
