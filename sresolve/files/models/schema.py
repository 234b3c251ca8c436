"""Format 3 of a model's header: a tree of nodes, each naming its kind under "is". docs/models.md describes them.

The strings here are the format. The classes may change freely, so long as each entry still reads and writes the same.
A new kind, a new choice or a new key with a default leaves older files valid. Any other change needs a new version and
a migration.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sresolve.core.converters.clusters import Cells, TableGate
from sresolve.core.converters.converter import Converter, Projection
from sresolve.core.converters.maps import LinearMaps
from sresolve.core.converters.mixture import Mixture, PosteriorGate
from sresolve.core.converters.zhang import NeighbourGate
from sresolve.core.correction.correction import Correction
from sresolve.core.correction.paper_features import PaperFeatures
from sresolve.core.correction.pixel_features import PixelFeatures
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.model import BackProjection, Chroma, Model, Restraint, Step
from sresolve.core.network.filters import FilterNetwork
from sresolve.settings import KERNELS

VERSION = 3

Node = dict[str, Any]


@dataclass(frozen=True)
class Key:
    """How one key of a node is held in memory."""

    attribute: str
    write: Callable[[Any], Any] = field(default=lambda value: to_node(value))
    read: Callable[[Any], Any] = field(default=lambda value: from_node(value))


def _choice(attribute: str, choices: Mapping[str, Any]) -> Key:
    names = {value: name for name, value in choices.items()}
    return Key(attribute, write=names.__getitem__, read=choices.__getitem__)


def _shares_by_name(blend: tuple[float, ...]) -> dict[str, float]:
    return {name: share for name, share in zip(KERNELS, blend, strict=True) if share}


def _blend(shares: Mapping[str, float]) -> tuple[float, ...]:
    if unknown := set(shares) - set(KERNELS):
        raise ValueError(f"it names the kernel {unknown.pop()!r}")
    return tuple(shares.get(name, 0.0) for name in KERNELS)


_CHROMA = {
    "bicubic": Chroma.BICUBIC,
    "guided": Chroma.GUIDED,
    "each plane": Chroma.EACH_PLANE,
    "network": Chroma.NETWORK,
}
_BACK_PROJECTION = {
    "never": BackProjection.NEVER,
    "deep": BackProjection.DEEP_PICTURES,
    "always": BackProjection.ALWAYS,
    "unknown kernel": BackProjection.UNKNOWN_KERNEL,
}

# Each kind's class, and its keys. A plain string is the attribute that holds the key's value as it is.
KINDS: dict[str, tuple[type, dict[str, Key | str]]] = {
    "model": (
        Model,
        {
            "method": "method",
            "preset": "preset",
            "scale": "scale",
            "found": "found",
            "undone": "undone",
            "steps": "steps",
            "chroma": _choice("chroma", _CHROMA),
            "chroma_steps": "chroma_steps",
            "chroma_network": "chroma_network",
            "alpha_steps": "alpha_steps",
            "back_projection": _choice("back_projection", _BACK_PROJECTION),
            "later_channels": "later_channels",
        },
    ),
    "degradation": (Degradation, {"kernel": "kernel", "noise": "noise", "jpeg": "jpeg", "codec_error": "codec_error"}),
    "kernel": (
        Kernel,
        {
            "shares": Key("blend", write=_shares_by_name, read=_blend),
            "blur": "blur",
            "spread": "spread",
            "spread_density": "spread_density",
        },
    ),
    "jpeg": (
        JpegDamage,
        {"luma_steps": "luma", "chroma_steps": "chroma", "subsampling": "subsampling", "origin": "origin"},
    ),
    "step": (
        Step,
        {
            "scale": "scale",
            "networks": "networks",
            "corrections": "corrections",
            "correction_turns": "n_correction_turns",
            "restraint": "restraint",
        },
    ),
    "restraint": (Restraint, {"free_corrections": "n_free", "max_energy_ratio": "max_energy_ratio"}),
    "network": (
        FilterNetwork,
        {
            "stride": "stride",
            "first": "first",
            "grid": "grid",
            "hidden": "hidden",
            "biases": "biases",
            "last": "last",
            "linear": "linear",
            "blur": "blur",
        },
    ),
    "correction": (Correction, {"features": "layout", "converter": "converter", "strength": "strength"}),
    "pixel_features": (
        PixelFeatures,
        {
            "scale": "step",
            "input_window": "input_window",
            "estimate_window": "estimate_window",
            "target_window": "target_window",
        },
    ),
    "paper_features": (
        PaperFeatures,
        {"patch_size": "target_window", "feature_basis": "feature_basis", "target_basis": "target_basis"},
    ),
    "converter": (
        Converter,
        {
            "projection": "projection",
            "gate": "gate",
            "maps": Key("maps", write=lambda maps: maps.matrices, read=LinearMaps),
        },
    ),
    "projection": (Projection, {"matrix": "matrix", "energies": "energies", "floor": "floor"}),
    "posterior_gate": (PosteriorGate, {"mixture": "mixture", "least_share": "least_share"}),
    "mixture": (Mixture, {"weights": "weights", "means": "means", "covariances": "covariances"}),
    "table_gate": (TableGate, {"cells": "cells", "choices": "choices"}),
    "cells": (Cells, {"centres": "centres", "signed": "signed"}),
    "neighbour_gate": (NeighbourGate, {"references": "references", "errors": "errors", "neighbours": "n_neighbors"}),
}


def to_node(value: Any) -> Any:
    """Arrays and plain values stay as they are."""
    if isinstance(value, tuple):
        return [to_node(item) for item in value]
    for kind, (own_class, _) in KINDS.items():
        if type(value) is own_class:
            return {"is": kind} | {name: key.write(getattr(value, key.attribute)) for name, key in _keys(kind).items()}
    return value


def from_node(node: Any) -> Any:
    if isinstance(node, list):
        return tuple(from_node(item) for item in node)
    if not isinstance(node, dict):
        return node
    own_class, _ = KINDS[node["is"]]
    return own_class(**{key.attribute: key.read(node[name]) for name, key in _keys(node["is"]).items() if name in node})


def _keys(kind: str) -> dict[str, Key]:
    _, keys = KINDS[kind]
    return {name: Key(key) if isinstance(key, str) else key for name, key in keys.items()}
