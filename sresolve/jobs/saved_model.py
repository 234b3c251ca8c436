"""What a saved model means for the options."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from sresolve.core.model import Model
from sresolve.errors import SettingsError
from sresolve.settings import Settings

_FIXED = {field.name for field in fields(Settings)} - {"threads", "seed", "content", "wrap"}
_SIZES = ("scale", "width", "height")


def under_model(model: Model, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with what the model implies for those that are None. Any that it would overrule is refused."""
    given = {name: value for name, value in options.items() if value is not None}
    implied: dict[str, Any] = {"method": model.method, "preset": model.preset, "pretrained": model.is_pretrained}
    for name, value in given.items():
        if name in _FIXED and (name not in implied or value != implied[name]):
            raise SettingsError(f"{_conflict(name, implied)}; leave it out, or train another model")
    if not any(name in given for name in _SIZES):
        implied["scale"] = model.scale
    return {**options, **implied}


def _conflict(name: str, implied: Mapping[str, Any]) -> str:
    option = f"--{name.replace('_', '-')}"
    if name == "pretrained":
        option, cause = "--no-pretrained", f"holds {'a' if implied[name] else 'no'} pretrained network"
    elif name in implied:
        cause = f"was trained with {option} {implied[name]}"
    else:
        cause = "fixed that when it was trained"
    return f"{option} conflicts with the model, which {cause}"
