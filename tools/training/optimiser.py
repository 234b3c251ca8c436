"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradient covariances."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM, _VARIANCE = 0.95, 0.99
_REFRESH = 40  # steps between new bases
_MAX_SIDE = 400  # a longer side stays unrotated


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[torch.nn.Parameter], decay: float) -> None:
        super().__init__(parameters, {"decay": decay})

    @torch.no_grad()
    def update(self, rate: float, step: int) -> None:
        """Take step number `step`, counted from 1."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    change = _direction(parameter.grad.reshape(len(parameter), -1), self.state[parameter], step)
                    parameter.mul_(1 - rate * group["decay"]).sub_(change.view_as(parameter), alpha=rate)


def _direction(gradient: torch.Tensor, state: dict[str, Any], step: int) -> torch.Tensor:
    sides = [side for side in (0, 1) if gradient.shape[1] > 1 and gradient.shape[side] <= _MAX_SIDE]
    if not state:
        state.update(mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        for side in sides:
            state[f"covariance{side}"] = torch.zeros(gradient.shape[side], gradient.shape[side])
            state[f"basis{side}"] = torch.eye(gradient.shape[side])

    def rotated(matrix: torch.Tensor, back: bool = False) -> torch.Tensor:
        for side in sides:
            basis = state[f"basis{side}"].T if back else state[f"basis{side}"]
            matrix = matrix @ basis if side else basis.T @ matrix
        return matrix

    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].lerp_(rotated(gradient).square_(), 1 - _VARIANCE)
    spread = (state["square"] / (1 - _VARIANCE**step)).sqrt_().add_(1e-10)
    direction = rotated(rotated(state["mean"]) / spread, back=True) / (1 - _MOMENTUM**step)
    for side in sides:
        lines = gradient.T if side else gradient
        covariance = state[f"covariance{side}"].addmm_(lines, lines.T, beta=_VARIANCE, alpha=1 - _VARIANCE)
        if step % _REFRESH == 0 or step in (2, 5, 10, 20):
            basis = torch.linalg.eigh(covariance.double())[1].float()
            # The variances follow their directions into the new basis.
            overlap = (state[f"basis{side}"].T @ basis).square_()
            state["square"] = state["square"] @ overlap if side else overlap.T @ state["square"]
            state[f"basis{side}"] = basis
    return direction
