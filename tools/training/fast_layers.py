"""The hidden layers and their gradients through the product's own convolution, which on a CPU outruns PyTorch's."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch.nn.functional import pad

from sresolve.core.arrays import Floats
from sresolve.core.pretrained import layers
from sresolve.core.pretrained.layers import OF_INPUTS, OF_OUTPUTS, OF_WEIGHTS, SPAN, STEP, TAPS


def hidden_layers(features: torch.Tensor, weights: torch.Tensor, biases: torch.Tensor) -> torch.Tensor:
    """relu(conv(x) + b) with zero padding, for each of the (n_out, n_in, 3, 3) weights in turn.

    Features are (n, side, side, channels), with a side that four divides. They lie side by side in one plane.
    """
    count, side, _, width = features.shape
    framed = pad(features, (0, 0, 1, 1 + -(side + 2) % TAPS, 1, 1)).transpose(0, 1)
    plane: torch.Tensor = _Layers.apply(framed.reshape(side + 2, -1, width), weights, biases)
    return plane.view(side + 2, count, -1, width)[1:-1, :, 1 : side + 1].transpose(0, 1)


class _Layers(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, plane: torch.Tensor, weights: torch.Tensor, biases: torch.Tensor) -> torch.Tensor:
        context.weights, context.planes = weights.detach().numpy(), [plane.detach().numpy()]
        for layer, bias in zip(context.weights, biases.detach().numpy(), strict=True):
            floor = np.tile(-bias, (plane.shape[1], 1))
            result = _convolved(context.planes[-1], layer, -bias)
            result -= floor
            context.planes.append(_without_frames(result))
        return torch.from_numpy(context.planes[-1])

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, ...]:
        gradient, planes = gradients[0].contiguous().numpy(), context.planes
        of_weights, of_biases = [], []
        for layer in context.weights[::-1]:
            gradient = torch.ops.aten.threshold_backward(*map(torch.from_numpy, (gradient, planes.pop())), 0).numpy()
            of_weights.append(_correlation(planes[-1], gradient))
            of_biases.append(gradient.sum(axis=0).sum(axis=0))
            gradient = _convolved(gradient, layer[:, :, ::-1, ::-1].swapaxes(0, 1))
        return tuple(torch.from_numpy(np.array(part)) for part in (gradient, of_weights[::-1], of_biases[::-1]))


def _convolved(plane: Floats, weights: Floats, floor: Floats | None = None) -> Floats:
    """In the same place as the input; the frame is left with rubbish."""
    result = np.empty_like(plane)
    result[0] = result[1, 0] = result[-1] = 0
    layers.convolve(plane, layers.spectra_of(layers.stacked(weights)), floor, out=_inside(result))
    return result


def _inside(plane: Floats) -> Floats:
    """From one row down and one column across, each row running on into the next."""
    rows, cols, width = plane.shape
    return plane.reshape(-1, width)[cols + 1 :][: (rows - 2) * cols].reshape(rows - 2, cols, width)


def _without_frames(plane: Floats) -> Floats:
    side = len(plane) - 2
    patches = plane.reshape(side + 2, -1, side + 2 + -(side + 2) % TAPS, plane.shape[2])
    patches[0] = patches[-1] = patches[:, :, 0] = patches[:, :, side + 1 :] = 0
    return plane


def _correlation(plane: Floats, gradient: Floats) -> Floats:
    """The gradient of one layer's weights."""
    rows, cols, width = plane.shape
    n_bands = (rows - 2) // STEP
    inputs, outputs = (np.empty((SPAN, n_bands * cols + extra, width), np.float32) for extra in (2, 0))
    inputs[:, -2:] = 0
    bands = sliding_window_view(plane.reshape(rows, -1), SPAN, axis=0)[::STEP].mT
    np.matmul(OF_INPUTS, bands, out=inputs[:, :-2].reshape(SPAN, n_bands, -1).swapaxes(0, 1))
    wanted = _inside(gradient).reshape(n_bands, STEP, -1)
    np.matmul(OF_OUTPUTS.T, wanted, out=outputs.reshape(SPAN, n_bands, -1).swapaxes(0, 1))
    spectra = (layers.triples(inputs).mT @ layers.thirds(outputs)).sum(axis=1)
    taps: Floats = (OF_WEIGHTS.T @ spectra.reshape(SPAN, -1)).reshape(TAPS, TAPS, width, width)
    return taps.transpose(3, 2, 0, 1)
