"""Fixtures that the whole suite shares."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """The folder of scoring sets and format samples, which is too large and too mixed in licence to commit."""
    folder = os.environ.get("SRESOLVE_DATA")
    if not folder:
        pytest.skip("set SRESOLVE_DATA to the folder that holds set5/, formats/ and the other test data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def sample_images() -> Path:
    return Path(__file__).resolve().parents[1] / "sample_images"
