"""From each older version's tree to the next one's. Arrays stand in the tree itself here."""

from __future__ import annotations

from collections.abc import Callable
from math import isqrt

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.files.models.schema import Node

_KERNELS_OF_VERSION_2 = ("bicubic", "box", "lanczos", "aliased")


def _from_version_1(model: Node) -> Node:
    """Its converters blended all their maps."""
    for enlarger in model["enlargers"] + model["chroma_enlargers"]:
        for stage in enlarger["stages"]:
            stage["converter"]["least_share"] = 0.0
    return model


def _from_version_2(model: Node) -> Node:
    degradation = _degradation(model["degradation"])
    if model["literal"]:
        chroma, back_projection = "bicubic", "never"
    else:
        chroma = "each plane" if model["chroma_enlargers"] else "guided"
        back_projection = "always" if model["back_projects"] else "deep"
    return {
        "is": "model",
        "method": model["method"],
        "preset": model["preset"],
        "scale": model["scale"],
        "found": degradation,
        "undone": degradation,
        "steps": [_step(enlarger) for enlarger in model["enlargers"]],
        "chroma": chroma,
        "chroma_steps": [_step(enlarger) for enlarger in model["chroma_enlargers"]],
        "chroma_network": None,
        "back_projection": back_projection,
        "later_channels": [],
    }


def _degradation(old: Node) -> Node:
    kernel, jpeg = old["kernel"], old["jpeg"]
    return old | {
        "kernel": kernel | {"shares": dict(zip(_KERNELS_OF_VERSION_2, kernel["blend"], strict=True))},
        "codec_error": 0.0,
        "jpeg": jpeg and jpeg | {"luma_steps": jpeg["luma"], "chroma_steps": jpeg["chroma"]},
    }


def _step(enlarger: Node) -> Node:
    return {
        "is": "step",
        "scale": enlarger["scale"],
        "networks": [_network(enlarger["network"])] * enlarger["network_turns"] if enlarger["network"] else [],
        "corrections": [_correction(stage) for stage in enlarger["stages"]],
        "correction_turns": enlarger["stage_turns"],
        "restraint": {
            "is": "restraint",
            "free_corrections": enlarger["free_stages"],
            "max_energy_ratio": enlarger["restraint"],
        },
    }


def _network(old: Node) -> Node:
    """It held floors, the negatives of each layer's bias plus what the earlier biases add to that layer."""
    width, scale, window = len(old["first"]), isqrt(len(old["linear"])), isqrt(old["first"].shape[1])
    hidden = np.array([_unstacked(matrix) for matrix in old["hidden"]])
    biases = -old["floors"].astype(float)
    biases[1:] += np.einsum("loiyx,li->lo", hidden.astype(float), old["floors"][:-1])
    return {
        "is": "network",
        "stride": 1,
        "first": old["first"].reshape(width, 1, window, window),
        "grid": None if old["grid"] is None else old["grid"].transpose(0, 2, 1),
        "hidden": hidden,
        "biases": biases.astype(np.float32),
        "last": _unstacked(old["last"]).reshape(1, scale, scale, width, 3, 3),
        "linear": old["linear"].reshape(1, scale, scale, 1, window, window),
        "blur": old["blur"],
    }


def _unstacked(matrix: Floats) -> Floats:
    """(n_out, n_in, 3, 3) from (3 * n_out, 3 * n_in), whose rows went by the taps' column and columns by their row."""
    return matrix.reshape(3, len(matrix) // 3, 3, -1).transpose(1, 3, 2, 0)


def _correction(stage: Node) -> Node:
    layout, converter, gate = stage["layout"], stage["converter"], stage["converter"]["gate"]
    if gate["is"] == "mixture":
        gate = {"is": "posterior_gate", "mixture": gate, "least_share": converter["least_share"]}
    elif gate["is"] == "neighbour_gate":
        gate = gate | {"neighbours": gate["n_neighbors"]}
    return {
        "is": "correction",
        "features": layout | {"scale": layout["step"], "patch_size": layout["target_window"]},
        "converter": converter | {"gate": gate},
        "strength": stage["strength"],
    }


MIGRATIONS: dict[int, Callable[[Node], Node]] = {1: _from_version_1, 2: _from_version_2}
