"""The degradation estimator in PyTorch. `sresolve.core.network.estimator` describes it and runs it."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch.nn import Conv2d, Linear
from torch.nn.functional import cross_entropy, silu

from sresolve.core.arrays import Floats
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.network.conditions import FREQUENCIES, MOST_BLUR, N_CONDITIONS, RESPONSE_GAIN, conditions
from sresolve.core.network.evidence import CANDIDATES, NOISES, PATCH, telling_patches
from sresolve.settings import KERNELS
from tools.training.corpus import Corpus, random_damage, random_scale
from tools.training.drawings import SIDE, gradient
from tools.training.loop import Trainable

_WIDTH, _DEPTH, _SUMMARY = 24, 3, 96
_PICTURES, _PATCHES = 14, 10
_PASSBAND = FREQUENCIES[FREQUENCIES <= 0.5]


class Estimator(Trainable):
    def __init__(self) -> None:
        super().__init__()
        self.first = Conv2d(1, _WIDTH, 5)
        self.hidden = torch.nn.ModuleList(Conv2d(_WIDTH, _WIDTH, 3) for _ in range(_DEPTH))
        self.patch_in = Linear(2 * _WIDTH + 1 + N_CONDITIONS, _SUMMARY)
        self.patch_out = Linear(_SUMMARY, 2 * _SUMMARY)
        self.picture_in = Linear(_SUMMARY, _SUMMARY)
        self.picture_out = Linear(_SUMMARY, len(CANDIDATES) + len(NOISES))
        with torch.no_grad():
            self.first.weight -= self.first.weight.mean((2, 3), keepdim=True)
            for layer in self.hidden:
                layer.weight += torch.nn.init.dirac_(torch.empty_like(layer.weight)) / 2

    def forward(self, patches: torch.Tensor, contrasts: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
        """Scores for (n_pictures, n_patches, rows, cols), given each picture's scale and JPEG damage."""
        features = self.first(patches.flatten(0, 1)[:, None]).contiguous(memory_format=torch.channels_last).relu_()
        means = [_means(features)]
        with self.low_precision():
            for layer in self.hidden:
                features = layer(features).relu_()
        energies = (torch.cat([*means, _means(features)], 1) + 0.01).log().unflatten(0, patches.shape[:2]) + 1
        described = torch.cat(
            [energies, contrasts[..., None].log() - 2, known[:, None].expand(-1, patches.shape[1], -1)], 2
        )
        values, attention = self.patch_out(silu(self.patch_in(described))).chunk(2, 2)
        return self.picture_out(silu(self.picture_in((values * attention.softmax(1)).sum(1))))

    def loss(self, corpus: Corpus, rng: np.random.Generator) -> torch.Tensor:
        kernel, noise = self._losses(corpus, _PICTURES, rng)
        return kernel + noise / 2

    def validate(self, corpus: Corpus) -> str:
        kernel, noise = self._losses(corpus, 400, np.random.default_rng(0))
        return f"cross-entropy {kernel:.3f} for the kernel, {noise:.3f} for the noise"

    def _losses(self, corpus: Corpus, count: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        examples = [_example(corpus, rng) for _ in range(count)]
        *inputs, kernels, noises = (
            torch.from_numpy(np.array(part, np.float32)) for part in zip(*examples, strict=True)
        )
        kernel_scores, noise_scores = self(*inputs).split([len(CANDIDATES), len(NOISES)], 1)
        return cross_entropy(kernel_scores, kernels), cross_entropy(noise_scores, noises)


def _means(features: torch.Tensor) -> torch.Tensor:
    """Over a channels-last view, so that the gradient stays channels-last too."""
    return features.permute(0, 2, 3, 1).float().mean((1, 2))


def _example(corpus: Corpus, rng: np.random.Generator) -> tuple[Floats, ...]:
    scale = random_scale(rng)
    degradation = random_damage(_random_kernel(rng), rng, noisy=0.25, compressed=0.25)
    high = _original(corpus, SIDE - 2 * PATCH * int(rng.integers(3)) * (scale == 2), rng)
    if rng.random() < 0.25:
        # Originals are often a little soft or grainy themselves, and that is not damage to undo.
        high = gaussian_filter(high, rng.uniform(0.3, 0.7))
        high += rng.uniform(0, 3) * rng.standard_normal(high.shape, np.float32)
    low = degradation.kernel.reduce(high, scale)
    if rng.random() < 0.12:
        # Gradients, fog and smooth measurements are soft by nature, and there is no edge in them to restore.
        smooth = gaussian_filter(low, rng.uniform(2.2, 6))
        smooth = 128 + (smooth - smooth.mean()) * rng.uniform(1, 4)
        degradation, low = (
            replace(degradation, kernel=Kernel()),
            gradient(rng, len(low)) if rng.random() < 0.4 else smooth,
        )
    wanted = conditions(Degradation(degradation.kernel), scale)
    sharpened = rng.random() < 0.14
    if sharpened:
        # Cameras sharpen, and undoing the blur beneath would swell their halos.
        amount, radius = rng.uniform(0.3, 1.5), rng.uniform(0.8, 2.0)
        low += amount * (low - gaussian_filter(low, radius))
        boost = amount * (1 - np.exp(-2 * (np.pi * radius * _PASSBAND) ** 2))
        wanted[: len(_PASSBAND)] += RESPONSE_GAIN * boost * degradation.kernel.response(scale, _PASSBAND).real[0]
    patches, contrasts = telling_patches([degradation.damage(low, rng).clip(0, 255)], _PATCHES)
    known = conditions(replace(degradation, kernel=Kernel(), noise=0.0), scale)
    excess = wanted - _candidate_conditions(scale)
    distances = np.square(np.where(sharpened & (excess > 0), 4 * excess, excess)).sum(axis=1)
    nearness = np.exp((distances.min() - distances) / 0.02)
    noise = [np.interp(degradation.noise, NOISES, share) for share in np.eye(len(NOISES))]
    patches, contrasts = np.resize(patches, (_PATCHES, PATCH, PATCH)), np.resize(contrasts, _PATCHES)
    return patches, contrasts, known, nearness / nearness.sum(), np.array(noise)


def _original(corpus: Corpus, side: int, rng: np.random.Generator) -> Floats:
    picture = corpus.crop(side, rng)
    if rng.random() < 0.3:
        # One part of a picture can mislead, as moire does.
        seam = 2 * PATCH * rng.integers(1, 4)
        picture[:, :seam] = corpus.crop(side, rng)[:, :seam]
    if rng.random() < 0.1:
        # Scans and video frames have borders that are sharper than anything in them.
        for edge in rng.permutation(4)[: rng.integers(1, 4)]:
            np.rot90(picture, edge)[: rng.integers(1, 7)] = rng.choice([0, 255, rng.uniform(0, 255)])
    return picture


def _random_kernel(rng: np.random.Generator) -> Kernel:
    kind = rng.random()
    if kind < 0.62:
        return Kernel.named(rng.choice(KERNELS, p=[0.43, 0.2, 0.22, 0.15]))
    if kind < 0.93:
        return Kernel(blur=rng.uniform(0.25, MOST_BLUR))
    return Kernel(tuple(rng.dirichlet(np.full(len(KERNELS), 0.5)).tolist()), rng.uniform(0, 1) ** 2)


@cache
def _candidate_conditions(scale: int) -> Floats:
    return np.array([conditions(Degradation(kernel), scale) for kernel in CANDIDATES])
