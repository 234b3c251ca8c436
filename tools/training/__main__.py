"""Train the bundled networks on folders of pictures. A run resumes from what the work folder holds."""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np
import torch

from sresolve.core.network.conditions import SCALES
from sresolve.machine import available_cores
from tools.training.enlarger import brief, train_enlarger
from tools.training.estimator import train_estimator
from tools.training.loop import save_weights
from tools.training.plan import BUNDLED_PLAN, HELD_OUT, Plan, read_plan
from tools.training.scenes import Scenes, split
from tools.training.shelf import Shelf
from tools.training.stock import Stock, make_stocks

_FOLDER = click.Path(file_okay=False, path_type=Path)
_HELD_OUT_DRAWINGS = 16  # times fewer


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--plan", "plan_path", type=click.Path(exists=True, path_type=Path), default=BUNDLED_PLAN)
@click.option(
    "--only", multiple=True, help="After the estimator, train just this network. Several runs can share the work."
)
@click.option("--fonts", type=_FOLDER, default="/usr/share/fonts", help="TrueType fonts for the rendered text.")
@click.option("--work-dir", type=_FOLDER, default="build/training", help="For the examples and the checkpoints.")
@click.option("--out-dir", type=_FOLDER, default="sresolve/files/bundled")
@click.option("--threads", default=available_cores())
def main(
    folders: tuple[Path, ...],
    plan_path: Path,
    only: tuple[str, ...],
    fonts: Path,
    work_dir: Path,
    out_dir: Path,
    threads: int,
) -> None:
    plan = read_plan(plan_path)
    if not (work_dir / "stock").exists():
        _make_stocks(plan, folders, sorted(fonts.rglob("*.ttf")), work_dir / "stock")
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    out_dir.mkdir(parents=True, exist_ok=True)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        shelves = {scale: Shelf(Stock.open(work_dir / "stock", scale), list(plan.parts)) for scale in SCALES}
        parts, estimates = train_estimator(plan, shelves, work_dir)
        save_weights(out_dir / "estimator.npz", *parts)
        briefings = {scale: brief(shelf, estimates[scale]) for scale, shelf in shelves.items()}
        for name in only or plan.networks:
            network = train_enlarger(plan.networks[name], shelves, briefings, work_dir / f"{name}.pt")
            save_weights(out_dir / f"{name}.npz", network)


def _make_stocks(plan: Plan, folders: tuple[Path, ...], fonts: list[Path], folder: Path) -> None:
    (training, held_out), rng = split(folders), np.random.default_rng(0)
    usual = Scenes(training, fonts, plan.drawings, rng)
    other = Scenes(held_out or training, fonts, plan.drawings // _HELD_OUT_DRAWINGS + 1, rng)
    make_stocks(folder.with_suffix(".partial"), plan.parts, lambda name: other if name == HELD_OUT else usual)
    folder.with_suffix(".partial").rename(folder)


if __name__ == "__main__":
    main()
