"""The training loop that all the bundled networks share: schedule, checkpoints and export."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from tools.training.optimiser import Soap

_WARM_UP = 300  # steps
_DECAYING_SHARE = 0.8  # of the steps, over which the rate falls to zero
_CHECKPOINT_STEPS = 2000
_WEIGHT_DECAY = 0.01
_MAX_GRADIENT = 2.0  # times the usual norm


def low_precision(network: torch.nn.Module) -> torch.autocast:
    """bfloat16 while training, on a device that has it: twice as fast there, and far slower on any other."""
    device = next(network.parameters()).device.type
    available = device == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(device, torch.bfloat16, enabled=network.training and available)


def save_weights(path: Path, *networks: torch.nn.Module) -> None:
    np.savez(
        path, **{name: value.half().cpu().numpy() for part in networks for name, value in part.state_dict().items()}
    )


def train(
    network: torch.nn.Module,
    loss_of_batch: Callable[[np.random.Generator], torch.Tensor],
    validate: Callable[[], str],
    steps: int,
    rate: float,
    output: Path,
) -> None:
    """Go on from the checkpoint beside `output`, if there is one. Each checkpoint also writes the weights."""
    optimiser, checkpoint = Soap(network.parameters(), _WEIGHT_DECAY), output.with_suffix(".pt")
    done, usual_norm = 0, None
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=next(network.parameters()).device)
        done, usual_norm = saved["step"], saved["usual_norm"]
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
    start = time.perf_counter()
    for step in range(done + 1, steps + 1):
        optimiser.zero_grad()
        loss_of_batch(np.random.default_rng(step)).backward()
        limit = _MAX_GRADIENT * (usual_norm or np.inf)
        norm = min(float(torch.nn.utils.clip_grad_norm_(network.parameters(), limit, error_if_nonfinite=True)), limit)
        usual_norm = 0.95 * (usual_norm or norm) + 0.05 * norm
        optimiser.update(rate * min(step / _WARM_UP, 1, (steps + 1 - step) / (_DECAYING_SHARE * steps)), step)
        if step % _CHECKPOINT_STEPS == 0 or step == steps:
            save_weights(output, network)
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({"step": step, "usual_norm": usual_norm, **state}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            with torch.no_grad():
                print(f"{output.stem}, step {step}, {time.perf_counter() - start:.0f} s: {validate()}", flush=True)
