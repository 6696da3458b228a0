"""The data types, which are NumPy's, and the questions that can be asked about them.

These functions take no device, and the program may have no default one. So NumPy answers them, with
no request. Only the promotion of bfloat16, which NumPy lacks, is asked of the daemon.
"""

import builtins
import dataclasses
import importlib
from typing import Any

import numpy as np

from ..remote.calls import apply
from ._common import Array, DType

bool: DType = np.dtype("bool")
int8: DType = np.dtype("int8")
int16: DType = np.dtype("int16")
int32: DType = np.dtype("int32")
int64: DType = np.dtype("int64")
uint8: DType = np.dtype("uint8")
uint16: DType = np.dtype("uint16")
uint32: DType = np.dtype("uint32")
uint64: DType = np.dtype("uint64")
float16: DType = np.dtype("float16")  # not in the standard
float32: DType = np.dtype("float32")
float64: DType = np.dtype("float64")
complex64: DType = np.dtype("complex64")
complex128: DType = np.dtype("complex128")

# The standard's kinds, as the letters of NumPy's dtype.kind.
_KIND_LETTERS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    """A floating-point type's limits, as Python's numbers."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclasses.dataclass(frozen=True)
class IntegerInfo:
    """An integer type's limits."""

    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: Any) -> DType:
    dtype: DType = x.dtype if isinstance(x, Array | np.ndarray | np.generic) else np.dtype(x)
    return dtype


def _is_bfloat16(dtype: DType) -> builtins.bool:
    """NumPy knows it only as a type that ml_dtypes has added, and not as a float."""
    return dtype.kind == "V" and dtype.name == "bfloat16"


def can_cast(from_: DType | Array, to: DType, /) -> builtins.bool:
    """Whether promotion can turn the first type into the second."""
    return result_type(from_, to) == to


def finfo(type: DType | Array, /) -> FloatInfo:
    """The limits of a floating-point type, or of a complex type's parts."""
    dtype = _dtype_of(type)
    info = (importlib.import_module("ml_dtypes") if _is_bfloat16(dtype) else np).finfo(dtype)
    limits = info.eps, info.max, info.min, info.smallest_normal
    eps, largest, least, smallest_normal = map(float, limits)
    return FloatInfo(info.bits, eps, largest, least, smallest_normal, info.dtype)


def iinfo(type: DType | Array, /) -> IntegerInfo:
    """The limits of an integer type."""
    info = np.iinfo(_dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> builtins.bool:
    """Whether the type is `kind`, or is of a kind such as "integral", or of any in a tuple."""
    if not isinstance(dtype, np.dtype | type):
        raise TypeError(f"isdtype takes a dtype, and not {dtype!r}")
    dtype = np.dtype(dtype)
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return dtype == kind
    if kind not in _KIND_LETTERS:
        raise ValueError(f"{kind!r} is not one of the kinds {list(_KIND_LETTERS)}")
    return ("f" if _is_bfloat16(dtype) else dtype.kind) in _KIND_LETTERS[kind]


def _as_operand(x: Any) -> Any:
    """Only a number's kind counts. NumPy 1 looks at its size too, so it is shown a zero."""
    return type(x)() if type(x) in (builtins.bool, int, float, complex) else _dtype_of(x)


def result_type(*arrays_and_dtypes: Array | DType | complex) -> DType:
    """The type in which these arrays, types and numbers are combined."""
    operands = [_as_operand(x) for x in arrays_and_dtypes]
    if any(isinstance(x, np.dtype) and _is_bfloat16(x) for x in operands):
        dtype: DType = apply("numpy.result_type", arrays_and_dtypes)
        return dtype
    return np.result_type(*operands)
