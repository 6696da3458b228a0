"""Prints a remote array as NumPy would, and fetches only the elements that are shown."""

import sys
from typing import TYPE_CHECKING

import numpy as np

from ..wire import has_numpy_type, name_of

if TYPE_CHECKING:
    from .remote_array import RemoteArray

_PREFIX = "RemoteArray("
_IMPLIED_DTYPES = ("bool", "int64", "float64", "complex128")


def _is_abridged(array: "RemoteArray") -> bool:
    return bool(array.size > np.get_printoptions()["threshold"])


def _elements_text(array: "RemoteArray", separator: str, prefix: str) -> str:
    if not has_numpy_type(array.dtype):
        array = array.astype(np.float32)
    if not _is_abridged(array):
        return np.array2string(array.numpy(), None, None, None, separator, prefix)
    # One more element than is shown makes NumPy put "..." in its place.
    edge = np.get_printoptions()["edgeitems"]
    picks = [np.r_[: edge + 1, n - edge : n] if n > 2 * edge else np.r_[:n] for n in array.shape]
    corners = array[np.ix_(*picks)].numpy()
    threshold = 0 if array.ndim else sys.maxsize
    return np.array2string(corners, None, None, None, separator, prefix, threshold=threshold)


def as_str(array: "RemoteArray") -> str:
    if not array.ndim and has_numpy_type(array.dtype):
        return str(array.numpy())
    return _elements_text(array, " ", "")


def as_repr(array: "RemoteArray") -> str:
    parts = [_elements_text(array, ", ", _PREFIX)]
    if _is_abridged(array) or (not array.size and array.ndim > 1):
        parts.append(f"shape={array.shape}")
    if name_of(array.dtype) not in _IMPLIED_DTYPES or not array.size:
        parts.append(f"dtype={name_of(array.dtype)}")
    return f"{_PREFIX}{', '.join(parts)})"
