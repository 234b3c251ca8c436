"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradient covariances."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM, _VARIANCE, _COVARIANCE = 0.95, 0.99, 0.995
_REFRESH = 100  # steps between new bases
_EARLY_REFRESHES = (1, 3, 6, 12, 25, 50)
_COVARIANCE_EVERY = 2  # steps; more often costs time and gains nothing
_MAX_SIDE = 600  # a longer side stays unrotated
_MAX_CHANGE = 3  # in deviations, so that one odd batch cannot throw a direction far


class Soap(torch.optim.Optimizer):
    """Each parameter is a matrix, or a stack of matrices."""

    def __init__(self, parameters: Iterable[torch.nn.Parameter], decay: float) -> None:
        super().__init__(parameters, {"decay": decay})

    @torch.no_grad()
    def update(self, rate: float, step: int) -> None:
        """Take step number `step`, counted from 1."""
        for group in self.param_groups:
            for parameter in group["params"]:
                change = _direction(parameter.grad, self.state[parameter], step)
                parameter.mul_(1 - rate * group["decay"]).sub_(change, alpha=rate)


def _direction(gradient: torch.Tensor, state: dict[str, Any], step: int) -> torch.Tensor:
    """The moments are kept in the bases. Side -2 is the rows', and -1 the columns'."""
    sides = [side for side in (-2, -1) if gradient.shape[side] <= _MAX_SIDE]
    if not state:
        state.update(mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        for side in sides:
            identity = torch.eye(gradient.shape[side], device=gradient.device).repeat(*gradient.shape[:-2], 1, 1)
            state[f"basis{side}"], state[f"covariance{side}"] = identity, torch.zeros_like(identity)

    rotated = gradient
    for side in sides:
        if step % _COVARIANCE_EVERY == 0 or step < _REFRESH:
            lines = gradient if side == -2 else gradient.mT
            state[f"covariance{side}"].lerp_(lines @ lines.mT, 1 - _COVARIANCE**_COVARIANCE_EVERY)
        if step % _REFRESH == 0 or step in _EARLY_REFRESHES:
            _change_basis(state, side)
        rotated = _rotated(rotated, state[f"basis{side}"], side)

    mean = state["mean"].lerp_(rotated, 1 - _MOMENTUM) / (1 - _MOMENTUM**step)
    square = state["square"].lerp_(rotated.square(), 1 - _VARIANCE) / (1 - _VARIANCE**step)
    direction = mean.div_(square.sqrt_().add_(1e-10)).clamp_(-_MAX_CHANGE, _MAX_CHANGE)
    for side in sides:
        direction = _rotated(direction, state[f"basis{side}"].mT, side)
    return direction


def _rotated(matrices: torch.Tensor, basis: torch.Tensor, side: int) -> torch.Tensor:
    return basis.mT @ matrices if side == -2 else matrices @ basis


def _change_basis(state: dict[str, Any], side: int) -> None:
    covariance = state[f"covariance{side}"].double()
    covariance = covariance / (covariance.amax((-2, -1), keepdim=True) + 1e-30)
    # Dead channels make it singular, on which the solver can fail to converge.
    jitter = torch.linspace(1e-11, 1e-10, covariance.shape[-1], device=covariance.device).diag()
    basis = torch.linalg.eigh(covariance + jitter)[1].float()
    overlap = state[f"basis{side}"].mT @ basis
    state["mean"] = _rotated(state["mean"], overlap, side)
    state["square"] = _rotated(state["square"], overlap.square(), side)
    state[f"basis{side}"] = basis
