"""The benchmark's command line."""

from __future__ import annotations

import compileall
import json
import tempfile
from pathlib import Path

import click

import sresolve
from tools.benchmark import commands, features, hot_loops, in_memory, results
from tools.benchmark.bench import Bench
from tools.benchmark.contenders import load_peers
from tools.benchmark.pictures import Pictures
from tools.options import FOLDER, data_option

SECTIONS = {
    "headline": in_memory.headline,
    "quadruple": in_memory.quadruple,
    "quality": in_memory.quality,
    "methods": in_memory.methods,
    "paper": in_memory.paper,
    "scales": in_memory.scales,
    "growth": in_memory.growth,
    "threads": in_memory.threads,
    "peak": hot_loops.peak,
    "png": commands.png,
    "startup": commands.startup,
    "kinds": commands.kinds,
    "contents": features.contents,
    "formats": features.formats,
    "pairs": features.pairs,
    "eval": commands.evaluation,
    "batch": commands.batch,
    "model": commands.model,
    "memory": commands.memory,
    "huge": commands.huge,
    "tiff": features.tiff,
    "shapes": features.shapes,
}


@click.command(epilog="\b\n" + "\n".join(f"{name:9} {section.__doc__}" for name, section in SECTIONS.items()))
@click.argument("sections", nargs=-1, type=click.Choice(tuple(SECTIONS)), metavar="[SECTION]...")
@data_option
@click.option(
    "--peer-models",
    type=FOLDER,
    envvar="SRESOLVE_PEER_MODELS",
    show_envvar=True,
    help="Holds FSRCNN_x2.pb (GitHub: Saafke/FSRCNN_Tensorflow) and ESPCN_x2.pb (fannymonori/TF-ESPCN).",
)
@click.option("--repeats", type=click.IntRange(min=1), default=3, show_default=True, help="Timed runs of each entry.")
@click.option("--shrink", type=click.IntRange(min=1), default=1, help="Divide every side by this, for a trial run.")
@click.option("--out-dir", type=Path, default="build/benchmark", show_default=True, help="For the JSON and the plot.")
def main(
    sections: tuple[str, ...], data: Path, peer_models: Path | None, repeats: int, shrink: int, out_dir: Path
) -> None:
    """Time sresolve beside its peers, in turn, and hold the medians against its budgets. By default, every section.

    Peak memory is the largest process of a command, or what a call in memory adds to the benchmark's own.
    """
    compileall.compile_dir(Path(sresolve.__file__).parent, quiet=1)  # as installing does, and did for the peers
    peers, missing = load_peers(peer_models)
    print(f"{results.machine()}; medians of {repeats}\n")
    for name, reason in missing.items():
        print(f"Missing peer: {name} ({reason})\n")
    out_dir.mkdir(parents=True, exist_ok=True)
    for name in sections or SECTIONS:
        print(f"## {name}\n", flush=True)
        races = []
        with tempfile.TemporaryDirectory() as scratch:
            for race in SECTIONS[name](Bench(Pictures(data, shrink), peers, repeats, Path(scratch))):
                print(results.as_markdown(race), flush=True)
                races.append(race)
        saved = {"machine": results.machine(), "missing": missing, "races": list(map(results.as_data, races))}
        (out_dir / f"{name}.json").write_text(json.dumps(saved, indent=2))
        if name == "headline":
            results.plot(races[-1], out_dir / "quality_against_time.png")


if __name__ == "__main__":
    main()
