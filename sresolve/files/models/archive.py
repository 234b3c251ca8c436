"""A model file is a NumPy .npz archive of plain arrays, with one JSON entry that says how they fit together."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from sresolve.core.arrays import Array
from sresolve.core.model import Model
from sresolve.core.rendering.planes import PlaneRenderer
from sresolve.errors import SresolveError
from sresolve.files.atomic import write_atomically
from sresolve.files.models.migrations import MIGRATIONS
from sresolve.files.models.schema import VERSION, Node, from_node, to_node

_HEADER = "sresolve"


def write_model(model: Model, path: Path, *, force: bool = True) -> None:
    arrays: dict[str, Array] = {}
    names: dict[int, str] = {}  # by identity, so that an array with several users is stored once

    def stored(array: Array) -> Node:
        name = names.setdefault(id(array), f"array{len(names)}")
        arrays[name] = array
        return {"is": "array", "name": name}

    header = json.dumps({"version": VERSION, "model": to_node(model)}, default=stored)
    with write_atomically(path, force=force) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays, **{_HEADER: np.frombuffer(header.encode(), np.uint8)})


def read_model(path: Path) -> Model:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        if _HEADER not in arrays:
            raise ValueError("it has no model header")
        text = arrays[_HEADER].tobytes()
        version = json.loads(text)["version"]
        if version not in range(1, VERSION + 1):
            raise SresolveError(f"{path}: has model format {version}, which needs a newer sresolve; upgrade")
        tree = json.loads(text, object_hook=lambda node: _array(node, arrays) if node.get("is") == "array" else node)
        node = tree["model"]
        for older in range(version, VERSION):
            node = MIGRATIONS[older](node)
        model: Model = from_node(node)
        for each in (model, *model.later_channels):
            _try_out(each)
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


def _array(node: Node, arrays: dict[str, Array]) -> Array:
    array = arrays[node["name"]]
    if not np.isfinite(array).all():
        raise ValueError("it holds values that are not finite")
    return array


def _try_out(model: Model) -> None:
    """Parts that do not fit together fail here, and not halfway through a batch."""
    planes = np.stack([np.eye(2, dtype=np.float32)] * 3)
    rows = PlaneRenderer(model, origin=(0, 0), rounded=False).all_planes(planes)
    if not np.isfinite(rows(slice(0, 2 * model.scale))).all():
        raise ValueError("it gives values that are not finite")
