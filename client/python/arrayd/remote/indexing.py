"""Reading and writing by any of NumPy's indices.

Integers and slices are applied here, which gives a view. Only index arrays and masks are left for
the daemon, so a loop's changing bounds never make a new signature.
"""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import daemon_error
from ..wire import has_numpy_type
from . import calls
from .arguments import Arguments, Number, holds_remote
from .graph import View
from .layout import BasicIndex, position, unindexed_axes

if TYPE_CHECKING:
    from .remote_array import RemoteArray

_ALL = slice(None)


def get_item(array: "RemoteArray", key: Any) -> "RemoteArray":
    entries, is_basic = _entries(key)
    if not is_basic and _scalars_give_a_view(array, entries):
        entries, is_basic = [int(e) if _is_array(e) else e for e in entries], True
    if is_basic:
        layout = array._layout.indexed(entries)
        if not layout.shape and ... not in entries:
            return calls.copied(array, layout, is_scalar=True)
        return calls.viewed(array, layout)
    arguments = Arguments()
    text = "{v} = " + _subscript(array, entries, arguments)
    picked: RemoteArray = calls.perform(text, arguments.operands, ignores_lengths=True)
    return picked


def set_item(array: "RemoteArray", key: Any, value: Any) -> None:
    array._check_writable()
    entries, is_basic = _entries(key)
    arguments = Arguments()
    if is_basic:
        target = _part(array, entries)
        if isinstance(value, View) and is_same_view(value, target):  # as after x[1:] += 1
            return
        text = arguments.text(target) + "[...]"
    else:
        text = _subscript(array, entries, arguments)
    text += " = " + arguments.text(as_assigned(value, array))
    calls.perform(text, arguments.operands, ignores_lengths=arguments.ignores_lengths)


def is_same_view(first: View, second: View) -> bool:
    return first._buffer is second._buffer and first._layout == second._layout


def as_assigned(value: Any, array: "RemoteArray") -> Any:
    """NumPy converts a number or a list, and raises if it does not fit."""
    if not isinstance(value, Number | list | tuple) or holds_remote(value):
        return value
    if not has_numpy_type(array.dtype):
        return value
    if isinstance(value, list | tuple):
        return np.array(value, array.dtype)
    element = np.empty((), array.dtype)
    element[()] = value
    return element.item()


def _part(array: "RemoteArray", entries: list[BasicIndex]) -> View:
    """A view, even of a scalar."""
    layout = array._layout.indexed(entries)
    return View(array._client, array._buffer, layout, array._is_read_only)


def _entries(key: Any) -> tuple[list[Any], bool]:
    """Each is a basic index, a NumPy array or a remote one. Also whether all are basic."""
    entries = list(key) if isinstance(key, tuple) else [key]
    is_basic = True
    for index, entry in enumerate(entries):
        if type(entry) not in (int, slice) and entry is not None and entry is not ...:
            entries[index] = _entry(entry)
            is_basic = is_basic and isinstance(entries[index], int)
    return entries, is_basic


def _entry(entry: Any) -> Any:
    if holds_remote(entry):
        entry = entry if isinstance(entry, View) else calls.apply("numpy.asarray", [entry])
        # The daemon also takes float64, which is what a stored list of whole numbers is.
        if entry.dtype.kind not in "biu" and entry.dtype != np.float64:
            raise _not_an_index(entry.dtype)
        if not isinstance(entry._buffer.node.source, np.ndarray) or entry.dtype.kind == "f":
            return entry
        entry = entry.numpy()[()] if entry._is_scalar else entry.numpy()  # the values are here
    if not isinstance(entry, bool | np.bool_ | np.ndarray) and hasattr(entry, "__index__"):
        return operator.index(entry)
    indices = np.asarray(entry)
    if indices.size == 0 and not isinstance(entry, np.ndarray):
        return indices.astype(np.intp)
    if indices.dtype.kind not in "biu":
        raise _not_an_index(indices.dtype if indices.ndim else repr(entry))
    return indices


def _not_an_index(what: object) -> Exception:
    kinds = "integers, slices, ..., None, and arrays of integers or bools"
    return daemon_error(f"only {kinds} are valid indices, and not {what}", "bad_index")


def _is_array(entry: Any) -> bool:
    return isinstance(entry, View | np.ndarray)


def _scalars_give_a_view(array: "RemoteArray", entries: list[Any]) -> bool:
    """An integer scalar is a basic index, so in x[i.argmax()] its value decides where a view is."""
    arrays = [entry for entry in entries if _is_array(entry)]
    if not all(
        isinstance(e, View) and e._is_scalar and e._layout.dtype.kind in "iu" for e in arrays
    ):
        return False
    return len(entries) != array.ndim or not all(isinstance(e, int | View) for e in entries)


def _axes_taken(entry: Any) -> int:
    return int(entry.ndim) if entry.dtype == np.bool_ else 1


def _subscript(array: "RemoteArray", entries: list[Any], arguments: Arguments) -> str:
    """The text that indexes a view of the array by the entries that are not basic."""
    as_slices = [[_ALL] * _axes_taken(each) if _is_array(each) else [each] for each in entries]
    left_over = unindexed_axes(array.ndim, [each for part in as_slices for each in part])
    picks_nothing = any(_is_array(each) and each.size == 0 for each in entries)
    basic: list[BasicIndex] = []
    indices: list[Any] = []
    axis = 0
    for entry in entries:
        if _is_array(entry):
            lengths = array.shape[axis : axis + _axes_taken(entry)]
            basic += [_ALL] * len(lengths)
            indices += _checked(entry, axis, lengths, picks_nothing)
            axis += len(lengths)
        elif isinstance(entry, int):  # beside an array, it counts as one
            start = position(entry, axis, array.shape[axis])
            basic.append(slice(start, start + 1))
            indices.append("0")
            axis += 1
        else:
            basic.append(entry)
            indices.append("..." if entry is ... else ":")
            axis += left_over if entry is ... else entry is not None
    target = arguments.text(_part(array, basic))
    texts = [each if isinstance(each, str) else arguments.text(each) for each in indices]
    return f"{target}[{', '.join(texts)}]"


def _checked(entry: Any, axis: int, lengths: tuple[int, ...], picks_nothing: bool) -> list[Any]:
    """Checks what can be checked here. A mask that is here becomes positions, so that the size of
    the result is known."""
    if entry.dtype == np.bool_:
        if entry.shape != lengths:
            message = (
                f"the mask has the shape {entry.shape}, but the axes it indexes have {lengths}"
            )
            raise daemon_error(message, "bad_index")
        return list(entry.nonzero()) if isinstance(entry, np.ndarray) and lengths else [entry]
    if isinstance(entry, np.ndarray) and not picks_nothing:
        for extreme in (entry.min(), entry.max()):
            position(int(extreme), axis, lengths[0])
    return [entry]


class Flat:
    """What `x.flat` gives: the array as a vector, whatever its layout."""

    def __init__(self, array: "RemoteArray") -> None:
        self.base = array

    def __len__(self) -> int:
        return self.base.size

    def __getitem__(self, key: Any) -> "RemoteArray":
        picked: RemoteArray = self.base.reshape(-1)[key]
        return picked if picked._is_scalar else picked.copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        arguments = Arguments()
        target = f"{arguments.text(self.base)}.flat[{arguments.text(key, is_value=False)}]"
        value = arguments.text(as_assigned(value, self.base))
        calls.perform(f"{target} = {value}", arguments.operands)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return self.base.__array__(dtype, copy).reshape(-1)

    def copy(self) -> "RemoteArray":
        return self[:]
