"""Calls on more arrays than one request can name, such as a stack of a loop's 10,000 results."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import calls
from .arguments import holds_remote
from .effects import array_positions
from .layout import row_major
from .program import MOST_OPERANDS

if TYPE_CHECKING:
    from ..client import Client

MOST_UNPACKED = MOST_OPERANDS // 2

_LONGEST_LIST = 1024  # whose text surely fits in a program

# For each function of a list, the one that joins what it gives for the list's parts.
JOINS = {
    **{f"numpy.{name}": "numpy.concatenate" for name in ("array", "asarray", "stack")},
    **{
        f"numpy.{name}": f"numpy.{name}"
        for name in ("concatenate", "concat", "vstack", "hstack", "dstack", "column_stack")
    },
}


def needs_parts(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    items = args[0] if args and "ndmin" not in kwargs else None  # which may add axes in front
    return isinstance(items, list | tuple) and len(items) > _LONGEST_LIST and holds_remote(items)


def joined_in_parts(
    function: str, args: Sequence[Any], kwargs: Mapping[str, Any], client: "Client | None"
) -> Any:
    items, *rest = args
    options = {name: value for name, value in kwargs.items() if name != "out"}
    parts = [
        calls.apply(function, [items[start : start + MOST_UNPACKED], *rest], options, client=client)
        for start in range(0, len(items), MOST_UNPACKED)
    ]
    joining = {name: kwargs[name] for name in kwargs.keys() & {"axis", "out"}}
    if rest and function in ("numpy.stack", "numpy.concatenate", "numpy.concat"):
        joining["axis"] = rest[0]
    return calls.apply(JOINS[function], [parts], joining, client=client)


def packed(client: "Client", operands: list[Any]) -> list[Any]:
    """The same values in fewer buffers: the arrays of each type are joined some at a time, and are
    replaced by views of what that gives. The first and the last stay as they are, since those are
    the ones that a call may write to."""
    positions = array_positions(operands)[1:-1]
    if len({operands[position]._buffer for position in positions}) <= MOST_UNPACKED:
        return operands
    by_dtype: dict[np.dtype[Any], list[int]] = {}
    for position in positions:
        by_dtype.setdefault(operands[position].dtype, []).append(position)
    views = list(operands)
    for dtype, alike in by_dtype.items():
        for start in range(0, len(alike), MOST_UNPACKED):
            some = alike[start : start + MOST_UNPACKED]
            arrays = [operands[position] for position in some]
            joined = calls.apply("numpy.concatenate", [arrays], {"axis": None}, client=client)
            offset = 0
            for position, array in zip(some, arrays, strict=True):
                layout = row_major(dtype, array.shape)._replace(offset=offset)
                views[position] = calls.viewed(joined, layout, is_read_only=True)
                offset += layout.nbytes
    return views
