"""Norms and condition numbers. The op `norm` computes those that need no singular values."""

from typing import Any

import numpy as np

from .. import core
from ..annotations import Array, Axes
from ..axes import normalize_axes
from ..errors import shape_error, value_error
from ..matrices import check_matrices, check_square, common_dtype, has_zero_pivot, invert
from ..reducing import in_double, part_dtype, reduced_shape
from .factorizations import svdvals


def _as_order(ord: Any) -> Any:
    """Python's number, a word or None. An endpoint gives a number as text."""
    if core.kind(ord) == "str":
        number = core.parse_float(ord.strip())
        return ord if number is None else number
    return core.number(ord) if core.kind(ord) == "ndarray" else ord


def _norm_of_singular_values(x: Array, ord: Any, axes: tuple[int, ...]) -> Array:
    s = svdvals(np.moveaxis(x, axes, (-2, -1)))
    if ord != -2:
        return core.vector_norm(s, -1, False, 1 if ord == "nuc" else np.inf)
    if s.shape[-1] == 0:
        raise shape_error(f"the shape {x.shape} has no singular values, and so no smallest")
    return core.min(s, -1)


def norm(x: Array, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """A vector norm along one axis, or a matrix norm along two."""
    order = _as_order(ord)
    axes = normalize_axes(axis, x.ndim) if order in (2, -2, "nuc") else ()
    if len(axes) != 2:
        return core.norm(x, axis, keepdims, ord)
    norms = _norm_of_singular_values(x, order, axes)
    return core.reshape(norms, reduced_shape(x, axes, True)) if keepdims else norms


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The norm of the elements, taken as one vector."""
    return core.vector_norm(x, axis, keepdims, 2 if ord is None else ord)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """The norm of each matrix in the last two axes."""
    return norm(x, ord, (-2, -1), keepdims)


def cond(x: Array, p: Any = None) -> Array:
    """The condition number in the matrix norm p, by default 2. A singular matrix's is infinite."""
    check_matrices(x)
    if 0 in x.shape[-2:]:
        raise value_error(f"the shape {x.shape} is empty, and has no condition number")
    dtype, p = part_dtype(common_dtype(x)), _as_order(p)
    if p in (None, 2, -2):
        s = svdvals(in_double(x))
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
        return core.astype(core.where(s[..., 0] == 0, np.inf, ratio), dtype)
    check_square(x)
    x = in_double(x)
    inverse, lu = invert(x, False)
    is_singular = has_zero_pivot(lu)
    inverse = core.where(is_singular[..., None, None], 0, inverse)
    product = matrix_norm(x, ord=p) * matrix_norm(inverse, ord=p)
    product = core.where(is_singular | core.isnan(product), np.inf, product)
    return core.astype(core.where(core.any(core.isnan(x), (-2, -1)), np.nan, product), dtype)
