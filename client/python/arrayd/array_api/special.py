"""The elementwise functions of scipy.special that the daemon has. They are not in the standard.
SciPy looks for them here, and downloads the arrays for the others."""

from ..remote.calls import apply
from ._common import Array

__all__ = ["erf", "erfc", "expit", "gammaln", "log_expit", "logit", "xlog1py", "xlogy"]


def _call(function: str, *operands: Array | float) -> Array:
    result: Array = apply(f"scipy.special.{function}", operands)
    return result


def erf(x: Array, /) -> Array:
    """The error function."""
    return _call("erf", x)


def erfc(x: Array, /) -> Array:
    """1 - erf(x), accurate for large x."""
    return _call("erfc", x)


def expit(x: Array, /) -> Array:
    """The logistic function, 1 / (1 + exp(-x))."""
    return _call("expit", x)


def log_expit(x: Array, /) -> Array:
    """The logarithm of expit, accurate for large arguments."""
    return _call("log_expit", x)


def logit(x: Array, /) -> Array:
    """The inverse of expit."""
    return _call("logit", x)


def gammaln(x: Array, /) -> Array:
    """The logarithm of the magnitude of the gamma function."""
    return _call("gammaln", x)


def xlogy(x: Array | float, y: Array | float, /) -> Array:
    """x * log(y), but 0 where x is 0 and y is not NaN."""
    return _call("xlogy", x, y)


def xlog1py(x: Array | float, y: Array | float, /) -> Array:
    """x * log1p(y), but 0 where x is 0 and y is not NaN."""
    return _call("xlog1py", x, y)
