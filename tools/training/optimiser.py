"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradient covariances."""

from __future__ import annotations

from collections.abc import Iterable
from math import log

import torch
from torch import Tensor

_MOMENTUM, _VARIANCE, _COVARIANCE = 0.95, 0.99, 0.995
_REFRESH_POWER = 0.4  # n steps take n ** 0.4 new bases, which are dear and matter most at first
_MAX_SIDE = 600  # a longer side stays unrotated
_MAX_CHANGE = 3  # in deviations, so that one odd batch cannot throw a direction far
_MAX_GRADIENT = 2.0  # times the usual norm


class Soap:
    """Each parameter is a matrix, or a stack of matrices. Side -2 is the rows', and -1 the columns'.

    All state is in tensors that change in place, so that a GPU can replay a recorded `update`.
    """

    def __init__(self, parameters: Iterable[torch.nn.Parameter], decay: float) -> None:
        self._parameters, self._decay = list(parameters), decay
        self._usual_norm = torch.tensor(1e3)
        self._states = [_first_state(parameter) for parameter in self._parameters]

    def tensors(self) -> list[Tensor]:
        """All that a checkpoint needs."""
        return [self._usual_norm, *self._parameters, *(value for state in self._states for value in state.values())]

    def update(self, loss: Tensor, rate: Tensor, step: Tensor) -> None:
        """Take step number `step`, counted from 1."""
        gradients = torch.autograd.grad(loss, self._parameters)
        with torch.no_grad():
            norm = torch.nn.utils.get_total_norm(gradients)
            allowed = norm.minimum(_MAX_GRADIENT * self._usual_norm)
            self._usual_norm.lerp_(allowed, (1 / step).clamp(min=0.05))
            share, kept = allowed / norm, 1 - rate * self._decay
            unbiasing = (1 - (step * log(_VARIANCE)).exp()).sqrt() / (1 - (step * log(_MOMENTUM)).exp())
            for parameter, gradient, state in zip(self._parameters, gradients, self._states, strict=True):
                parameter.mul_(kept).addcmul_(_direction(gradient * share, state, unbiasing), rate, value=-1)

    def refresh_bases(self, step: int) -> None:
        """After each update."""
        if int(step**_REFRESH_POWER) > int((step - 1) ** _REFRESH_POWER):
            for state in self._states:
                for side in _sides(state["mean"]):
                    _change_basis(state, side)


def _sides(matrices: Tensor) -> list[int]:
    return [side for side in (-2, -1) if matrices.shape[side] <= _MAX_SIDE]


def _first_state(parameter: Tensor) -> dict[str, Tensor]:
    state = {"mean": torch.zeros_like(parameter), "square": torch.zeros_like(parameter)}
    for side in _sides(parameter):
        identity = torch.eye(parameter.shape[side]).repeat(*parameter.shape[:-2], 1, 1)
        state[f"basis{side}"], state[f"covariance{side}"] = identity, torch.zeros_like(identity)
    return state


def _direction(gradient: Tensor, state: dict[str, Tensor], unbiasing: Tensor) -> Tensor:
    """The moments are kept in the bases."""
    rotated = gradient
    for side in _sides(gradient):
        lines = gradient if side == -2 else gradient.mT
        state[f"covariance{side}"].lerp_(lines @ lines.mT, 1 - _COVARIANCE)
        rotated = _rotated(rotated, state[f"basis{side}"], side)

    mean, square = state["mean"].lerp_(rotated, 1 - _MOMENTUM), state["square"].lerp_(rotated.square(), 1 - _VARIANCE)
    direction = (mean * unbiasing).div_(square.sqrt().add_(1e-10)).clamp_(-_MAX_CHANGE, _MAX_CHANGE)
    for side in _sides(gradient):
        direction = _rotated(direction, state[f"basis{side}"].mT, side)
    return direction


def _rotated(matrices: Tensor, basis: Tensor, side: int) -> Tensor:
    return basis.mT @ matrices if side == -2 else matrices @ basis


def _change_basis(state: dict[str, Tensor], side: int) -> None:
    covariance = state[f"covariance{side}"].double()
    covariance = covariance / (covariance.amax((-2, -1), keepdim=True) + 1e-30)
    # Dead channels make it singular, on which the solver can fail to converge.
    jitter = torch.linspace(1e-11, 1e-10, covariance.shape[-1]).diag()
    basis = torch.linalg.eigh(covariance + jitter)[1].float()
    overlap = state[f"basis{side}"].mT @ basis
    state["mean"].copy_(_rotated(state["mean"], overlap, side))
    state["square"].copy_(_rotated(state["square"], overlap.square(), side))
    state[f"basis{side}"].copy_(basis)
