"""Calls the daemon's functions on remote arrays. Everything that they can do comes through here.

A call is checked at once, and its results have their shapes and types. It is computed later, unless
values decide a shape or it may raise LinAlgError.
"""

import json
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..changes import SCRATCH_TTL, Keep, scratch_name, store_array
from ..errors import DaemonError, DaemonLinAlgError, daemon_error
from ..results import Results
from ..wire import Array, as_array
from . import evaluation, long_lists, remote_array
from .arguments import Arguments, number_class, number_text, traits_of
from .effects import Effect, Items, NewArray, ViewOf, array_positions, effect_of
from .graph import (
    Argument,
    Buffer,
    Call,
    Node,
    View,
    Write,
    commit,
    copy_of,
    is_small,
    pending_results,
)
from .layout import Layout, row_major

if TYPE_CHECKING:
    from ..client import Client
    from .remote_array import RemoteArray

# A larger array is sent at once, since keeping it for later would take a copy.
_LARGEST_SENT_LATER = 1 << 20

# The daemon is not told which operands are scalars. These give a scalar for one, and not an array.
_KEEPING_SCALARS = {".astype", ".copy", "numpy.astype", "numpy.transpose"}

_default_clients: dict[tuple[str | None, str | None], "Client"] = {}


def default_client() -> "Client":
    """What `arrayd.connect()` gives. It is made once for each daemon."""
    from ..client import connect  # not at the top, since that module imports this one

    key = os.environ.get("ARRAYD_URL"), os.environ.get("ARRAYD_TOKEN")
    return _default_clients.get(key) or _default_clients.setdefault(key, connect())


def upload(value: Any, client: "Client | None" = None, dtype: Any = None) -> "RemoteArray":
    """A remote array with the values that `np.asarray(value, dtype)` has now."""
    client = default_client() if client is None else client
    array = as_array(value, dtype)
    node = _uploaded(client, array)
    is_transposed = array.ndim > 1 and node.layout._replace(strides=array.strides).is_transposed
    return remote_array.RemoteArray(client, Buffer(node, not is_transposed), node.layout)


def _uploaded(client: "Client", array: Array) -> Node:
    if array.nbytes > _LARGEST_SENT_LATER:
        try:
            stored: Node = store_array(
                client, array, scratch_name(), {"ttl": SCRATCH_TTL}, Keep.CACHE
            )
            return stored
        except DaemonError as error:
            if error.code != "store_full":
                raise
    array = array.astype(array.dtype.newbyteorder("="), order="C")
    node = Node(row_major(array.dtype, array.shape), array)
    client._prefetcher.note_upload(client, node)
    return _sent_once(client, node)


def _sent_once(client: "Client", node: Node) -> Node:
    """A node whose elements are in this process goes with every job that reads it. For a large
    one, this returns a copy that is yet to be computed, so the first such job stores it."""
    if not isinstance(node.source, np.ndarray) or is_small(node.layout):
        return node
    client._backlog.note_memory(node.source.nbytes)
    return _copy(client, node, node.layout)


def _copy(client: "Client", node: Node, layout: Layout) -> Node:
    call = copy_of(node, layout)
    client._backlog.add(client, call)
    return call.result(row_major(layout.dtype, layout.shape))


def copied(view: View, layout: Layout, *, is_scalar: bool = False) -> "RemoteArray":
    """A new array with the elements that another layout picks from a view's buffer."""
    node = view._buffer.node
    if isinstance(node.source, np.ndarray) and is_small(layout):
        elements = layout.over(node.source).copy()
        copy = Node(row_major(layout.dtype, layout.shape), elements, node.origins)
    else:
        copy = _copy(view._client, node, layout)
    buffer = Buffer(copy, is_scalar or not view._reorders_results())
    return remote_array.RemoteArray(view._client, buffer, copy.layout, False, is_scalar)


def viewed(view: View, layout: Layout, is_read_only: bool = False) -> "RemoteArray":
    """Another view of the same buffer. As in NumPy, nothing is a view of a scalar."""
    if view._is_scalar:
        view = copied(view, view._layout)
    return remote_array.RemoteArray(
        view._client, view._buffer, layout, is_read_only or view._is_read_only
    )


def apply(
    function: str,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    client: "Client | None" = None,
) -> Any:
    """Calls a function such as "numpy.linalg.svd", or the first argument's method, such as ".sort".

    The arguments are NumPy's, with any mix of remote arrays and others. So is the result, with
    remote arrays for its arrays and scalars. It runs on `client`, or else where the remote
    arguments are, or else on the default client.
    """
    kwargs = kwargs or {}
    if function in long_lists.JOINS and long_lists.needs_parts(args, kwargs):
        return long_lists.joined_in_parts(function, args, kwargs, client)
    arguments = Arguments(traits_of(function))
    text = "{v} = " + arguments.call(function, args, kwargs)
    ignores_lengths = arguments.ignores_lengths and _lengths_pass_through(text, arguments.operands)
    is_random = function.startswith("numpy.random.")
    try:
        result = perform(text, arguments.operands, client, ignores_lengths, is_random)
    except DaemonError as error:
        if error.code == "bad_value" and function.startswith("numpy.linalg."):
            raise DaemonLinAlgError(str(error), error.code) from None
        raise
    if function in _KEEPING_SCALARS and args and getattr(args[0], "_is_scalar", False):
        result._is_scalar = True
    return result


def _lengths_pass_through(text: str, operands: Sequence[Any]) -> bool:
    """False for the exceptions to Traits.ignores_lengths: an `outer` that flattens its operands,
    and an `astype` whose `order` makes strides decide whether it copies."""
    if "outer(" in text:
        return all(len(getattr(each, "shape", ())) < 2 for each in operands)
    return "astype(" not in text or not any(order in text for order in ("'C'", "'F'", "'A'"))


def perform(
    text: str,
    operands: list[Any],
    client: "Client | None" = None,
    ignores_lengths: bool = False,
    is_random: bool = False,
) -> Any:
    """Runs lines of a program, as `graph.Call` describes them. The result is what they put in
    {v}. Lines that start with {0} and give no result write to that operand."""
    if client is None and not is_random and (usual := _perform_usual(text, operands)) is not None:
        return usual
    client = _client_of(operands, client)
    given = operands
    operands = [upload(each, client) if isinstance(each, np.ndarray) else each for each in given]
    if len(operands) > long_lists.MOST_UNPACKED:
        operands = long_lists.packed(client, operands)
    effect = client._effects.of(client, text, operands, ignores_lengths)
    if is_random:  # so that it gives the same values if it ever has to be computed again
        text = f"np.random.seed({secrets.randbits(63)})\n{text}"
    while True:
        if effect is None:
            result, writes = _perform_now(client, text, operands, given)
        else:
            result, writes = _perform_later(client, text, operands, given, effect)
        if not writes or commit(writes):
            return result


def _perform_usual(text: str, operands: Sequence[Any]) -> "RemoteArray | None":
    """Most calls have a known signature, and only make one new array. For those this does what the
    rest of `perform` would, in one pass over the operands. It returns None for any other."""
    if len(operands) > long_lists.MOST_UNPACKED:
        return None
    client = None
    signature: list[object] = [text]
    arguments: list[Argument] = []
    for each in operands:
        if isinstance(each, View) and (client is None or client is each._client):
            client, layout, buffer = each._client, each._layout, each._buffer
            signature.append((layout[:3], buffer.order_is_known))
            arguments.append((buffer.node, layout))
        elif isinstance(each, (int, float)):
            signature.append(number_class(each))
            arguments.append(number_text(each))
        else:
            return None
    if client is None or (new := client._effects.lone_arrays.get(tuple(signature))) is None:
        return None
    call = Call(text, arguments)
    client._backlog.add(client, call)
    buffer = Buffer(call.result(new.layout), new.order_is_known)
    return remote_array.RemoteArray(client, buffer, new.layout, new.is_read_only, new.is_scalar)


def _arguments_now(operands: Sequence[Any]) -> list[Argument]:
    return [
        (each._buffer.node, each._layout) if isinstance(each, View) else number_text(each)
        for each in operands
    ]


def _perform_later(
    client: "Client", text: str, operands: Sequence[Any], given: Sequence[Any], effect: Effect
) -> tuple[Any, list[Write]]:
    """Returns the result, and the writes that are to be committed."""
    _check_writable(effect, given)
    call = Call(text, _arguments_now(operands), effect.written)
    client._backlog.add(client, call)
    result = _built(
        client, effect.result, operands, lambda new: call.result(new.layout, new.suffix)
    )
    writes = _writes(call, effect.written, operands) if effect.written else []
    if effect.may_raise_linalg_error:
        evaluation.compute_at_once(client, pending_results([call]))
    return result, writes


def _client_of(operands: Sequence[Any], client: "Client | None") -> "Client":
    for each in operands:
        if isinstance(each, View) and each._client is not client:
            if client is None:
                client = each._client
            elif each._client != client:
                raise ValueError("the remote array belongs to another client")
    return default_client() if client is None else client


def _check_writable(effect: Effect, given: Sequence[Any]) -> None:
    for position in effect.written:
        if not isinstance(given[position], View):
            raise TypeError(
                "the daemon cannot write to a NumPy array; np.asarray(x) downloads a remote one"
            )
        given[position]._check_writable()


def _writes(call: Call, written: Sequence[int], operands: Sequence[Any]) -> list[Write]:
    """One for each buffer that the operands at those positions are views of."""
    writes = []
    for suffix, position in {call.copy_suffix(each): each for each in written}.items():
        old = call.node_at(position)
        writes.append(Write(operands[position]._buffer, old, call.result(old.layout, suffix)))
    return writes


def _built(
    client: "Client", part: Any, operands: Sequence[Any], node_of: Callable[[NewArray], Node]
) -> Any:
    """A part of an effect's result, as the user gets it."""
    if isinstance(part, NewArray):
        buffer = Buffer(node_of(part), part.order_is_known)
        for position in part.may_alias:
            buffer.may_alias(operands[position]._buffer)
        layout = buffer.node.layout
        return remote_array.RemoteArray(client, buffer, layout, part.is_read_only, part.is_scalar)
    if isinstance(part, ViewOf):
        operand = operands[part.position]
        if part.layout is None:
            return operand
        layout = part.layout._replace(offset=operand._layout.offset + part.layout.offset)
        if layout.offset % layout.dtype.itemsize:
            raise daemon_error("the view would not be aligned; .copy() first", "bad_value")
        return viewed(operand, layout, part.is_read_only)
    if isinstance(part, Items):
        items = [_built(client, item, operands, node_of) for item in part.items]
        if part.names:
            return Results(items, part.names)
        return items if part.is_list else tuple(items)
    return part


def _perform_now(
    client: "Client", text: str, operands: Sequence[Any], given: Sequence[Any]
) -> tuple[Any, list[Write]]:
    """For a call that needs values. One job both describes its results and keeps them.

    The job must name its outputs before it knows how many there are, so it pads them with zeros.
    A result beyond those that it names is left to be computed when it is needed.
    """
    is_write = "{v}" not in text
    count = 0 if is_write else client._effects.result_count(text)
    positions = array_positions(operands)
    described = ", ".join(f"{{{position}}}" for position in positions)
    lines = [
        "{v} = None",
        text,
        f"{{v}}, {{v}}_new = describe_result({{v}}, [{described}])",
        f"{{v}}_new += [0] * {count}",
    ]
    call = Call("\n".join(lines), _arguments_now(operands), positions)
    client._backlog.add(client, call)
    description = call.result(evaluation.UNKNOWN)
    new = [call.result(evaluation.UNKNOWN, f"_new[{index}]") for index in range(count)]
    layouts = [operands[position]._layout for position in positions]
    for node in new:  # the results of small operands are probably small
        node.comes_here = all(map(is_small, layouts))
    writes = _writes(call, [0], operands) if is_write else []
    evaluation.compute_at_once(client, [description, *new, *[write.new for write in writes]])

    assert isinstance(description.source, np.ndarray)
    # The job worked on row-major copies, and so could not tell.
    may_reorder = any(operands[position]._reorders_results() for position in positions)
    effect = effect_of(json.loads(description.source.tobytes()), operands, may_reorder)
    client._effects.remember_result_count(text, effect.new_count)
    if not is_write:  # an assignment has checked its target already, and has its writes
        _check_writable(effect, given)
        writes = _writes(call, effect.written, operands)

    def node_of(part: NewArray) -> Node:
        if part.number < count:
            return _sent_once(client, new[part.number])
        return call.result(part.layout, f"_new[{part.number}]")

    return _built(client, effect.result, operands, node_of), writes
