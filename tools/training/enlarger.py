"""The filter network in PyTorch. `sresolve.core.network.filters` describes it and runs it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn import Linear, Parameter, ParameterDict
from torch.nn.functional import conv2d, pixel_shuffle, silu

from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import BLOCK, JpegDamage, origin_from
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.resample import resize
from sresolve.core.network.conditions import LEVEL, N_CONDITIONS, SCALES, conditions
from sresolve.core.network.layers import Weights
from tools.training.corpus import Corpus, any_case, one_behind
from tools.training.loop import Trainable

_SIDE = 48  # of a training patch, in input pixels
_MARGIN = 6  # input pixels around it, so that the reduction's own border stays outside
_RIM = 2  # of a patch, where the padding counts for too much
_PATCHES_PER_GROUP = 6  # which share one degradation
_GROUPS = 3
_CODE = 32
_ERROR_POWER = 0.7  # at 1 the hardest patches crowd out the rest; at 0.5 it pays to guess at moire
_VALIDATION = {
    "bicubic": (Degradation(), 2),
    "blur": (Degradation(Kernel(blur=0.75)), 2),
    "aliased": (Degradation(Kernel.named("aliased")), 2),
    "jpeg": (Degradation(jpeg=JpegDamage.of_quality(60)), 2),
    "4x": (Degradation(), 4),
}

Cases = Callable[[np.random.Generator], tuple[Degradation, int]]


class Enlarger(Trainable):
    def __init__(
        self, depth: int, width: int, window: int, cases: Cases = any_case, scales: Sequence[int] = SCALES
    ) -> None:
        super().__init__()
        self.cases = cases
        self.code_in, self.code_out = Linear(N_CONDITIONS, _CODE), Linear(_CODE, _CODE)
        self.first = Parameter(torch.randn(width, window**2) * _taper(window) * 0.4)
        self.first_by_code = Parameter(torch.zeros(width * window**2, _CODE))
        self.grid = Parameter(torch.zeros(width, BLOCK**2))
        self.hidden = torch.nn.ParameterList(torch.randn(width, width, 3, 3) * 0.1 / width**0.5 for _ in range(depth))
        self.biases = Parameter(torch.zeros(depth + 1, width))
        self.film = Parameter(torch.zeros(2 * (depth + 1) * width, _CODE))
        self.last = ParameterDict({f"x{s}": torch.zeros(s * s, width, 3, 3) for s in scales})
        self.bypass = ParameterDict({f"x{s}": torch.zeros(s * s * window**2, _CODE) for s in scales})
        self.window = window

    @torch.no_grad()
    def inherit(self, parent: Weights) -> None:
        """Become the same function as a shallower network. A layer of zeros passes its input on."""
        depth, width = len(self.hidden), self.biases.shape[1]
        n_given = len(parent["biases"]) - 1
        places = np.arange(n_given) * depth // n_given + 1
        state = {name: torch.tensor(parent[name]) for name in self.state_dict() if not name.startswith("hidden")}
        state |= {f"hidden.{index}": torch.zeros_like(self.hidden[0]) for index in range(depth)}
        state |= {f"hidden.{to - 1}": torch.tensor(parent[f"hidden.{index}"]) for index, to in enumerate(places)}
        biases, film = torch.zeros_like(self.biases), torch.zeros(2, depth + 1, width * _CODE)
        biases[[0, *places]], film[:, [0, *places]] = state["biases"], state["film"].view(2, n_given + 1, -1)
        self.load_state_dict(state | {"biases": biases, "film": film.view(-1, _CODE)})

    def forward(self, low: torch.Tensor, degradation: Degradation, scale: int) -> torch.Tensor:
        """The residual over bicubic for (n, 1, rows, cols) patches, less the first layer's border."""
        code = self.code_out(silu(self.code_in(torch.from_numpy(conditions(degradation, scale))))).tanh() / 4
        gains, shifts = (self.film @ code).view(2, *self.biases.shape)
        gains, biases = 1 + gains, self.biases + shifts
        first = (self.first + (self.first_by_code @ code).view_as(self.first)) * gains[0][:, None]
        bypass = (self.bypass[f"x{scale}"] @ code).view(scale**2, -1) / 4
        low = (low - low.mean((2, 3), keepdim=True)) / LEVEL
        windows = low[:, 0].unfold(1, self.window, 1).unfold(2, self.window, 1).flatten(3)
        features = windows @ _zero_sum(first).T
        if degradation.jpeg:
            origin = origin_from((self.window // 2,) * 2, degradation.origin)
            rows, cols = ((torch.arange(n) - at) % BLOCK for n, at in zip(features.shape[1:3], origin, strict=True))
            features = features * (1 + self.grid.T[rows[:, None] * BLOCK + cols])
        features = (features + biases[0]).relu_().permute(0, 3, 1, 2)
        identity = torch.nn.init.dirac_(torch.empty_like(self.hidden[0]))
        hidden = torch.stack(list(self.hidden)) * gains[1:, :, None, None, None] + identity
        with self.low_precision():
            for weights, bias in zip(hidden, biases[1:], strict=True):
                features = conv2d(features, weights, bias, padding=1).relu_()
            blocks = conv2d(features, self.last[f"x{scale}"] / 4, padding=1)
        return pixel_shuffle(blocks + (windows @ _zero_sum(bypass).T).permute(0, 3, 1, 2), scale) * LEVEL

    def loss(self, corpus: Corpus, rng: np.random.Generator) -> torch.Tensor:
        losses = []
        for _ in range(_GROUPS):
            degradation, scale = self.cases(rng)
            errors, _ = self._errors(corpus, degradation, scale, _PATCHES_PER_GROUP, rng)
            # Heavier damage leaves larger errors, which would otherwise crowd out the clean case.
            weight = 1.0 if degradation == Degradation() and scale == 2 else 0.7
            losses.append(weight * (errors + 2).pow(_ERROR_POWER).mean() / 3)
        return torch.stack(losses).mean()

    def validate(self, corpus: Corpus) -> str:
        gains = []
        for name, (degradation, scale) in _VALIDATION.items():
            if f"x{scale}" not in self.last:
                continue
            errors, bicubic = self._errors(corpus, degradation, scale, 64, np.random.default_rng(0))
            gains.append(f"{name} {10 * ((bicubic + 1) / (errors + 1)).log10().mean():+.3f}")
        return ", ".join(gains) + " dB over bicubic"

    def _errors(
        self, corpus: Corpus, degradation: Degradation, scale: int, count: int, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each patch's mean squared error, and bicubic's."""
        side = (_SIDE + 2 * _MARGIN) * scale
        high = np.stack([corpus.crop(side, rng) for _ in range(count)])
        low = np.stack([one_behind(degradation, rng).apply(crop, scale, rng) for crop in high]).clip(0, 255)
        wanted = _shaved(torch.from_numpy(high - resize(low, (side, side))), (_MARGIN + _RIM) * scale)
        skipped = _MARGIN - self.window // 2
        degradation = degradation.with_origin(origin_from((skipped, skipped), degradation.origin))
        found = _shaved(self(_shaved(torch.from_numpy(low), skipped)[:, None], degradation, scale)[:, 0], _RIM * scale)
        return (found - wanted).square().mean((1, 2)), wanted.square().mean((1, 2))


def _shaved(patches: torch.Tensor, border: int) -> torch.Tensor:
    return patches[..., border:-border, border:-border]


def _zero_sum(filters: torch.Tensor) -> torch.Tensor:
    """Balanced at the centre tap, so that brightness does not matter."""
    centre = torch.arange(filters.shape[1]) == filters.shape[1] // 2
    return filters - filters.sum(1, keepdim=True) * centre


def _taper(window: int) -> torch.Tensor:
    offsets = torch.arange(window) - window // 2
    return torch.exp(-(offsets[:, None] ** 2 + offsets**2) / 2.0).flatten()
