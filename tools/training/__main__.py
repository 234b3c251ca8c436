"""Train the bundled networks on folders of pictures. A run resumes from what the work folder holds."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import click
import numpy as np
import torch

from sresolve.core.network.spectra import N_BANDS
from sresolve.machine import available_cores
from tools.training.enlarger import train_enlarger
from tools.training.estimator import estimates, read_cells, train_gauges, train_judge
from tools.training.loop import save_weights
from tools.training.plan import BUNDLED_PLAN, Plan, read_plan
from tools.training.scenes import Scenes, split
from tools.training.stock import Stock, Stocks, make_stocks
from tools.training.torch_networks import Judge

_FOLDER = click.Path(file_okay=False, path_type=Path)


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
    stocks = _stocks(plan, folders, sorted(fonts.rglob("*.ttf")), work_dir)
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    out_dir.mkdir(parents=True, exist_ok=True)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        _train_estimator(plan, stocks, work_dir, out_dir)
        for name in only or plan.networks:
            torch.manual_seed(0)
            network = train_enlarger(plan.networks[name], stocks, work_dir / f"{name}.npz")
            save_weights(out_dir / f"{name}.npz", network)


def _train_estimator(plan: Plan, stocks: dict[str, Stocks], work_dir: Path, out_dir: Path) -> None:
    all_stocks = [stock for by_scale in stocks.values() for stock in by_scale.values()]
    torch.manual_seed(0)
    gauges = train_gauges(plan.gauges, stocks["training"], stocks["held_out"], work_dir / "gauges.npz")
    for stock in all_stocks:
        stock.add("cells", partial(read_cells, gauges))
    torch.manual_seed(0)
    judge = Judge(gauges.n_features + N_BANDS)
    for name, judge_plan in (("judge", plan.judge), ("final_judge", plan.final_judge)):
        train_judge(judge, judge_plan, stocks, work_dir / f"{name}.npz")
        for stock in all_stocks:
            stock.add(name, partial(estimates, judge))
    save_weights(out_dir / "estimator.npz", gauges, judge)


def _stocks(plan: Plan, folders: tuple[Path, ...], fonts: list[Path], work_dir: Path) -> dict[str, Stocks]:
    training, held_out = split(folders)
    stocks: dict[str, Stocks] = {}
    for seed, (name, wanted) in enumerate(plan.stocks.items()):
        folder = work_dir / name
        if not folder.exists():
            paths = (held_out or training) if name == "held_out" else training
            scenes = Scenes(paths, fonts, wanted.drawings, np.random.default_rng(seed))
            make_stocks(folder.with_suffix(".partial"), wanted, scenes, seed)
            folder.with_suffix(".partial").rename(folder)
        stocks[name] = {scale: Stock.open(folder, scale) for scale in wanted.examples}
    return stocks


if __name__ == "__main__":
    main()
