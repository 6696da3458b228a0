"""Runs NumPy's own functions and ufuncs on the daemon, when they are given a remote array.

NumPy calls `__array_function__` or `__array_ufunc__` with the function, whose namesake is then
called in the daemon's library. There is no list of them here: the daemon says which it lacks.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from .calls import apply
from .remote_array import RemoteArray

# These subclasses mean more than their elements, and the rest would be lost on the way.
_SPECIAL_ARRAYS = (np.ma.MaskedArray, np.matrix)


def _is_supported(array_type: type) -> bool:
    """Another library's array, such as Dask's, gets its own turn at the call."""
    is_plain = issubclass(array_type, np.ndarray) and not issubclass(array_type, _SPECIAL_ARRAYS)
    return is_plain or issubclass(array_type, RemoteArray)


@functools.cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # it is written in C, and this NumPy does not describe it
        return {}


def _is_default(value: Any, parameter: inspect.Parameter | None) -> bool:
    if parameter is None or type(value) is not type(parameter.default):
        return False
    return value is parameter.default or (isinstance(value, str) and value == parameter.default)


def _for_daemon(
    function: Callable[..., Any], arguments: tuple[Any, ...], keywords: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The daemon takes `out`, and what follows it, only by keyword. It has no `subok`, since it has
    no subclasses, and lacks some keywords that change nothing while they have their defaults."""
    parameters = _parameters(function)
    named = dict(keywords)
    positions = [p.name for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    if len(arguments) <= len(positions):
        cut = min((positions.index(p) for p in ("out", "subok") if p in positions), default=None)
        if cut is not None:
            named.update(zip(positions[cut:], arguments[cut:], strict=False))
            arguments = arguments[:cut]
    named.pop("subok", None)
    return arguments, {k: v for k, v in named.items() if not _is_default(v, parameters.get(k))}


def _share_buffer(a: Any, b: Any) -> bool:
    """Only the client knows which of its arrays are views of one."""
    return isinstance(a, RemoteArray) and isinstance(b, RemoteArray) and a._shares_buffer(b)


def array_function(
    array: RemoteArray,
    function: Callable[..., Any],
    types: Collection[type],
    arguments: tuple[Any, ...],
    keywords: Mapping[str, Any],
) -> Any:
    """`array` is one of the arguments, or was given as `like=`."""
    if not all(map(_is_supported, types)):
        return NotImplemented
    if function is np.may_share_memory:
        return _share_buffer(*arguments[:2])
    if function is np.shares_memory and not _share_buffer(*arguments[:2]):
        return False
    name = f"{function.__module__}.{function.__name__}"
    arguments, named = _for_daemon(function, arguments, keywords)
    if named.pop("device", None) not in (None, array.device):
        raise TypeError(f"{name} cannot move a remote array; use x.to_device or np.asarray(x)")
    return apply(name, arguments, named, client=array.device)


@functools.cache
def _name_of(ufunc: np.ufunc) -> str | None:
    """A ufunc does not always know its module, and another library's may have NumPy's name."""
    if getattr(np, ufunc.__name__, None) is ufunc:
        return f"numpy.{ufunc.__name__}"
    # With SCIPY_ARRAY_API set, SciPy's names are wrappers of its ufuncs.
    special = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None)
    if getattr(special, "__wrapped__", special) is ufunc:
        return f"scipy.special.{ufunc.__name__}"
    return None


def array_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: Mapping[str, Any]
) -> Any:
    """`method` is "__call__", or a name such as "reduce"."""
    operands = (*inputs, *keywords.get("out", ()))
    if not all(_is_supported(type(x)) for x in operands if hasattr(x, "__array_ufunc__")):
        return NotImplemented
    name = _name_of(ufunc)
    if name is None:
        raise TypeError(f"arrayd has no ufunc {ufunc.__name__}; np.asarray(x) downloads an array")
    named = {k: v for k, v in keywords.items() if k != "subok" and (k, v) != ("order", "K")}
    return apply(name if method == "__call__" else f"{name}.{method}", inputs, named)
