"""The array types that the kernels pass around, and the ranges of their samples."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Size = tuple[int, int]  # (rows, cols)

GREY_WEIGHTS = (0.299, 0.587, 0.114)  # BT.601


allocator: ContextVar[Callable[[tuple[int, ...], DTypeLike], Array]] = ContextVar("allocator", default=np.empty)


def new_pixels(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array for a whole frame. A caller whose frames are larger than memory decides where it lies."""
    return allocator.get()(shape, dtype)


def full_scale(dtype: DTypeLike) -> float:
    """The value of white, and of opaque."""
    return int(np.iinfo(np.dtype(dtype).name).max) if np.issubdtype(dtype, np.integer) else 1.0


def to_dtype(values: Floats, dtype: DTypeLike) -> Array:
    """Integers round half up and saturate; floats keep their values as far as the dtype reaches."""
    if np.issubdtype(dtype, np.floating):
        limit = min(float(np.finfo(np.dtype(dtype).name).max), float(np.finfo(values.dtype).max))
        return values.clip(-limit, limit).astype(dtype)
    limits = np.iinfo(np.dtype(dtype).name)
    shifted = values + 0.5
    # One step below the top, because the widest integers' maximum rounds up when it becomes a float.
    top = np.nextafter(values.dtype.type(limits.max + 1), values.dtype.type(0))
    shifted.clip(limits.min, top, out=shifted)
    return (np.floor(shifted, out=shifted) if limits.min < 0 else shifted).astype(dtype)


def next_value(samples: Any, upward: Any) -> Any:
    """The nearest other value of the same type."""
    if samples.dtype.kind == "f":
        return np.nextafter(samples, np.where(upward, np.inf, -np.inf).astype(samples.dtype))
    return (samples + np.where(upward, 1, -1)).astype(samples.dtype)


def fits_alpha(samples: Array) -> bool:
    return bool(samples.min() >= 0 and samples.max() <= full_scale(samples.dtype))
