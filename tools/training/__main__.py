"""Train one of the bundled networks: `python -m tools.training NAME FOLDER`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import click
import torch

from sresolve.core import parallel
from sresolve.files.weights import bundled_weights
from tools.training.corpus import Corpus, crisp_case, damaged_case, split
from tools.training.enlarger import Enlarger
from tools.training.estimator import Estimator
from tools.training.loop import Trainable, train


def _crisp() -> Enlarger:
    network = Enlarger(depth=12, width=32, window=7, cases=crisp_case, scales=[2])
    network.inherit(bundled_weights("large"))
    return network


# The network, its steps and its peak learning rate.
PLANS: dict[str, tuple[Callable[[], Trainable], int, float]] = {
    "small": (lambda: Enlarger(depth=4, width=16, window=5), 24_000, 8e-3),
    "large": (lambda: Enlarger(depth=8, width=32, window=7, cases=damaged_case), 40_000, 3.5e-3),
    "crisp": (_crisp, 38_000, 2e-3),
    "estimator": (Estimator, 30_000, 3e-3),
}
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(PLANS)))
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--fonts", type=_FOLDER, default="/usr/share/fonts", help="TrueType fonts for the rendered text.")
@click.option("--checkpoints", type=_FOLDER, default="build/checkpoints", help="A run resumes from here.")
@click.option("--out-dir", type=_FOLDER, default="sresolve/files/bundled")
@click.option("--steps", type=int, help="Instead of the plan's.")
@click.option("--rate", type=float, help="Instead of the plan's.")
@click.option("--threads", default=1)
def main(
    name: str,
    folder: Path,
    fonts: Path,
    checkpoints: Path,
    out_dir: Path,
    steps: int | None,
    rate: float | None,
    threads: int,
) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    build, planned_steps, planned_rate = PLANS[name]
    training, held_out = split(folder)
    for directory in (checkpoints, out_dir):
        directory.mkdir(parents=True, exist_ok=True)
    with parallel.workers(1):
        corpora = Corpus.load(training, sorted(fonts.rglob("*.ttf"))), Corpus.load(held_out or training)
        paths = checkpoints / f"{name}.pt", out_dir / f"{name}.npz"
        train(build(), *corpora, steps or planned_steps, rate or planned_rate, *paths)


if __name__ == "__main__":
    main()
