"""Functions of NumPy's that are not in the standard. scikit-learn and SciPy look for them, and
would otherwise download the arrays."""

from ..remote.calls import apply
from ._common import Array, Axes, call


def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """How often each natural number occurs, or the sum of its weights."""
    return call("bincount", x, weights, minlength)


def median(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """The middle value, or the mean of the two middle ones."""
    return call("median", x, axis, keepdims=keepdims)


def put_along_axis(x: Array, indices: Array, /, values: Array | complex, axis: int | None) -> None:
    """For each line along the axis, writes the values at that line's indices."""
    apply("numpy.put_along_axis", (x, indices, values, axis))
