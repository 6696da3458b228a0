"""Computes nodes, and keeps the results that may be wanted again.

A job keeps each of its results that a remote array still shows, which is what NumPy would have in
memory. A small one comes back with the reply, and a large one is stored as scratch.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..changes import SCRATCH_TTL, Keep, change_by_job, run_caching
from ..errors import BAD_REQUEST, NO_ROOM, NOT_FOUND, DaemonError, without_position
from ..wire import Array, Field
from .graph import SMALL_BYTES, Call, Node, Stored, View, calls_behind, copy_of, pending_results
from .layout import row_major
from .program import MOST_OUTPUTS, Program, fits
from .recipes import recipe_for, restoring

if TYPE_CHECKING:
    from ..client import Client

Options = Mapping[str, Field]

# The layout of a result whose shape depends on values, until it is computed.
UNKNOWN = row_major(np.dtype(bool), (0,))


def compute(client: "Client", nodes: Sequence[Node], options: Options) -> None:
    """Afterwards none of the nodes has a call for its source."""
    calls = calls_behind(nodes)
    if calls and (dependants := client._backlog.dependants(calls)):
        calls += calls_behind(dependants, after=calls)
    wanted = {*nodes, *visible_results(calls)}
    try:
        _run_or_run_less(client, calls, wanted, nodes, options)
    except DaemonError as error:
        raise without_position(error) from None
    client._backlog.forget_computed()


def _run_or_run_less(
    client: "Client", calls: list[Call], wanted: set[Node], needed: Sequence[Node], options: Options
) -> None:
    """What is only kept for later must not be the reason that a read fails."""
    try:
        run(client, calls, wanted, options)
    except DaemonError as error:
        if error.status not in (BAD_REQUEST, NOT_FOUND, *NO_ROOM) or wanted == set(needed):
            raise
        run(client, calls_behind(needed), set(needed), options)


def compute_at_once(client: "Client", nodes: Sequence[Node]) -> None:
    """For the results of a call that cannot wait. If the store is full, they are kept here."""
    try:
        compute(client, nodes, {})
    except DaemonError as error:
        if error.code != "store_full":
            raise
        for node in nodes:
            node.comes_here |= isinstance(node.source, Call)
        compute(client, nodes, {})


def visible_results(calls: Sequence[Call]) -> list[Node]:
    return [node for node in pending_results(calls) if node.is_visible()]


def read_one(client: "Client", view: View) -> Array:
    """Its values, in an array that must not be changed.

    The usual small read, such as float(x.sum()), is one call on arrays that have been computed.
    With no graph to walk and nothing else to keep, it takes a third less time than `read` would.
    """
    node = view._buffer.node
    call = node.source
    is_watched = client._prefetcher.is_in_step
    if isinstance(call, Call) and node.comes_here and not is_watched and call.is_lone_step():
        fields = Program([call]).fields({"result": node})
        try:
            node.source = client._exchange("POST", "/v1/eval", fields)[0]["result"]
        except DaemonError as error:
            if error.status != NOT_FOUND:  # which `read` may be able to mend
                raise without_position(error) from None
    if isinstance(node.source, np.ndarray) and view._layout is node.layout:
        return node.source
    return read(client, [view], {})[0]


def read(client: "Client", views: Sequence[View], options: Options) -> list[Array]:
    """Their values, in new arrays."""
    moments = [(view._buffer.node, view._layout) for view in views]
    nodes = []
    for node, layout in moments:
        if node.comes_here or isinstance(node.source, np.ndarray):
            nodes.append(node)
        else:
            nodes.append(copy_of(node, layout).result(row_major(layout.dtype, layout.shape)))
            nodes[-1].comes_here = True
    compute(client, nodes, options)
    arrays = []
    for fetched, (node, layout) in zip(nodes, moments, strict=True):
        array = fetched.source
        assert isinstance(array, np.ndarray)
        if fetched is node:
            array = (array if layout is node.layout else layout.over(array)).copy()
        arrays.append(array)
    return arrays


def store(client: "Client", view: View, name: str, options: Options, keep: Keep) -> Any:
    """Stores a view's values under that name. Returns their node, unless nothing is to be kept."""
    node, layout = view._buffer.node, view._layout
    # What is stored can serve as a large array's values from now on. Anything else is kept first.
    is_large_whole = layout == node.layout and not node.comes_here
    visible = visible_results(calls_behind([node]))
    if earlier := [each for each in visible if not (each is node and is_large_whole)]:
        try:
            compute(client, earlier, {key: options[key] for key in options.keys() & {"timeout"}})
        except DaemonError as error:
            if error.status not in NO_ROOM:
                raise
    copy = copy_of(node, layout).result(layout)
    will_last = options.get("ttl") in (None, SCRATCH_TTL)
    adopts = is_large_whole and will_last and isinstance(node.source, Call)
    keep = Keep.VERSION if adopts and keep is Keep.NOTHING else keep

    def send() -> tuple[Program, Any]:
        program = Program(calls)
        fields = {**program.fields({name: copy}), **options}
        return program, change_by_job(client, "eval", fields, [name], node.origins, keep)[name]

    try:
        calls = _run_until_it_fits(client, calls_behind([copy]), {copy}, {})
        program, stored = restoring(client, _inputs(calls), send)
    except DaemonError as error:
        raise without_position(error) from None
    if adopts:
        node.recipe = recipe_for(node, program)
        node.source = stored.source
    if keep is Keep.NAME:  # scratch is only a step on the way from the arrays that it came from
        stored.origins = node.origins
    return stored


def run(client: "Client", calls: list[Call], wanted: set[Node], options: Options) -> None:
    """Runs the calls, in as many jobs as the daemon's limits make it, and keeps what is wanted."""
    kept = _among(calls, wanted)
    if len(calls) > 1 and not fits(calls, len(kept)):
        calls = _run_until_it_fits(client, calls, wanted, options)
        kept = _among(calls, wanted)
    try:
        for start in range(0, len(kept), MOST_OUTPUTS):  # one call may have more results than that
            _run_job(client, calls, kept[start : start + MOST_OUTPUTS], options)
    except DaemonError as error:
        if error.code != "too_large" or len(calls) == 1:  # for a job's limit on time or memory
            raise
        run(client, _run_first_half(client, calls, wanted, options), wanted, options)


def _among(calls: Sequence[Call], wanted: Collection[Node]) -> list[Node]:
    return [node for node in pending_results(calls) if node in wanted]


def _run_until_it_fits(
    client: "Client", calls: list[Call], wanted: set[Node], options: Options
) -> list[Call]:
    """Runs the first calls, until one job can take the rest. Returns those."""
    while len(calls) > 1 and not fits(calls, len(_among(calls, wanted))):
        calls = _run_first_half(client, calls, wanted, options)
    return calls


def _run_first_half(
    client: "Client", calls: list[Call], wanted: set[Node], options: Options
) -> list[Call]:
    """Returns the second half, whose inputs have been kept."""
    first, second = calls[: len(calls) // 2], calls[len(calls) // 2 :]
    run(client, first, wanted | {node for call in second for node in call.inputs}, options)
    return second


def _inputs(calls: Sequence[Call]) -> list[Node]:
    return [node for call in calls for node in call.inputs]


def _run_job(client: "Client", calls: list[Call], kept: list[Node], options: Options) -> None:
    outputs = {f"r{number}": node for number, node in enumerate(kept)}

    def attempt() -> tuple[Program, list[Any]]:
        program = Program(calls)
        fields = {**program.fields(outputs), **options}

        def send() -> list[Any]:
            return run_caching(client, fields, {name: outputs[name].comes_here for name in outputs})

        if options:
            return program, send()
        return program, client._prefetcher.run(str(fields["expr"]), program.operands, kept, send)

    program, replies = restoring(client, _inputs(calls), attempt)
    for node in kept:
        if isinstance(node.source, Call) and not node.comes_here:
            node.recipe = recipe_for(node, program)
    for node, reply in zip(kept, replies, strict=True):
        if isinstance(node.source, Call):  # or another thread has computed it meanwhile
            _settle(node, reply, is_alone=len(replies) == 1)


def _settle(node: Node, reply: Any, *, is_alone: bool) -> None:
    if isinstance(reply, Node):
        assert isinstance(reply.source, Stored)
        layout, source = reply.layout, reply.source
    else:
        layout = node.layout if node.layout is not UNKNOWN else row_major(reply.dtype, reply.shape)
        # The arrays of one reply share its memory, which a small one must not keep alive.
        source = reply if is_alone or reply.nbytes > SMALL_BYTES else reply.copy()
    if node.layout is UNKNOWN:
        node.layout = layout
    node.source = source
