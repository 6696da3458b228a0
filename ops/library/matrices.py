"""What the functions of numpy.linalg share. An array here is a stack of matrices, which lie in its
last two axes.

Where NumPy raises LinAlgError, these raise value_error, even if it is a shape that is wrong.
"""

from typing import Any

import numpy as np

from . import core
from .annotations import Array, DType
from .errors import type_error, value_error
from .memory_order import copied
from .reducing import conjugated, is_complex, is_inexact, part_dtype

# Shapes and types.


def check_matrices(a: Array) -> None:
    if a.ndim < 2:
        raise value_error(f"{core.describe(a)} must be a matrix, but has the shape {a.shape}")


def check_square(a: Array) -> None:
    check_matrices(a)
    if a.shape[-1] != a.shape[-2]:
        raise value_error(f"{core.describe(a)} must be square, but has the shape {a.shape}")


def common_dtype(*arrays: Any) -> DType:
    """The type of the results. As in NumPy, integers and bools count as float64."""
    for a in arrays:
        if is_inexact(a) and core.itemsize(a.dtype) == 2:
            raise type_error(
                f"{core.describe(a)} is {a.dtype}, which np.linalg does not take; "
                "use astype(np.float32)"
            )
    return core.result_type([a.dtype if is_inexact(a) else np.float64 for a in arrays])


def inexact(a: Array) -> Array:
    """In a type that the primitives take."""
    return core.astype(a, common_dtype(a))


def row_major(a: Array) -> Array:
    """A result in NumPy's order. The primitives give their matrices column by column."""
    return copied(a, "C")


def adjoint(a: Array) -> Array:
    return conjugated(a.mT)


# Scaling. A power of two rounds nothing, and keeps squares in range where LAPACK would see to that
# by itself and cuSOLVER does not.


def _exponent(a: Array, axes: Any) -> Array:
    """Of the largest element along these axes, which are kept."""
    most = -np.finfo(part_dtype(a.dtype)).minexp
    return np.clip(core.floor(core.log2(core.vector_norm(a, axes, True, np.inf))), -most, most)


def scaled_into_range(a: Array) -> tuple[Array, Array]:
    """Each matrix with its largest element brought near 1, and the factor that undoes that, with an
    axis of length 1 in place of the matrix's two."""
    exponent = _exponent(a, (-2, -1))
    return a * core.exp2(-exponent), core.exp2(exponent)[..., 0]


def _balancing_factors(a: Array, axis: int) -> Array:
    limit = -np.finfo(part_dtype(a.dtype)).minexp // 8
    exponent = _exponent(a, axis)
    return core.exp2(np.clip(exponent, -limit, limit) - exponent)


def balanced(a: Array) -> tuple[Array, Array, Array]:
    """With huge and tiny columns and rows made moderate, and the factors that the rows and the
    columns got. The LU of a complex matrix needs it, since it squares the pivots."""
    columns = _balancing_factors(a, -2)
    a = a * columns
    rows = _balancing_factors(a, -1)
    return a * rows, rows, columns


# LU.


def is_small(a: Array) -> bool:
    """Whether core.solve_small and core.invert_small take it."""
    side: int = a.shape[-1]
    return side <= 32


def needs_balancing(a: Array) -> bool:
    return is_complex(a) and not is_small(a)


def pivots(lu: Array) -> Array:
    return np.diagonal(lu, 0, -2, -1)


def has_zero_pivot(lu: Array) -> Array:
    return core.any(pivots(lu) == 0, -1)


def substitute(lu: Array, b: Array) -> Array:
    """Solves L @ U @ x = b, by forward and then back substitution."""
    lu = row_major(lu)  # once, where each of the two would otherwise make its own copy
    return core.solve_triangular(lu, core.solve_triangular(lu, b, lower=True, unit_diagonal=True))


def _invert(a: Array, check_singular: bool) -> tuple[Array, Array]:
    lu, permutation, _ = core.lu(a, check_singular=check_singular)
    permuted_identity = permutation[..., None] == core.arange(stop=lu.shape[-1])
    return substitute(lu, core.astype(permuted_identity, lu.dtype)), lu


def invert(a: Array, check_singular: bool) -> tuple[Array, Array]:
    """The inverse, and LU factors that have a pivot of zero if there is none."""
    if not needs_balancing(a):
        return _invert(a, check_singular)
    a, rows, columns = balanced(a)
    inverse, lu = _invert(a, check_singular)
    return inverse * rows.mT * columns.mT, lu


# QR.


def reflect(a: Array, q_columns: int) -> tuple[Array, Array, Array, Array]:
    """As core.qr, and then the factors by which R's columns must be multiplied. Each column is
    first brought near 1, which leaves Q and the reflectors as they are."""
    exponent = _exponent(a, -2)
    # The primitive reads column by column, so scaling the transpose spares it a copy.
    columns = a.mT * core.exp2(-exponent).mT
    q, packed, tau = core.qr(columns.mT, q_columns=q_columns)
    return q, packed, tau, core.exp2(exponent)


def triangularize(a: Array, q_columns: int) -> tuple[Array, Array]:
    """Q with that many columns, which may be none, and R with at least as many rows."""
    q, packed, _, factors = reflect(a, q_columns)
    rows = max(q_columns, min(a.shape[-2:]))
    return q, np.triu(packed[..., :rows, :] * factors)
