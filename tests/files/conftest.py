"""The file layer alone. Repeating each pixel takes the place of the enlargement, so results can be checked exactly."""

import numpy as np
import pytest

from sresolve.files.formats import FileOptions
from sresolve.files.output import draft_output, write_image
from sresolve.jobs.upscale import Job, plan_job
from sresolve.settings import Settings


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def double():
    """Write `source` at twice its size, and return the notes for the user."""

    def run(source, destination, **choices):
        options = FileOptions(**choices)
        opened, sizes, target, *_ = plan_job(Job(source, destination, Settings(), options))
        draft = draft_output(opened.name, opened.decode(options.max_pixels, options.nodata), sizes, target, options)
        repeated = [frame.pixels.repeat(2, 0).repeat(2, 1) for frame in draft.picture.frames]
        write_image(destination, draft.with_pixels(repeated), options.quality)
        return draft.notes

    return run


@pytest.fixture
def noise():
    random = np.random.default_rng(0)

    def make(*shape, dtype="uint8"):
        if np.dtype(dtype).kind == "f":
            return random.random(shape).astype(dtype)
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)

    return make
