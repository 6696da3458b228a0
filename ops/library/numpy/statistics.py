"""Weighted means, covariance and correlation."""

import numpy as np

from .. import core
from ..annotations import Array, Axes, DType
from ..axes import stretch
from ..errors import option_error, shape_error, value_error
from ..reducing import (
    check_real,
    conjugated,
    filled,
    is_complex,
    is_inexact,
    on_parts,
    reduced_length,
    weights_for,
)


def average(
    a: Array,
    axis: Axes = None,
    weights: Array | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array:
    """The weighted mean. With returned, also the sum of the weights."""
    if weights is None:
        mean = core.mean(a, axis, keepdims)
        return (mean, filled(mean.shape, reduced_length(a, axis), mean.dtype)) if returned else mean
    dtype = core.result_type([a, weights] if is_inexact(a) else [a, weights, np.float64])
    weights = core.astype(weights_for(a, weights, axis), dtype)
    total = core.sum(weights, axis, keepdims)
    if not core.all(total):
        raise value_error("the weights sum to zero")
    mean = core.sum(a * weights, axis, keepdims) / total
    return (mean, core.scalar(stretch(total, mean.shape))) if returned else mean


def _variables(m: Array, rowvar: bool) -> Array:
    """A row for each variable."""
    if m.ndim > 2:
        raise shape_error(f"{core.describe(m)} must be a vector or a matrix, not {m.shape}")
    rows = np.atleast_2d(m)
    return rows if rowvar or m.ndim < 2 else rows.T


def _all_variables(m: Array, y: Array | None, rowvar: bool, dtype: DType) -> Array:
    rows = _variables(m, rowvar)
    if y is None:
        return rows
    more = _variables(y, rowvar or (y.ndim == 2 and len(y) == 1))
    return core.concatenate(core.astype(rows, dtype), core.astype(more, dtype))


def _checked_weights(weights: Array, count: int, must_be_whole: bool) -> Array:
    if weights.shape != (count,):
        raise shape_error(
            f"{core.describe(weights)} needs a weight for each of {count} observations"
        )
    check_real("a weight of cov", weights)
    weights = core.astype(weights, np.float64)
    if core.any(weights < 0) or (must_be_whole and core.any(weights != core.round(weights))):
        raise value_error("weights cannot be negative, and fweights must be whole numbers")
    return weights


def cov(
    m: Array,
    y: Array | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Array | None = None,
    aweights: Array | None = None,
    *,
    dtype: DType = None,
) -> Array:
    """The covariance matrix. Each row is a variable, or each column if rowvar is false."""
    common = core.result_type([m, m if y is None else y, np.float64])
    dtype = common if dtype is None else np.dtype(dtype)
    if not np.can_cast(common, dtype, "same_kind"):
        raise option_error("a covariance needs a float dtype, or for complex numbers a complex one")
    rows = _all_variables(m, y, rowvar, dtype)
    count = rows.shape[1]
    lost = (0 if bias else 1) if ddof is None else core.integer(ddof)
    weights = None if fweights is None else _checked_weights(fweights, count, True)
    if aweights is not None:
        aweights = _checked_weights(aweights, count, False)
        weights = aweights if weights is None else weights * aweights
    if weights is None:
        # Observations that were given as rows stay so, which spares transposing them. They are
        # joined and cast twice: each fuses into its reader, where a shared one would be written.
        again = _all_variables(m, y, rowvar, dtype)
        given, again, axis = (rows, again, 1) if rowvar else (rows.T, again.T, 0)
        centered = core.astype(given, dtype) - core.mean(core.astype(again, dtype), axis, True)
        centered = centered if rowvar else centered.T
        products, freedom = centered @ conjugated(centered).T, count - lost
    else:
        total = core.sum(weights)
        centered = rows - average(rows, 1, weights, keepdims=True)
        products = centered @ conjugated(centered * weights).T
        freedom = total - lost * (1 if aweights is None else core.sum(weights * aweights) / total)
    return np.squeeze(core.astype(products / core.maximum(freedom, 0.0), dtype))


def _clipped(coefficients: Array) -> Array:
    """Rounding can take them just past 1."""
    return np.clip(coefficients, -1, 1)


def corrcoef(
    x: Array, y: Array | None = None, rowvar: bool = True, *, dtype: DType = None
) -> Array:
    """The matrix of Pearson's correlation coefficients, for variables given as in cov."""
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    deviations = core.sqrt(np.diagonal(covariance).real)
    coefficients = covariance / deviations[:, None] / deviations
    return on_parts(_clipped, coefficients) if is_complex(coefficients) else _clipped(coefficients)
