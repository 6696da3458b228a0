"""Decides when to compute what nobody has asked for yet.

Left alone, a loop's graph would grow without end, and would keep every operand of every step alive.
So after some hundreds of calls, or once much memory has been taken, there is a checkpoint: all that
remote arrays show is computed, and Python frees the graph behind it.
"""

import math
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import BAD_REQUEST, NO_ROOM, NOT_FOUND, DaemonError, without_position
from . import evaluation
from .graph import Call, Node, calls_behind

if TYPE_CHECKING:
    from ..client import Client

# A checkpoint in the middle of an expression would store its temporaries, and they may be huge. So
# from _WATCH_FROM calls on, we note the fewest bytes that a call's uncomputed operands have had.
# From _DUE_FROM on, the checkpoint comes before a call that has as few, and at _OVERDUE_FROM it
# comes regardless.
_WATCH_FROM, _DUE_FROM, _OVERDUE_FROM = 192, 256, 320

_MOST_NEW_BYTES = 64 << 20
_LONGEST_CHAIN = 4096  # that may be left uncomputed for lack of memory


class Backlog:
    """One client's calls since the last checkpoint, less those that a read has computed."""

    def __init__(self) -> None:
        self._calls: list[list[weakref.ref[Node]]] = []  # each one's results
        self._new_bytes = 0
        self._fewest_bytes = math.inf

    def note_memory(self, size: int) -> None:
        """Counts a new array. Uncomputed calls may keep it alive after the user has dropped it."""
        self._new_bytes += size

    def add(self, client: "Client", call: Call) -> None:
        """Call it before the call's results are made."""
        if len(self._calls) >= _WATCH_FROM or self._new_bytes > _MOST_NEW_BYTES:
            self._consider_checkpoint(client, call)
        self._calls.append(call.results)

    def forget_computed(self) -> None:
        """So a loop that reads its values at every step never has a checkpoint. A call that
        another thread adds meanwhile may be forgotten too, which only leaves it for later."""
        self._calls = [results for results in self._calls if _has_pending(results)]
        if len(self._calls) < _WATCH_FROM:
            self._fewest_bytes = math.inf
        self._new_bytes = min(self._new_bytes, _bytes_kept_by(self._pending(self._calls)))

    def dependants(self, job: Sequence[Call]) -> list[Node]:
        """The visible nodes that need one of a job's temporaries. Unless they are computed in that
        job, the temporary would have to be computed again."""
        if len(job) == 1 and len(job[0].results) == 1:
            return []
        members, reached, found = set(job), set(job), []
        for node in self._pending(self._calls):
            call = node.source
            if not isinstance(call, Call) or call in members:
                continue
            if any(_is_temporary_of(each, reached) for each in call.inputs):
                reached.add(call)
                if node.is_visible():
                    found.append(node)
        return _without_failed(found)

    @staticmethod
    def _pending(calls: list[list[weakref.ref[Node]]]) -> list[Node]:
        nodes = [each() for results in calls for each in results]
        return [node for node in nodes if node and isinstance(node.source, Call)]

    def _consider_checkpoint(self, client: "Client", call: Call) -> None:
        size = sum(node.layout.nbytes for node in call.inputs if isinstance(node.source, Call))
        count = len(self._calls)
        is_good_moment = count >= _DUE_FROM and size <= self._fewest_bytes
        if is_good_moment or count >= _OVERDUE_FROM or self._new_bytes > _MOST_NEW_BYTES:
            self._checkpoint(client)
        elif count < _DUE_FROM:
            self._fewest_bytes = min(self._fewest_bytes, size)

    def _checkpoint(self, client: "Client") -> None:
        calls, self._calls, self._fewest_bytes = self._calls, [], math.inf
        try:
            _compute_all(client, [node for node in self._pending(calls) if node.is_visible()])
        except BaseException:
            self._calls[:0] = calls
            raise
        self._new_bytes = 0


def _has_pending(results: list[weakref.ref[Node]]) -> bool:
    for each in results:  # noqa: SIM110 (a generator takes several times as long)
        if (node := each()) and isinstance(node.source, Call):
            return True
    return False


def _bytes_kept_by(nodes: list[Node]) -> int:
    """The size of the computed arrays that these nodes' calls keep alive."""
    calls = [source for node in nodes if isinstance(source := node.source, Call)]
    operands = {each for call in calls for each in call.inputs}
    return sum(each.layout.nbytes for each in operands if not isinstance(each.source, Call))


def _is_temporary_of(node: Node, calls: set[Call]) -> bool:
    return isinstance(node.source, Call) and node.source in calls and not node.is_visible()


def _without_failed(nodes: list[Node]) -> list[Node]:
    try:
        calls_behind(nodes)
    except DaemonError:
        return []
    return nodes


def _compute_all(client: "Client", nodes: list[Node]) -> None:
    """Where one fails, the others are still computed, and its error waits for its first read."""
    calls: list[Call] = []
    try:
        calls = calls_behind(nodes)
        evaluation.run(client, calls, set(nodes), {})
    except DaemonError as error:
        if error.status not in (BAD_REQUEST, NOT_FOUND, *NO_ROOM):
            raise
        if len(nodes) > 1:
            _compute_all(client, nodes[: len(nodes) // 2])
            _compute_all(client, nodes[len(nodes) // 2 :])
        elif error.status in NO_ROOM:
            # It stays uncomputed, since what is computed from it may well be smaller.
            if len(calls) > _LONGEST_CHAIN:
                raise without_position(error) from None
        elif isinstance(nodes[0].source, Call):
            nodes[0].source = without_position(error)
