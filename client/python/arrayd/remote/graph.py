"""What lies behind a remote array. There are three levels, as in the daemon's own interpreter:

    view (a layout)  ->  buffer (what views share)  ->  node (one version of the elements)

A node's values never change. A write makes a new node and points the buffer at it, so every view of
the buffer sees the write, and whatever was computed from the old node does not.

A node that has yet to be computed is the result of a call, whose arguments are views of other
nodes. Once it is computed it lets go of the call, and so Python frees the graph behind it.
"""

import os
import threading
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..errors import DaemonError, daemon_error, without_position
from ..holds import NO_ORIGINS, Hold, Origins, merged
from ..wire import Array, has_numpy_type
from .layout import Layout

if TYPE_CHECKING:
    from ..client import Client
    from .recipes import Recipe

# An array of up to this size lives here, and goes with each job that reads it. That costs less than
# storing and freeing it would, and leaves the job in the daemon's small lane.
SMALL_BYTES = 4096

_MAY_ALIAS = (
    "in NumPy this array may share memory with one that was written to, through a reshape or ravel "
    "of a result that is not row-major there. For a view, .copy() that result first; for a copy, "
    "use .flatten()"
)


def is_small(layout: Layout) -> bool:
    return layout.nbytes <= SMALL_BYTES and has_numpy_type(layout.dtype)


class Stored(NamedTuple):
    hold: Hold
    key: str | None = None  # for a tensor of a group


class Node:
    """Its elements are in row-major order, and `source` says where.

    Threads share nodes with no lock. That is safe because `source` never changes back to a call.
    An error there is the one that computing the node gave.
    """

    __slots__ = (
        "__weakref__",
        "buffer",
        "comes_here",
        "layout",
        "origins",
        "recipe",
        "source",
        "suffix",
    )

    def __init__(
        self,
        layout: Layout,
        source: "Call | Stored | Array | DaemonError",
        origins: Origins = NO_ORIGINS,
        suffix: str = "",
    ) -> None:
        self.layout = layout
        self.source = source
        self.origins = origins
        self.suffix = suffix  # what follows the call's variable in a program, such as "[1]"
        self.comes_here = False  # once it is computed; otherwise it is stored
        self.buffer: weakref.ref[Buffer] | None = None
        self.recipe: Recipe | None = None

    def is_visible(self) -> bool:
        """Whether some remote array has these values now."""
        return self.buffer is not None and self.buffer() is not None


class Buffer:
    """Ours are row-major, but NumPy lays a result out as its operands are: x.T + 1 is column-major
    there. The order of such a buffer is said not to be known. NumPy's reshape of it may be a view
    or a copy. Ours is a "possible alias": it is a copy, and once either of the two has been written
    to, reading the other is an error.
    """

    __slots__ = ("__weakref__", "node", "order_is_known", "possible_aliases")

    def __init__(self, node: Node, order_is_known: bool = True) -> None:
        self.node = node
        self.order_is_known = order_is_known
        self.possible_aliases: weakref.WeakSet[Buffer] | None = None  # itself among them
        node.buffer = weakref.ref(self)

    def may_alias(self, original: "Buffer") -> None:
        with _writing:
            self.possible_aliases = original.possible_aliases or weakref.WeakSet([original])
            original.possible_aliases = self.possible_aliases
            self.possible_aliases.add(self)

    def point_at(self, node: Node) -> None:
        node.buffer = weakref.ref(self)
        self.node.buffer, self.node = None, node

    def spoil_possible_aliases(self) -> None:
        for other in self.possible_aliases or ():
            if other is not self:
                other.point_at(Node(other.node.layout, daemon_error(_MAY_ALIAS, "bad_value")))


class Write(NamedTuple):
    buffer: Buffer
    old: Node
    new: Node


_writing = threading.Lock()


def commit(writes: Sequence[Write]) -> bool:
    """Points each buffer at its new node. If another thread has written to one meanwhile, it
    changes nothing and returns False, since that thread's write would be lost."""
    with _writing:
        if any(buffer.node is not old for buffer, old, _ in writes):
            return False
        for buffer, _, new in writes:
            buffer.point_at(new)
        for buffer, _, _ in writes:
            buffer.spoil_possible_aliases()
    return True


def _unlock_after_fork() -> None:
    global _writing  # noqa: PLW0603
    _writing = threading.Lock()


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_unlock_after_fork)


class View:
    """The state of a RemoteArray, apart from its methods."""

    __slots__ = ("__weakref__", "_buffer", "_client", "_is_read_only", "_is_scalar", "_layout")

    def __init__(
        self,
        client: "Client",
        buffer: Buffer,
        layout: Layout,
        is_read_only: bool = False,
        is_scalar: bool = False,
    ) -> None:
        self._client = client
        self._buffer = buffer
        self._layout = layout
        self._is_read_only = is_read_only
        self._is_scalar = is_scalar  # NumPy would give one of its scalars here

    def _reorders_results(self) -> bool:
        """Whether what NumPy computes from it may be other than row-major."""
        layout = self._layout
        if len(layout.shape) < 2 or not layout.has_several_orders:
            return False
        return layout.is_transposed or not self._buffer.order_is_known

    def _check_writable(self) -> None:
        if self._is_read_only:
            raise daemon_error("the array is read-only; write to a .copy() of it", "bad_value")


# A view as it was at one moment, or the text of a number.
Argument = tuple[Node, Layout] | str


class Call:
    """Some lines of a program.

    In `text`, {0}, {1} and so on stand for the arguments, and {v} for the call's own variable. An
    argument whose position is in `written` is a view of a copy, which the text may change.
    """

    __slots__ = ("arguments", "inputs", "origins", "results", "text", "written")

    def __init__(
        self, text: str, arguments: Sequence[Argument], written: Sequence[int] = ()
    ) -> None:
        self.text = text
        self.arguments = arguments
        self.written = written
        self.inputs: list[Node] = []
        self.results: list[weakref.ref[Node]] = []
        self.origins = NO_ORIGINS
        for each in arguments:
            if not isinstance(each, str):
                self.inputs.append(node := each[0])
                if node.origins and node.origins is not self.origins:
                    self.origins = merged(self.origins, node.origins)

    def result(self, layout: Layout, suffix: str = "") -> Node:
        node = Node(layout, self, self.origins, suffix)
        node.comes_here = is_small(layout)
        self.results.append(weakref.ref(node))
        return node

    def node_at(self, position: int) -> Node:
        argument = self.arguments[position]
        assert not isinstance(argument, str)
        return argument[0]

    def copy_suffix(self, position: int) -> str:
        """The suffix of the variable for the copy that a written argument is a view of. Views of
        one node share one copy."""
        node = self.node_at(position)
        return f"_{next(each for each in self.written if self.node_at(each) is node)}"

    def is_lone_step(self) -> bool:
        """Whether it has one result, and needs no other call."""
        return len(self.results) == 1 and Call not in [type(node.source) for node in self.inputs]


def pending_results(calls: Sequence[Call]) -> list[Node]:
    """Those that are still in use, and have yet to be computed."""
    return [
        node for call in calls for each in call.results if (node := each()) and node.source is call
    ]


def copy_of(node: Node, layout: Layout) -> Call:
    """A call whose result has the elements of a view."""
    return Call("{v} = {0}", [(node, layout)])


def calls_behind(nodes: Sequence[Node], after: Sequence[Call] = ()) -> list[Call]:
    """The calls that computing the nodes takes, each after those that it needs, and leaving out
    those that they come `after`. It is not recursive, since a chain may be long."""
    order: list[Call] = []
    seen = set(after)
    stack: list[Node | Call] = list(reversed(nodes))
    while stack:
        top = stack.pop()
        if isinstance(top, Call):
            order.append(top)
        elif isinstance(source := top.source, Call):
            if source not in seen:
                seen.add(source)
                stack += [source, *source.inputs[::-1]]
        elif isinstance(source, DaemonError):
            raise without_position(source)
    return order
