"""The estimator and the enlarging networks in PyTorch. `sresolve.core.network` describes them and runs them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import conv2d, pad, pixel_shuffle, silu, softplus

from sresolve.core.arrays import Floats
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.network.conditions import LEVEL, N_CONDITIONS, N_HIDDEN, N_KNOWN
from tools.training.loop import low_precision

_SIDE_WIDTH = 96  # of the side network's hidden layer


def _dense(weights: Tensor, values: Tensor) -> Tensor:
    """The last column is the bias."""
    return pad(values, (0, 1), value=1) @ weights.T


def _random(*shape: int, gain: float = 1.0) -> Parameter:
    return Parameter(torch.randn(shape) * gain / shape[-1] ** 0.5)


def _zeros(*shape: int) -> Parameter:
    return Parameter(torch.zeros(shape))


def _random_filters(count: int, n_planes: int, window: int) -> Parameter:
    offsets = torch.arange(window) - (window - 1) / 2
    taper = torch.exp(-(offsets[:, None] ** 2 + offsets**2) / 3).flatten().repeat(n_planes)
    return Parameter(torch.randn(count, len(taper)) * taper * 0.4)


def _cell_means(activations: Tensor, rim: int, cell: int) -> Tensor:
    """(n, rows, cols, channels). As a product, because its gradient is then far cheaper than a pooling's."""
    n, channels, side, _ = activations.shape
    cell_of_pixel = (torch.arange(side) - rim) // cell
    members = (cell_of_pixel == torch.arange((side - 2 * rim) // cell)[:, None]).to(activations.dtype) / cell
    strips = members.expand(n, -1, -1) @ activations.permute(0, 2, 3, 1).flatten(2)
    return members.float() @ strips.float().unflatten(2, (side, channels))


class Enlarger(torch.nn.Module):
    """Each picture of a batch gets its own weights, so the batch is one grouped convolution.

    A luma network reads and writes one plane. A chroma network reads three, in cells of 2x2, and writes the last two.
    """

    def __init__(
        self, *, depth: int, width: int, window: int, experts: int, code: int, scales: Sequence[int], chroma: bool
    ) -> None:
        super().__init__()
        self.window, self.stride, self.n_planes = window, 1 + chroma, 3 if chroma else 1
        n_taps = self.n_planes * window**2
        self.code_in = _random(_SIDE_WIDTH, N_CONDITIONS + 1, gain=1.5)
        self.code_out = _random(code + experts - 1, _SIDE_WIDTH + 1)
        self.first, self.first_by_code = _random_filters(width, self.n_planes, window), _zeros(width * n_taps, code)
        if not chroma:
            self.grid, self.grid_by_code = _zeros(width, BLOCK**2), _zeros(width, code)
        self.hidden = _zeros(depth, experts * width, 9 * width)
        self.hidden.data[:, :width] = _random(depth, width, 9 * width, gain=0.2)
        self.biases, self.film = _zeros(depth + 1, width), _zeros(2 * (depth + 1) * width, code)
        for scale in scales:
            n_outputs = (1 + chroma) * (self.stride * scale) ** 2
            self.register_parameter(f"last{scale}", _zeros(n_outputs, 9 * width))
            self.register_parameter(f"bypass{scale}", _zeros(n_outputs * n_taps, code))

    @torch.no_grad()
    def inherit(self, parent: Mapping[str, Floats]) -> None:
        """Become the same function as a network of this shape, or as one of release 0.1, which was told less."""
        old = {name: torch.tensor(value) for name, value in parent.items()}
        if old.keys() == self.state_dict().keys():
            self.load_state_dict(old)
            return
        (n_units, n_told), n_codes = old["code_in.weight"].shape, len(old["code_out.bias"])
        self.code_in[:n_units], self.code_out[:n_codes] = 0, 0
        self.code_in[:n_units, :n_told], self.code_in[:n_units, -1] = old["code_in.weight"], old["code_in.bias"]
        self.code_out[:n_codes, :n_units], self.code_out[:n_codes, -1] = old["code_out.weight"], old["code_out.bias"]
        for index, layer in enumerate(self.hidden):
            layer[: len(self.first)] = old[f"hidden.{index}"].flatten(1)
        for name, value in old.items():
            if hasattr(self, own := name.replace(".x", "")):
                getattr(self, own).copy_(value.flatten(1))

    def forward(
        self, planes: Tensor, conditions: Tensor, compressed: Tensor, counts: Mapping[int, int]
    ) -> list[Tensor]:
        """For each scale's count of the (n, planes, rows, cols) patches, the residual over bicubic.

        The first layer's border is lost, and JPEG blocks begin just inside it.
        """
        (n_layers, width), n_codes, n = self.biases.shape, self.film.shape[1], len(planes)
        side = _dense(self.code_out, silu(_dense(self.code_in, conditions))).tanh()
        code, mixture = side[:, :n_codes] / 4, pad(side[:, n_codes:] / 2, (1, 0), value=1)
        gains, shifts = (code @ self.film.T).view(n, 2, n_layers, width).unbind(1)
        gains, biases = 1 + gains, self.biases + shifts

        windows = planes.unfold(2, self.window, self.stride).unfold(3, self.window, self.stride) / LEVEL
        centre, (rows, cols) = (self.window - 1) // 2, windows.shape[2:4]
        taps = (
            (windows - windows[..., centre, centre, None, None]).permute(0, 1, 4, 5, 2, 3).reshape(n, -1, rows * cols)
        )
        first = (self.first + (code @ self.first_by_code.T).view(n, width, -1)) * gains[:, 0, :, None]
        features = (taps.mT @ first.mT).view(n, rows, cols, width)
        if self.stride == 1:
            strength = compressed[:, None] * (1 + code @ self.grid_by_code.T)
            grid = 1 + self.grid.T.view(BLOCK, 1, BLOCK, width) * strength.view(n, 1, 1, 1, 1, width)
            features = (features.view(n, rows // BLOCK, BLOCK, cols // BLOCK, BLOCK, width) * grid).view_as(features)
        features = (features + biases[:, 0, None, None]).relu_()

        hidden = torch.einsum("ne,leoi->lnoi", mixture, self.hidden.unflatten(1, (-1, width)))
        identity = torch.nn.init.dirac_(planes.new_empty(width, width, 3, 3)).flatten(1)
        hidden = hidden * gains[:, 1:].transpose(0, 1)[..., None] + identity
        with low_precision(self):
            features = features.permute(1, 2, 0, 3).reshape(1, rows, cols, n * width).permute(0, 3, 1, 2)
            for weights, bias in zip(hidden, biases[:, 1:].unbind(1), strict=True):
                kernels = weights.reshape(n * width, width, 3, 3)
                features = conv2d(features, kernels, bias.flatten(), padding=1, groups=n).relu_()
            features = features.view(n, width, rows, cols).contiguous(memory_format=torch.channels_last)
            blocks = [
                conv2d(part, getattr(self, f"last{scale}").view(-1, width, 3, 3), padding=1)
                for scale, part in zip(counts, features.split(list(counts.values())), strict=True)
            ]
        residuals = []
        parts = (values.split(list(counts.values())) for values in (taps, code))
        for scale, block, own_taps, own_code in zip(counts, blocks, *parts, strict=True):
            bypass = (own_code @ getattr(self, f"bypass{scale}").T).view(len(block), block.shape[1], -1)
            residuals.append(pixel_shuffle(block + (bypass @ own_taps).view_as(block), self.stride * scale) * LEVEL / 4)
        return residuals


class Gauges(torch.nn.Module):
    """The estimator's layers, which measure each cell of a picture."""

    def __init__(self, width: int = 32, half_width: int = 64) -> None:
        super().__init__()
        self.first = _random_filters(width, 3, 5)
        self.full = _random(width, 9 * width, gain=1.4)
        self.down = _random(half_width, 4 * width, gain=1.4)
        self.halves = _random(2, half_width, 9 * half_width, gain=1.4)
        self.n_features = 2 * width + half_width

    def forward(self, planes: Tensor) -> Tensor:
        """(n, rows, cols, features) of (n, 3, 16 * rows + 14, 16 * cols + 14) crops."""
        filters = self.first.view(-1, 3, 5, 5)
        filters = filters - pad(filters.sum((2, 3), keepdim=True), (2, 2, 2, 2))
        planes = (planes - planes.mean((2, 3), keepdim=True)).contiguous(memory_format=torch.channels_last)
        first = conv2d(planes / LEVEL, filters).relu_()
        with low_precision(self):
            full = conv2d(first, self.full.view(len(self.full), -1, 3, 3)).relu_()
            half = conv2d(full, self.down.view(len(self.down), -1, 2, 2), stride=2).relu_()
            for weights in self.halves:
                half = conv2d(half, weights.view(len(weights), -1, 3, 3)).relu_()
        means = [_cell_means(first, 5, 16), _cell_means(full, 4, 16), _cell_means(half, 0, 8)]
        return (torch.cat(means, 3) + 0.002).log() / 2 + 1


class Judge(torch.nn.Module):
    """The estimator's head, which weighs the cells' features."""

    def __init__(self, n_features: int, width: int = 160) -> None:
        super().__init__()
        self.cell_in = _random(width, n_features + N_KNOWN + 1)
        self.cell_out = _random(width, width + 1)
        self.picture_in = _random(width, width // 2 + N_KNOWN + 2)
        self.picture_mid = _random(width, width + 1)
        self.picture_out = _random(2 * N_HIDDEN, width + 1, gain=0.1)

    def forward(self, cells: Tensor, known: Tensor, counted: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the deviation of each hidden number. `counted` is (n, rows, cols), true where a cell counts."""
        cells, counted = cells.flatten(1, 2), counted.flatten(1)
        described = torch.cat([cells, known[:, None].expand(-1, cells.shape[1], -1)], 2)
        values, attention = _dense(self.cell_out, silu(_dense(self.cell_in, described))).chunk(2, 2)
        pooled = (values * attention.masked_fill(~counted[..., None], -1e4).softmax(1)).sum(1)
        amount = counted.sum(1, keepdim=True).log() / 2 - 1
        picture = silu(_dense(self.picture_in, torch.cat([pooled, known, amount], 1)))
        mean, spread = _dense(self.picture_out, picture + silu(_dense(self.picture_mid, picture))).chunk(2, 1)
        return mean, softplus(spread - 1) + 0.01
