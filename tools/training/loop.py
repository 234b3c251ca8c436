"""The training loop that all the bundled networks share: schedule, checkpoints and export."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from sresolve.core.arrays import Floats
from tools.training.corpus import Corpus
from tools.training.optimiser import Soap

_WARM_UP = 150
_DECAYING_SHARE = 0.7
_CHECKPOINT_STEPS = 1000


class Trainable(torch.nn.Module, ABC):
    @abstractmethod
    def loss(self, corpus: Corpus, rng: np.random.Generator) -> torch.Tensor:
        """On one fresh batch."""

    @abstractmethod
    def validate(self, corpus: Corpus) -> str:
        """Figures for the log, from the same samples each time."""

    def low_precision(self) -> torch.autocast:
        """bfloat16 while training, on a processor that has it: twice as fast there, and far slower on any other."""
        return torch.autocast("cpu", enabled=self.training and torch.cpu.get_capabilities().get("avx512_bf16", False))

    def arrays(self) -> dict[str, Floats]:
        """The weights, named as the product reads them."""
        return {name: value.detach().numpy() for name, value in self.state_dict().items()}


def train(
    network: Trainable, corpus: Corpus, held_out: Corpus, steps: int, rate: float, checkpoint: Path, output: Path
) -> None:
    """Go on from `checkpoint` if it exists. Each checkpoint also writes a running average of the weights."""
    optimiser = Soap(network.parameters(), decay=0.01)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.97))
    parts = {"network": network, "optimiser": optimiser, "average": average}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    start = time.perf_counter()
    for step in range(done + 1, steps + 1):
        optimiser.zero_grad()
        network.loss(corpus, np.random.default_rng(step)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.update(rate * min(step / _WARM_UP, 1, (steps + 1 - step) / (_DECAYING_SHARE * steps)), step)
        if step % 5 == 0:
            average.update_parameters(network)
        if step % _CHECKPOINT_STEPS == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save({"step": step, **{name: part.state_dict() for name, part in parts.items()}}, partial)
            partial.replace(checkpoint)
            np.savez(output, **average.module.arrays())
            with torch.no_grad():
                figures = average.module.eval().validate(held_out)
            print(f"step {step}, {time.perf_counter() - start:.0f} s: {figures}", flush=True)
