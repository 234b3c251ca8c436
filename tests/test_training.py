"""The training tool, where PyTorch is installed."""

import pytest

from sresolve.core.imaging.degradation import Degradation
from sresolve.files.weights import bundled_weights

torch = pytest.importorskip("torch", reason="the training tool needs the `train` extra")


def test_a_deeper_network_starts_as_its_parent():
    from tools.training.enlarger import Enlarger

    parent, child = Enlarger(4, 16, 5).eval(), Enlarger(7, 16, 5).eval()
    parent.load_state_dict({name: torch.tensor(value) for name, value in bundled_weights("small").items()})
    child.inherit(bundled_weights("small"))
    low = 255 * torch.rand(1, 1, 20, 20, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        child(low, Degradation(noise=3), 2), parent(low, Degradation(noise=3), 2), rtol=0, atol=0.01
    )
