"""Matmul and reductions of Dask arrays, a block at a time on each worker's daemon.

    product = arrayd.dask.matmul(a, b)
    arrayd.dask.reduce(product, "mean", axis=0).compute()

A worker finds its daemon as `arrayd.connect()` does, by its own environment. Blocks live in Dask,
and the daemons store nothing, so any task can safely run again on any worker.
"""

# Dask is only partly typed, and need not be installed.
# mypy: allow-untyped-calls, disable-error-code="import-not-found"

import functools
import math
from collections.abc import Sequence
from typing import Any, cast

import dask.array as da
import numpy as np
from dask.array.core import Array as DaskArray
from dask.array.utils import validate_axis

from .remote.calls import default_client
from .wire import Array

__all__ = ["matmul", "reduce"]

_Axes = tuple[int, ...]

_VARIANCE_OPS = ("var", "std")
_REDUCTIONS = ("sum", "prod", "min", "max", "mean", *_VARIANCE_OPS)
_MOMENTS = np.dtype([("count", float), ("mean", float), ("var", float)])


def matmul(a: Any, b: Any, *, precision: str | None = None) -> DaskArray:
    """a @ b, with vectors and batches. Each product of two blocks is a job, and Dask adds them."""
    a, b = _as_blocks(a), _as_blocks(b)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-2:][0]:
        raise ValueError(f"cannot multiply shapes {a.shape} and {b.shape}")
    if a.ndim == 1:
        return _as_blocks(matmul(a[None], b, precision=precision).squeeze(-min(b.ndim, 2)))
    if b.ndim == 1:
        return _as_blocks(matmul(a, b[:, None], precision=precision).squeeze(-1))

    dtype = np.result_type(a.dtype, b.dtype)
    # A partial product may overflow 16 bits where the whole does not.
    widened = np.dtype(np.float32) if _is_float(dtype) and dtype.itemsize == 2 else None
    batch = [f"batch{axis}" for axis in range(len(np.broadcast_shapes(a.shape[:-2], b.shape[:-2])))]
    products = da.blockwise(
        functools.partial(_multiply_blocks, precision=precision, dtype=widened),
        [*batch, "row", "column", "inner"],
        a,
        [*batch, "row", "inner"][-a.ndim :],
        b,
        [*batch, "inner", "column"][-b.ndim :],
        adjust_chunks={"inner": 1},
        meta=np.empty((0,) * (len(batch) + 3), widened or dtype),
    )
    return _as_blocks(products.sum(axis=-1, dtype=products.dtype).astype(dtype))


def reduce(
    a: Any,
    op: str = "sum",
    *,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    ddof: float = 0,
) -> DaskArray:
    """The sum, prod, min, max, mean, var or std. Each block is a job, and Dask merges the results.

    As in the daemon, floats accumulate in float64 and round once.
    """
    if op not in _REDUCTIONS:
        raise ValueError(f"op is one of {', '.join(_REDUCTIONS)}, not {op!r}")
    if ddof and op not in _VARIANCE_OPS:
        raise TypeError(f"ddof is for var and std, not {op}")
    a = _as_blocks(a)
    axes = validate_axis(tuple(range(a.ndim) if axis is None else np.ravel(axis).tolist()), a.ndim)
    dtype = getattr(np, op)(np.zeros(1, a.dtype)).dtype
    count = math.prod(a.shape[each] for each in axes)

    def over_blocks(of_block: Any, merge: Any, partial_type: Any) -> Any:
        chunks = [(1,) * len(sizes) if at in axes else sizes for at, sizes in enumerate(a.chunks)]
        meta = np.empty((0,) * a.ndim, partial_type)
        partials = da.map_blocks(of_block, a, axes, chunks=chunks, meta=meta)
        return da.reduction(partials, merge, merge, axes, keepdims, meta.dtype, meta=meta)

    if op in _VARIANCE_OPS:
        moments = over_blocks(_block_moments, _merge_moments, _MOMENTS)
        variance = moments["var"] * count / max(count - ddof, 0)
        result = variance if op == "var" else variance**0.5
    else:
        name = "sum" if op == "mean" else op
        wide = np.dtype(np.float64) if _is_float(dtype) else dtype
        result = over_blocks(functools.partial(_reduce_block, name, wide), getattr(np, name), wide)
        result = result / count if op == "mean" else result
    return _as_blocks(result.astype(dtype))


def _is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def _as_blocks(value: Any) -> DaskArray:
    """A Dask array with no empty blocks. Filters leave those, and they have no minimum or mean."""
    array: DaskArray = da.asarray(value)
    if math.isnan(array.size):
        raise ValueError("the array's shape is unknown: call compute_chunk_sizes() on it")
    chunks = tuple(tuple(filter(None, sizes)) or (0,) for sizes in array.chunks)
    return cast(DaskArray, array.rechunk(chunks))


def _multiply_blocks(a: Array, b: Array, **options: Any) -> Array:
    return np.expand_dims(default_client().matmul(a, b, **options), -1)


def _reduce_block(op: str, dtype: np.dtype[Any], block: Array, axes: _Axes) -> Array:
    expr = f"{op}(astype(a, dtype='{dtype}'), axis={axes}, keepdims=True)"
    return np.asarray(default_client().eval(expr, a=block))


def _block_moments(block: Array, axes: _Axes) -> Array:
    # Widened twice, so that each cast can fuse with its reduction and no wide copy is made.
    arguments = f"astype(a, dtype='float64'), axis={axes}, keepdims=True"
    mean, var = default_client().eval(f"m = mean({arguments}); v = var({arguments}); m, v", a=block)
    return _moments(math.prod(block.shape[each] for each in axes), mean, var)


def _merge_moments(parts: Array, axis: _Axes, keepdims: bool) -> Array:
    """Merges by the law of total variance, whose terms are never negative and so cannot cancel."""
    count = parts["count"].sum(axis, keepdims=True)
    share = parts["count"] / count
    origin = parts["mean"].max(axis, keepdims=True)  # so that equal means merge without rounding
    mean = origin + (share * (parts["mean"] - origin)).sum(axis, keepdims=True)
    var = (share * (parts["var"] + (parts["mean"] - mean) ** 2)).sum(axis, keepdims=True)
    merged = _moments(count, mean, var)
    return merged if keepdims else merged.squeeze(axis)


def _moments(count: Any, mean: Any, var: Any) -> Array:
    moments = np.empty(np.shape(mean), _MOMENTS)
    moments["count"], moments["mean"], moments["var"] = count, mean, var
    return moments
