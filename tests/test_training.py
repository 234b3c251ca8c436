"""The training tool's own kernels, against PyTorch's."""

import pytest

from sresolve.core.imaging.degradation import Degradation
from sresolve.files.weights import bundled_weights

torch = pytest.importorskip("torch", reason="the training tool needs the `train` extra")


@pytest.mark.parametrize("side", [4, 8, 12])
def test_the_hidden_layers_and_their_gradients_are_convolutions(side):
    from tools.training.fast_layers import hidden_layers

    torch.manual_seed(side)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, side, side, 5), (3, 5, 5, 3, 3), (3, 5))]
    expected = inputs[0].permute(0, 3, 1, 2)
    for weights, bias in zip(*inputs[1:], strict=True):
        expected = torch.nn.functional.conv2d(expected, weights, bias, padding=1).relu()
    results, pull = (hidden_layers(*inputs), expected.permute(0, 2, 3, 1)), torch.randn_like(inputs[0])
    ours, theirs = ((result, *torch.autograd.grad(result, inputs, pull)) for result in results)
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=0.01)


def test_a_deeper_network_starts_as_its_parent():
    from tools.training.enlarger import Enlarger

    parent, child = Enlarger(4, 16, 5), Enlarger(7, 16, 5)
    parent.load_state_dict({name: torch.tensor(value) for name, value in bundled_weights("small").items()})
    child.inherit(bundled_weights("small"))
    low = 255 * torch.rand(1, 1, 20, 20, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        child(low, Degradation(noise=3), 2), parent(low, Degradation(noise=3), 2), rtol=0, atol=0.01
    )
