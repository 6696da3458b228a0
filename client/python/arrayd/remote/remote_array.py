"""NumPy's array, and the Array API standard's, with its elements on the daemon."""

import dataclasses
import functools
import importlib
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..wire import Array
from . import calls, evaluation, indexing, printing
from .arguments import Arguments, holds_remote
from .graph import Buffer, Node, Stored, View

if TYPE_CHECKING:
    from ..client import Client

__all__ = ["RemoteArray", "holds_remote"]

_API_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_OPERAND_TYPES = (View, int, float, complex, np.generic, list, tuple, range)
_PLAIN_OPERAND_TYPES = (View, float)  # which need no conversion
_DLPACK_CPU = (1, 0)
_DLPACK_IS_VERSIONED = np.lib.NumpyVersion(np.__version__) >= "2.1.0"

Operator = Callable[["RemoteArray", Any], "RemoteArray"]
Method = Callable[..., Any]


@functools.cache
def _namespace() -> ModuleType:
    return importlib.import_module("arrayd.array_api")  # which imports this module


def _is_array_like(value: object) -> bool:
    """A type sets __array_ufunc__ to None to ask for its own reflected operators."""
    return hasattr(value, "__array__") and getattr(value, "__array_ufunc__", True) is not None


def _operate(text: str, array: "RemoteArray", other: Any) -> Any:
    """In the text, {0} is the array and {1} the other operand."""
    if isinstance(other, _PLAIN_OPERAND_TYPES) or (type(other) is int and other.bit_length() <= 64):
        return calls.perform(text, [array, other], ignores_lengths=True)
    arguments = Arguments()
    arguments.text(array)
    if isinstance(other, str):
        other = array._client[other]
    elif isinstance(other, int) and other.bit_length() > 64 and array.dtype.kind in "fc":
        other = float(other)  # as NumPy does; the daemon's integers end at 2**127
    elif not isinstance(other, _OPERAND_TYPES) and not _is_array_like(other):
        return NotImplemented
    if (other_text := arguments.text(other)) != "{1}":
        text = text.replace("{1}", f"np.asarray({other_text})")
    return calls.perform(text, arguments.operands, ignores_lengths=arguments.ignores_lengths)


def _unary(form: str) -> Callable[["RemoteArray"], "RemoteArray"]:
    text = "{v} = " + form
    return lambda array: calls.perform(text, [array], ignores_lengths=True)


def _binary(symbol: str) -> Operator:
    text = f"{{v}} = {{0}} {symbol} {{1}}"
    return lambda array, other: _operate(text, array, other)


def _equality(symbol: str) -> Operator:
    """In `==` and `!=` a string names no stored array, since libraries write `if x == "auto"`."""
    compare = _binary(symbol)

    def method(array: "RemoteArray", other: Any) -> Any:
        if other is None and array.ndim:  # NumPy compares each element
            return calls.apply("numpy.full_like", [array, symbol == "!=", bool])
        return NotImplemented if isinstance(other, str) else compare(array, other)

    return method


def _arithmetic(symbol: str) -> tuple[Operator, Operator, Operator]:
    """An operator, its reflected form and its in-place form."""
    reflected, writing = f"{{v}} = {{1}} {symbol} {{0}}", f"{{0}} {symbol}= {{1}}"

    def in_place(array: "RemoteArray", other: Any) -> Any:
        if array._is_scalar:  # NumPy's are immutable, so Python makes a new one
            return NotImplemented
        array._check_writable()
        return NotImplemented if _operate(writing, array, other) is NotImplemented else array

    return _binary(symbol), lambda array, other: _operate(reflected, array, other), in_place


def _method(name: str, *, takes_names: bool = False) -> Method:
    """With `takes_names`, a string right after the array is the name of a stored one."""
    function = "." + name

    def method(array: "RemoteArray", /, *args: Any, **kwargs: Any) -> Any:
        if takes_names:
            named = [array._client[each] if isinstance(each, str) else each for each in args[:2]]
            args = (*named, *args[2:])
        return calls.apply(function, (array, *args), kwargs)

    method.__name__, method.__doc__ = name, f"As NumPy's ndarray.{name}."
    return method


@dataclasses.dataclass(frozen=True)
class Flags:
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    def __getitem__(self, name: str) -> bool:
        """By NumPy's other names, such as "C_CONTIGUOUS"."""
        return bool(vars(self)[name.lower()])


def _unpickled(client: "Client", values: Array, is_scalar: bool) -> "RemoteArray":
    array = calls.upload(values, client)
    array._is_scalar = is_scalar
    return array


class RemoteArray(View):
    """An array on the daemon, which is used as NumPy's is. The daemon's ops are methods too.

    Its shape and type are always known. Its values are computed when they are needed, by `numpy()`,
    `np.asarray`, `float`, `print` and the like. Writing to it never changes a stored array.
    """

    __slots__ = ()

    @classmethod
    def of(cls, client: "Client", node: Node) -> "RemoteArray":
        """All of a node that has no buffer yet."""
        return cls(client, Buffer(node), node.layout)

    # What it is.

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._layout.dtype

    @property
    def ndim(self) -> int:
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        return math.prod(self._layout.shape)

    @property
    def itemsize(self) -> int:
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    @property
    def strides(self) -> tuple[int, ...]:
        return self._layout.strides

    @property
    def flags(self) -> Flags:
        return Flags(self._layout.is_row_major, self.T._layout.is_row_major, not self._is_read_only)

    @property
    def device(self) -> "Client":
        return self._client

    @property
    def name(self) -> str | None:
        """The name that these values were stored under, if they were."""
        stored = self._stored()
        return stored.hold.name if stored else None

    @property
    def version(self) -> str | None:
        """Their version under that name."""
        stored = self._stored()
        return stored.hold.version if stored else None

    def _stored(self) -> Stored | None:
        node = self._buffer.node
        if not isinstance(source := node.source, Stored) or source.key is not None:
            return None
        return source if self._layout == node.layout else None

    def _shares_buffer(self, other: object) -> bool:
        return isinstance(other, View) and other._buffer is self._buffer

    def __len__(self) -> int:
        if not self._layout.shape:
            raise TypeError("an array with no axes has no length")
        return self._layout.shape[0]

    # Its values.

    def numpy(self, **options: Any) -> Array:
        """A copy of its values, here. `options` are a job's, such as `timeout`."""
        if options:
            return self._client.fetch(self, **options)[0]
        return evaluation.read(self._client, [self], {})[0]

    def item(self, *index: Any) -> Any:
        if len(index) == 1 and not isinstance(index[0], tuple):
            return self.flat[index[0]].item()
        if index:
            return self[index[0] if len(index) == 1 else index].item()
        if self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        return self._number()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def tobytes(self, order: Any = "C") -> bytes:
        return self.numpy().tobytes(order)

    def _number(self) -> Any:
        if self._layout.shape and self.size != 1:
            raise TypeError("only an array of size 1 can be converted to a Python scalar")
        return evaluation.read_one(self._client, self).item()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an array with {self.size} elements is ambiguous; use any() or "
                "all()"
            )
        return bool(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only an integer array with no axes can be an index")
        return operator.index(self._number())

    def __hash__(self) -> int:
        """As in NumPy, a scalar can be a key, and an array cannot."""
        if not self._is_scalar:
            raise TypeError("unhashable type: 'RemoteArray'")
        return hash(self._number())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._number()) if ndigits is None else self.round(ndigits)

    def __contains__(self, value: Any) -> bool:
        equal = self == value
        return isinstance(equal, RemoteArray) and bool(equal.any())

    def __repr__(self) -> str:
        return printing.as_repr(self)

    def __str__(self) -> str:
        return printing.as_str(self)

    def __format__(self, specification: str) -> str:
        if specification and not self.ndim:
            return format(self._number(), specification)
        return super().__format__(specification)

    # Copies, and other libraries.

    def __copy__(self) -> "RemoteArray":
        return calls.copied(self, self._layout, is_scalar=self._is_scalar)

    def __deepcopy__(self, memo: dict[int, Any]) -> "RemoteArray":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._client, self.numpy(), self._is_scalar)

    def to_device(self, device: "Client", /, *, stream: Any = None) -> "RemoteArray":
        """The array itself if it is there already, and otherwise a copy, made through this host."""
        if stream is not None or not isinstance(device, type(self._client)):
            raise ValueError("a device is an arrayd.Client, and has no streams")
        return self if device == self._client else calls.upload(self.numpy(), device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a remote array cannot be viewed without a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy that is on this host."""
        if copy is False or (dl_device is not None and tuple(dl_device) != _DLPACK_CPU):
            raise BufferError("a remote array can only be exported as a copy on the CPU")
        # NumPy has max_version from 2.1, and a consumer must take an older version anyway.
        is_versioned = max_version and _DLPACK_IS_VERSIONED
        versions: dict[str, Any] = {"max_version": max_version} if is_versioned else {}
        return self.numpy().__dlpack__(stream=stream, **versions)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in _API_VERSIONS:
            raise ValueError(f"arrayd does not have version {api_version!r} of the standard")
        return _namespace()

    def __array_function__(
        self, function: Any, types: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> Any:
        from . import numpy_protocols  # not at the top, since that module imports this one

        return numpy_protocols.array_function(self, function, types, args, kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        from . import numpy_protocols

        return numpy_protocols.array_ufunc(ufunc, method, inputs, kwargs)

    # Views and indices.

    def __getitem__(self, key: Any, /) -> "RemoteArray":
        return indexing.get_item(self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        indexing.set_item(self, key, value)

    def __iter__(self) -> Iterator["RemoteArray"]:
        return (self[row] for row in range(len(self)))

    @property
    def flat(self) -> indexing.Flat:
        return indexing.Flat(self)

    @property
    def T(self) -> "RemoteArray":  # noqa: N802
        if self._is_scalar:
            return self
        return calls.viewed(self, self._layout.transposed(range(self.ndim)[::-1]))

    @property
    def mT(self) -> "RemoteArray":  # noqa: N802
        if (ndim := self.ndim) < 2:
            raise ValueError("a matrix transpose needs at least two axes")
        return calls.viewed(self, self._layout.transposed([*range(ndim - 2), ndim - 1, ndim - 2]))

    @property
    def real(self) -> "RemoteArray":
        part: RemoteArray = calls.perform("{v} = {0}.real", [self])
        return part

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> "RemoteArray":
        part: RemoteArray = calls.perform("{v} = {0}.imag", [self])
        return part

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError("a real array has no imaginary part to set")
        self.imag[...] = value

    def reshape(self, /, *shape: Any, **kwargs: Any) -> "RemoteArray":
        """Takes the lengths one by one or as a sequence."""
        lengths = [shape[0] if len(shape) == 1 else shape] if shape else []
        reshaped: RemoteArray = calls.apply("numpy.reshape", [self, *lengths], kwargs)
        return reshaped

    def transpose(self, /, *axes: Any, **kwargs: Any) -> "RemoteArray":
        """Takes the axes one by one or as a sequence."""
        order = [axes[0] if len(axes) == 1 else axes] if axes else []
        transposed: RemoteArray = calls.apply("numpy.transpose", [self, *order], kwargs)
        return transposed

    # Operators.

    __neg__, __pos__ = _unary("-{0}"), _unary("np.positive({0})")
    __abs__, __invert__ = _unary("abs({0})"), _unary("~{0}")
    __add__, __radd__, __iadd__ = _arithmetic("+")
    __sub__, __rsub__, __isub__ = _arithmetic("-")
    __mul__, __rmul__, __imul__ = _arithmetic("*")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("//")
    __mod__, __rmod__, __imod__ = _arithmetic("%")
    __pow__, __rpow__, __ipow__ = _arithmetic("**")
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic("@")
    __and__, __rand__, __iand__ = _arithmetic("&")
    __or__, __ror__, __ior__ = _arithmetic("|")
    __xor__, __rxor__, __ixor__ = _arithmetic("^")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic("<<")
    __rshift__, __rrshift__, __irshift__ = _arithmetic(">>")
    __lt__, __le__, __gt__, __ge__ = map(_binary, ["<", "<=", ">", ">="])
    __eq__, __ne__ = _equality("=="), _equality("!=")  # type: ignore[assignment]

    def __divmod__(self, other: Any, /) -> tuple["RemoteArray", "RemoteArray"]:
        return self // other, self % other

    def __rdivmod__(self, other: Any, /) -> tuple["RemoteArray", "RemoteArray"]:
        return other // self, other % self

    # NumPy's other methods, which the daemon has.

    all, any, max, min, mean = map(_method, ["all", "any", "max", "min", "mean"])
    sum, prod, std, var, trace = map(_method, ["sum", "prod", "std", "var", "trace"])
    argmax, argmin, cumsum, cumprod = map(_method, ["argmax", "argmin", "cumsum", "cumprod"])
    sort, argsort, partition = map(_method, ["sort", "argsort", "partition"])
    argpartition, searchsorted, nonzero = map(_method, ["argpartition", "searchsorted", "nonzero"])
    astype, copy, view, flatten, ravel = map(
        _method, ["astype", "copy", "view", "flatten", "ravel"]
    )
    squeeze, swapaxes, diagonal, repeat = map(
        _method, ["squeeze", "swapaxes", "diagonal", "repeat"]
    )
    choose, compress, fill, put = map(_method, ["choose", "compress", "fill", "put"])
    conj, conjugate, round = map(_method, ["conj", "conjugate", "round"])
    clip = _method("clip", takes_names=True)
    dot = _method("dot", takes_names=True)
    take = _method("take", takes_names=True)

    def __getattr__(self, name: str) -> Method:
        op = None if name.startswith("_") else self._client.ops.get(name)
        if op is None or not op.operands:
            raise AttributeError(f"a remote array has no attribute or op {name!r}")
        return lambda *arguments, **options: self._client.run(name, self, *arguments, **options)

    def __dir__(self) -> list[str]:
        ops = (op.name for op in self._client.ops.values() if op.operands)
        return sorted({*super().__dir__(), *ops})
