"""The types that the namespace's signatures use, and its way of calling the daemon."""

from typing import Any, TypeAlias

import numpy as np

from ..client import Client
from ..remote.calls import apply
from ..remote.remote_array import RemoteArray

Array: TypeAlias = RemoteArray
Device: TypeAlias = Client
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = int | tuple[int, ...]
Axes: TypeAlias = int | tuple[int, ...]


def call(function: str, /, *arguments: Any, device: Device | None = None, **keywords: Any) -> Array:
    """Calls one of the daemon's NumPy functions that gives one array, such as "linalg.inv"."""
    result: Array = apply(f"numpy.{function}", arguments, keywords, client=device)
    return result


def call_for_tuple(function: str, /, *arguments: Any, **keywords: Any) -> tuple[Array, ...]:
    """The same, for a function that gives several."""
    return tuple(apply(f"numpy.{function}", arguments, keywords))
