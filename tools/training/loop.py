"""The training loop that all the bundled networks share: schedule, checkpoints and export."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from tools.training.optimiser import Soap
from tools.training.plan import Course

_WARM_UP = 300  # steps
_DECAYING_SHARE = 0.8  # of the steps, over which the rate falls to zero
_CHECKPOINT_STEPS = 5000
_WEIGHT_DECAY = 0.01
_UNRECORDED_STEPS = 3  # in which a GPU's libraries choose their kernels


def low_precision(network: torch.nn.Module) -> torch.autocast:
    """bfloat16 while training, on a device that has it: twice as fast there, and far slower on any other."""
    device = next(network.parameters()).device.type
    available = device == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(device, torch.bfloat16, enabled=available and network.training, cache_enabled=False)


def save_weights(path: Path, *networks: torch.nn.Module) -> None:
    np.savez(
        path, **{name: value.half().cpu().numpy() for part in networks for name, value in part.state_dict().items()}
    )


def train(
    network: torch.nn.Module,
    loss_of_batch: Callable[[], torch.Tensor],
    validate: Callable[[], str],
    course: Course,
    checkpoint: Path,
) -> None:
    """Go on from the checkpoint, if there is one. `loss_of_batch` must do all its work on the network's device."""
    optimiser, done = Soap(network.parameters(), _WEIGHT_DECAY), 0
    if checkpoint.exists():
        done, saved = torch.load(checkpoint, map_location=torch.get_default_device())
        for own, values in zip(optimiser.tensors(), saved, strict=True):
            own.detach().copy_(values)
    count = torch.tensor(float(done))

    def take_step() -> None:
        left = course.steps - count
        count.add_(1)
        rate = course.rate * (count / _WARM_UP).minimum(left / (_DECAYING_SHARE * course.steps)).clamp(max=1)
        optimiser.update(loss_of_batch(), rate, count)

    torch.manual_seed(done)
    start, stepper = time.perf_counter(), take_step
    for step in range(done + 1, course.steps + 1):
        if count.is_cuda and step == done + 1 + _UNRECORDED_STEPS:
            stepper = _recorded(take_step)
        stepper()
        optimiser.refresh_bases(step)
        if step % _CHECKPOINT_STEPS == 0 or step == course.steps:
            if not all(parameter.isfinite().all() for parameter in network.parameters()):
                raise SystemExit(f"{checkpoint.stem} diverged before step {step}; lower its rate")
            torch.save((step, optimiser.tensors()), checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            with torch.no_grad(), torch.random.fork_rng():
                torch.manual_seed(0)
                print(f"{checkpoint.stem}, step {step}, {time.perf_counter() - start:.0f} s: {validate()}", flush=True)


def _recorded(work: Callable[[], None]) -> Callable[[], None]:
    """A step is a thousand small kernels, which a GPU runs far faster than Python can start them."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay
