"""Square systems, inverses and determinants, all from the LU factorisation."""

from typing import Any

import numpy as np

from .. import core
from ..annotations import Array, Axes
from ..axes import common_shape, count_of, normalize_axes, stretch
from ..errors import option_error, shape_error, value_error
from ..matrices import (
    balanced,
    check_square,
    common_dtype,
    has_zero_pivot,
    inexact,
    invert,
    is_small,
    needs_balancing,
    pivots,
    row_major,
    substitute,
)
from ..reducing import flat, in_double, is_complex, part_dtype

# Systems.


def _permute_rows(b: Array, permutation: Array) -> Array:
    """Each matrix of the stack has a permutation of its own."""
    if b.ndim == 2:
        return core.take(b, permutation, axis=0)
    stack, (rows, columns) = b.shape[:-2], b.shape[-2:]
    first_rows = core.reshape(core.arange(stop=count_of(stack)) * rows, (*stack, 1))
    all_rows = core.reshape(b, (count_of(stack) * rows, columns))
    return core.take(all_rows, first_rows + permutation, axis=0)


def _solve_by_lu(a: Array, b: Array) -> Array:
    lu, permutation, _ = core.lu(a, check_singular=True)
    return substitute(lu, _permute_rows(b, permutation))


def _solve_each(a: Array, b: Array) -> Array:
    """The two stacks have one shape."""
    if is_small(a):
        return core.solve_small(a, b)
    if not needs_balancing(a):
        return _solve_by_lu(a, b)
    a, rows, columns = balanced(a)
    return _solve_by_lu(a, b * rows) * columns.mT


def _solve_stacks(a: Array, b: Array) -> Array:
    """Where a is broadcast, several matrices of b share one of a's. They are put side by side as
    the columns of one, so that no matrix of a is copied or factorised twice."""
    stack, size = common_shape([a.shape[:-2], b.shape[:-2]]), a.shape[-1]
    lengths = (1,) * (len(stack) + 2 - a.ndim) + a.shape[:-2]
    own = [axis for axis in range(len(stack)) if lengths[axis] == stack[axis]]
    shared = [axis for axis in range(len(stack)) if lengths[axis] != stack[axis]]
    order = [*own, len(stack), *shared, len(stack) + 1]
    b = core.transpose(stretch(b, stack + b.shape[-2:]), order)
    rows, columns = b.shape[: len(own) + 1], count_of(b.shape[len(own) + 1 :])

    x = _solve_each(core.reshape(a, (*rows, size)), core.reshape(b, (*rows, columns)))
    return core.transpose(core.reshape(x, b.shape), [order.index(i) for i in range(b.ndim)])


def solve(a: Array, b: Array) -> Array:
    """The x for which a @ x is b. b is one vector, or matrices that broadcast with a's."""
    check_square(a)
    if b.ndim == 0 or b.shape[-2:][0] != a.shape[-1]:
        raise shape_error(
            f"{core.describe(a)} has the shape {a.shape}, so {core.describe(b)} must have "
            f"{a.shape[-1]} rows, but has the shape {b.shape}"
        )
    dtype = common_dtype(a, b)
    a, b = core.astype(a, dtype), core.astype(b, dtype)
    x = _solve_stacks(a, b[:, None])[..., 0] if b.ndim == 1 else _solve_stacks(a, b)
    return row_major(x)


def inv(a: Array) -> Array:
    """The inverse of each matrix."""
    check_square(a)
    a = inexact(a)
    return row_major(core.invert_small(a) if is_small(a) else invert(a, True)[0])


def _as_square(a: Array, row_axes: int) -> Array:
    rows, columns = count_of(a.shape[:row_axes]), count_of(a.shape[row_axes:])
    if rows != columns:
        raise value_error(
            f"the shape {a.shape} is not square: its first {row_axes} axes hold {rows} elements, "
            f"and the others {columns}"
        )
    return core.reshape(a, (rows, columns))


def tensorsolve(a: Array, b: Array, axes: Axes = None) -> Array:
    """The x for which tensordot(a, x, x.ndim) is b. `axes` of a are first moved to its end."""
    if axes is not None:
        last = normalize_axes(axes, a.ndim)
        a = core.transpose(a, [*[axis for axis in range(a.ndim) if axis not in last], *last])
    return core.reshape(solve(_as_square(a, b.ndim), flat(b)), a.shape[b.ndim :])


def tensorinv(a: Array, ind: int = 2) -> Array:
    """The inverse for tensordot, where a's first `ind` axes are its rows."""
    ind = core.integer(ind)
    if ind < 1:
        raise option_error(f"ind must be at least 1, and is {ind}")
    return core.reshape(inv(_as_square(a, ind)), a.shape[ind:] + a.shape[:ind])


# Determinants.


def _sign_and_logarithm(a: Array) -> tuple[Array, Array]:
    """In 64 bits. The product of the pivots could overflow on the way to a result that fits, but
    the sum of their logarithms cannot."""
    check_square(a)
    a, log_of_scaling = inexact(a), 0
    if needs_balancing(a):
        a, rows, columns = balanced(a)
        log_of_scaling = core.sum(
            core.log(in_double(rows)) + core.log(in_double(columns.mT)), (-2, -1)
        )
    lu, _, parity = core.lu(a)
    diagonal, is_singular = in_double(pivots(lu)), has_zero_pivot(lu)
    signs = core.sign(diagonal) if is_complex(a) else core.where(diagonal < 0, -1.0, 1.0)
    sign = core.where(is_singular, 0, parity * core.prod(signs, -1))
    logarithm = core.sum(core.log(core.abs(diagonal)), -1) - log_of_scaling
    return sign, core.where(is_singular, -np.inf, logarithm)


def det(a: Array) -> Array:
    """The determinant of each matrix."""
    sign, logarithm = _sign_and_logarithm(a)
    return core.astype(sign * core.exp(logarithm), common_dtype(a))


def slogdet(a: Array) -> Any:
    """The sign of each determinant, and the logarithm of its magnitude."""
    sign, logarithm = _sign_and_logarithm(a)
    dtype = common_dtype(a)
    return core.named(
        {"sign": core.astype(sign, dtype), "logabsdet": core.astype(logarithm, part_dtype(dtype))}
    )
