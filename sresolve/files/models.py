"""Model files: a NumPy .npz archive of plain arrays, and one JSON entry that says how they fit together.

The tags below and the field names of their classes are the format. Changing either needs a new version and a
migration from the old one.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sresolve.core.arrays import Array
from sresolve.core.converters.clusters import Cells, NeighbourGate, TableGate
from sresolve.core.converters.converter import Converter, Projection
from sresolve.core.converters.mixture import Mixture
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.paper_features import PaperFeatures
from sresolve.core.imaging.pixel_features import PixelFeatures
from sresolve.core.model import Enlarger, Model
from sresolve.core.pretrained.network import FilterNetwork
from sresolve.core.stage import Stage
from sresolve.errors import SettingsError, SresolveError
from sresolve.files.atomic import write_atomically

FORMAT_VERSION = 2  # 1 lacks `Converter.least_share`, whose default gives what it gave
_HEADER = "sresolve"
_CLASSES: dict[str, type] = {
    "model": Model,
    "enlarger": Enlarger,
    "degradation": Degradation,
    "kernel": Kernel,
    "jpeg": JpegDamage,
    "network": FilterNetwork,
    "stage": Stage,
    "pixel_features": PixelFeatures,
    "paper_features": PaperFeatures,
    "converter": Converter,
    "projection": Projection,
    "mixture": Mixture,
    "cells": Cells,
    "table_gate": TableGate,
    "neighbour_gate": NeighbourGate,
}
_TAGS = {kind: tag for tag, kind in _CLASSES.items()}


def write_model(model: Model, path: Path) -> None:
    arrays: dict[str, Array] = {}
    names: dict[int, str] = {}

    def described(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = names.setdefault(id(value), f"array{len(names)}")
            arrays[name] = value
            return {"is": "array", "name": name}
        if is_dataclass(value):
            return {"is": _TAGS[type(value)]} | {f.name: described(getattr(value, f.name)) for f in fields(value)}
        return [described(item) for item in value] if isinstance(value, tuple) else value

    header = json.dumps({"version": FORMAT_VERSION, "model": described(model)})
    with write_atomically(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays, **{_HEADER: np.frombuffer(header.encode(), np.uint8)})


def read_model(path: Path) -> Model:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        if _HEADER not in arrays:
            raise ValueError("it has no model header")
        header = json.loads(arrays[_HEADER].tobytes())
        if header["version"] not in range(1, FORMAT_VERSION + 1):
            raise SresolveError(f"{path}: has model format {header['version']}, which needs a newer sresolve; upgrade")
        model: Model = _built(header["model"], arrays)
        _try_out(model)
    except SresolveError:
        raise
    except OSError as error:
        raise SresolveError(
            f"{path}: cannot be read ({error.strerror or error}); check the name of the model"
        ) from error
    except Exception as error:  # a damaged archive or header can fail in almost any way
        raise SresolveError(
            f"{path}: is damaged or not a model file ({error}); make one with 'sresolve train'"
        ) from error
    return model


def check_model_options(model: Model, given: Mapping[str, object]) -> None:
    """Refuse settings that the model would silently overrule."""
    own = {"method": model.method, "preset": model.preset, "pretrained": model.enlargers[0].network is not None}
    for name, value in given.items():
        option = "--no-pretrained" if name == "pretrained" else f"--{name.replace('_', '-')}"
        if name in ("threads", "seed") or (name in own and own[name] == value):
            continue
        if name == "pretrained":
            cause = "holds a pretrained network" if own[name] else "holds no pretrained network"
        else:
            cause = f"was trained with {option} {own[name]}" if name in own else "fixed that when it was trained"
        raise SettingsError(f"{option} conflicts with the model, which {cause}; leave it out, or train another model")


def _built(node: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(node, list):
        return tuple(_built(item, arrays) for item in node)
    if not isinstance(node, dict):
        return node
    if node["is"] == "array":
        if not np.isfinite(arrays[node["name"]]).all():
            raise ValueError("it holds values that are not finite")
        return arrays[node["name"]]
    return _CLASSES[node["is"]](**{name: _built(item, arrays) for name, item in node.items() if name != "is"})


def _try_out(model: Model) -> None:
    """Parts that do not fit together fail here, and not halfway through a batch."""
    plane = np.eye(2, dtype=np.float32)
    for chroma in {False, bool(model.chroma_enlargers)}:
        if not np.isfinite(model.enlarge(plane, model.degradation, rounded=False, chroma=chroma)).all():
            raise ValueError("it gives values that are not finite")
