"""Brings values to a device, and from one type to another."""

from typing import Any

import numpy as np

from ..remote.calls import upload
from ..remote.remote_array import holds_remote
from ._common import Array, Device, DType, call

_DLPACK_CPU = 1


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    copy: bool | None = None,
) -> Array:
    """An array of a number, nested sequences, a buffer or another array, copied only if need be."""
    if isinstance(obj, Array) and device in (None, obj.device):
        if not copy and (dtype is None or dtype == obj.dtype):
            return obj
        return call("asarray", obj, dtype, copy=copy)
    if copy is False:
        raise ValueError("copy=False, but the values have to be copied to the device")
    if not holds_remote(obj):
        return upload(obj, device, dtype)
    array = call("asarray", obj, dtype)
    return array if device is None else array.to_device(device)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device | None = None) -> Array:
    """The values in another type. With copy=False, an array that has the type is not copied."""
    return asarray(x, dtype=dtype, device=device, copy=True if copy else None)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    """An array of another library's, which goes through the host's memory by DLPack."""
    if not isinstance(x, Array):
        # NumPy reads only the host's memory, so a library on another device is asked for a copy.
        is_on_host = x.__dlpack_device__()[0] == _DLPACK_CPU
        x = np.from_dlpack(x) if is_on_host else np.from_dlpack(x, device="cpu")
    return asarray(x, device=device, copy=copy)
