"""Where an array's elements lie in its buffer, and the views that need no word from the daemon."""

import math
import operator
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np

from ..errors import daemon_error

BasicIndex = int | slice | EllipsisType | None

_MOST_AXES = 16


class Layout(NamedTuple):
    """The strides and the offset are in bytes, as NumPy's are."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_row_major(self) -> bool:
        """Whether its elements lie one after another, with the last axis changing fastest."""
        dense = row_major(self.dtype, self.shape).strides
        axes = zip(self.shape, self.strides, dense, strict=True)
        return 0 in self.shape or all(length == 1 or own == due for length, own, due in axes)

    @property
    def has_several_orders(self) -> bool:
        """Whether row-major order differs from any other."""
        return 0 not in self.shape and sum(length > 1 for length in self.shape) > 1

    @property
    def is_transposed(self) -> bool:
        """Whether some axis has a longer stride than an earlier one."""
        steps = [abs(step) for n, step in zip(self.shape, self.strides, strict=True) if n > 1]
        return steps != sorted(steps, reverse=True)

    def transposed(self, order: Sequence[int]) -> "Layout":
        shape = tuple(self.shape[axis] for axis in order)
        return Layout(self.dtype, shape, tuple(self.strides[axis] for axis in order), self.offset)

    def indexed(self, entries: Sequence[BasicIndex]) -> "Layout":
        """NumPy's basic indexing. It is worked out here, since a loop's bounds never repeat."""
        left_over = unindexed_axes(len(self.shape), entries)
        shape: list[int] = []
        strides: list[int] = []
        axis, offset = 0, self.offset
        for entry in entries:
            if entry is None:
                shape.append(1)
                strides.append(0)
            elif entry is ...:
                shape += self.shape[axis : axis + left_over]
                strides += self.strides[axis : axis + left_over]
                axis += left_over
            elif isinstance(entry, slice):
                steps = range(self.shape[axis])[entry]
                shape.append(len(steps))
                strides.append(self.strides[axis] * (steps.step if len(steps) > 1 else 1))
                offset += self.strides[axis] * (steps.start if steps else 0)
                axis += 1
            else:
                offset += self.strides[axis] * position(entry, axis, self.shape[axis])
                axis += 1
        shape += self.shape[axis:]
        strides += self.strides[axis:]
        if len(shape) > _MOST_AXES:
            raise daemon_error(f"an array has at most {_MOST_AXES} axes", "bad_index")
        return Layout(self.dtype, tuple(shape), tuple(strides), offset)

    def over(self, elements: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """This view of a row-major NumPy array."""
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        memory = elements.reshape(-1).view(np.uint8)
        return np.ndarray(self.shape, self.dtype, memory, self.offset, self.strides)


def row_major(dtype: np.dtype[Any], shape: Sequence[int]) -> Layout:
    strides, step = [], dtype.itemsize
    for length in reversed(shape):
        strides.append(step)
        step *= length or 1
    return Layout(dtype, tuple(shape), tuple(reversed(strides)))


def unindexed_axes(ndim: int, entries: Sequence[BasicIndex]) -> int:
    """How many axes an ellipsis stands for."""
    ellipses = entries.count(...)
    indexed = len(entries) - ellipses - entries.count(None)
    if ellipses > 1:
        raise daemon_error("an index can only have a single ellipsis ('...')", "bad_index")
    if indexed > ndim:
        message = f"too many indices: the array has {ndim} axes, but {indexed} were indexed"
        raise daemon_error(message, "bad_index")
    return ndim - indexed


def position(index: int, axis: int, length: int) -> int:
    """The index, counted from 0."""
    if not -length <= index < length:
        message = f"index {index} is out of bounds for axis {axis} with size {length}"
        raise daemon_error(message, "bad_index")
    return operator.index(index) % length
