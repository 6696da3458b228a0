"""np.pad. As in NumPy, the axes are padded in turn, so a corner is made from earlier padding."""

from typing import Any, Literal

import numpy as np

from .. import core
from ..annotations import Array, Operand
from ..axes import along, integers, stretch, with_length
from ..errors import option_error, shape_error
from ..indexing import as_stored

_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
_COPYING_MODES = ("edge", "wrap", "reflect", "symmetric")


def _pairs(given: Any, ndim: int) -> Array:
    """One value, one pair or a pair for each axis, as a pair for each axis."""
    return stretch(np.asarray(given), (ndim, 2))


def _sources(positions: Array, length: int, mode: str) -> Array:
    """For positions outside an axis, the ones inside it that they copy."""
    if mode == "wrap" or length == 1:
        return positions % length
    mirror = 2 * length - (2 if mode == "reflect" else 1)
    positions = positions % (mirror if mode == "reflect" else mirror + 1)
    return core.minimum(positions, mirror - positions)


def _copied(a: Array, axis: int, side: int, width: int, mode: str) -> Array:
    """A margin that is shorter than the axis is a view, so it needs no kernel of its own."""
    length = a.shape[axis]
    if mode == "edge":
        return a[along(axis, slice(length - 1, None) if side else slice(1))]
    if width >= length:
        positions = core.arange(stop=width) + (length if side else -width)
        return core.take(a, _sources(positions, length, mode), axis=axis)
    if mode == "wrap":
        return a[along(axis, slice(width) if side else slice(length - width, None))]
    skipped = 1 if mode == "reflect" else 0  # the element at the edge
    start = length - skipped - width if side else skipped
    return np.flip(a[along(axis, slice(start, start + width))], axis)


def _statistic(a: Array, axis: int, part: Any, mode: str) -> Array:
    value = core.member(np, _STATISTICS[mode])(a[along(axis, part)], axis=axis, keepdims=True)
    return value if core.dtype_kind(a.dtype) in "bfc" else core.round(value)


def _ramp(a: Array, axis: int, side: int, width: int, end: Array) -> Array:
    edge = a[along(axis, -1 if side else 0)]
    ramp = np.linspace(end, edge, width, endpoint=False, dtype=a.dtype, axis=axis)
    return np.flip(ramp, axis) if side else ramp


def _margin(a: Array, axis: int, side: int, width: int, mode: str, value: Any) -> Array:
    """What goes before the axis if `side` is 0, and after it if 1. It may need broadcasting."""
    length = a.shape[axis]
    if mode in ("constant", "empty"):
        return value
    if length == 0:
        raise shape_error(f"an empty axis cannot be padded with the mode {mode!r}")
    if mode in _COPYING_MODES:
        return _copied(a, axis, side, width, mode)
    if mode == "linear_ramp":
        return _ramp(a, axis, side, width, value)
    count = min(core.integer(value), length)
    if count < 0:
        raise option_error("stat_length must not be negative")
    return _statistic(a, axis, slice(length - count, None) if side else slice(count), mode)


def pad(
    array: Array,
    pad_width: Operand,
    mode: Literal[
        "constant",
        "edge",
        "wrap",
        "reflect",
        "symmetric",
        "linear_ramp",
        "maximum",
        "minimum",
        "mean",
        "median",
        "empty",
    ] = "constant",
    *,
    constant_values: Operand = None,
    end_values: Operand = None,
    stat_length: Operand = None,
) -> Array:
    """The array with margins around it. `pad_width` is one width, a pair for before and after, or a
    pair for each axis."""
    if mode not in ("constant", "empty", "linear_ramp", *_COPYING_MODES, *_STATISTICS):
        raise option_error(f"pad has no mode {mode!r}")
    if (
        (constant_values is not None and mode != "constant")
        or (end_values is not None and mode != "linear_ramp")
        or (stat_length is not None and mode not in _STATISTICS)
    ):
        raise option_error(f"a keyword was given that the mode {mode!r} does not use")
    if mode in _STATISTICS:
        values = array.size if stat_length is None else stat_length
    elif mode == "linear_ramp":
        values = 0 if end_values is None else end_values
    else:
        values = as_stored(0 if constant_values is None else constant_values, array)
    widths, values = _pairs(pad_width, array.ndim), _pairs(values, array.ndim)
    for axis in range(array.ndim):
        parts = [array]
        for side, width in enumerate(integers(widths[axis])):
            if width < 0:
                raise option_error("pad_width must not be negative")
            if width > 0:
                margin = as_stored(
                    _margin(array, axis, side, width, mode, values[axis, side]), array
                )
                margin = stretch(margin, with_length(array.shape, axis, width))
                parts = [*parts, margin] if side else [margin, *parts]
        array = core.concatenate(*parts, axis=axis) if len(parts) > 1 else array
    return core.fresh(array)
