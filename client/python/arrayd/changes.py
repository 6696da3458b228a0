"""Requests that change the store: arrays, jobs that store, groups and appends."""

import contextlib
import enum
import json
import os
import urllib.parse
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .errors import NO_ROOM, DaemonError
from .holds import NO_ORIGINS, Hold, Origins, array_path, conditions, expected_versions, new_id
from .ops import option_fields
from .remote.graph import Node, Stored
from .remote.layout import row_major
from .results import Appended, Results
from .wire import Array, Field, Reply, dtype_or_stand_in, group_of

if TYPE_CHECKING:
    from .client import Client

# Only a client that dies without freeing its scratch arrays leaves them to expire.
SCRATCH_TTL = str(24 * 3600)


class Keep(enum.Enum):
    """What a stored output's node keeps alive on the daemon until it is dropped."""

    NOTHING = enum.auto()  # there is no node
    VERSION = enum.auto()
    NAME = enum.auto()  # the version, and the scratch name that was made up for it
    CACHE = enum.auto()  # as NAME, for a result that the client keeps unasked; it is safe to retry

    @property
    def owns_name(self) -> bool:
        return self in (Keep.NAME, Keep.CACHE)


def scratch_name() -> str:
    return f"scratch_{new_id()}"


def stored_node(hold: Hold, entry: Mapping[str, Any], key: str | None = None) -> Node:
    """`entry` has the array's dtype and shape, as the daemon writes them."""
    layout = row_major(dtype_or_stand_in(entry["dtype"]), entry["shape"])
    if key is None:
        hold.note_size(layout.nbytes)
    return Node(layout, Stored(hold, key), hold.origins)


def _query(options: Mapping[str, Any]) -> str:
    return "?" + urllib.parse.urlencode(option_fields(options)) if options else ""


@contextlib.contextmanager
def released_on_failure(holds: Iterable[Hold]) -> Iterator[None]:
    """Releases the holds at once if the request fails, since a traceback could keep them alive."""
    try:
        yield
    except BaseException as error:
        for hold in holds:
            # A proxy's own error, such as a timeout, does not say what the daemon has done.
            if (
                isinstance(error, DaemonError)
                and error.status != 500
                and error.code != "http_error"
            ):
                hold.cancel()
            else:
                hold.release()
        raise


def _new_holds(
    client: "Client", names: list[str], keep: Keep, headers: dict[str, str]
) -> dict[str, Hold]:
    """Holds on what a request will store under `names`. Adds the header that asks for them."""
    if keep is Keep.NOTHING:
        return {}
    id_ = headers["Arrayd-Hold"] = new_id()
    return {name: Hold(client._holds, name, id_, owns_name=keep.owns_name) for name in names}


def _change(
    client: "Client",
    method: str,
    path: str,
    fields: dict[str, Field],
    names: list[str],
    read: Origins,
    keep: Keep,
) -> dict[str, Any]:
    """If there is no room, it frees the arrays that have been dropped, and tries once more."""
    releases = client._holds.releases
    releases.flush_if_behind()
    could_make_room = releases.are_due
    try:
        return _try_change(client, method, path, fields, names, read, keep)
    except DaemonError as error:
        if not (could_make_room and error.status in NO_ROOM):
            raise
    releases.flush()
    return _try_change(client, method, path, fields, names, read, keep)


def _try_change(
    client: "Client",
    method: str,
    path: str,
    fields: dict[str, Field],
    names: list[str],
    read: Origins,
    keep: Keep,
) -> dict[str, Any]:
    expected = expected_versions(names, read)
    headers = conditions(expected)
    holds = _new_holds(client, names, keep, headers)
    try:
        with released_on_failure(holds.values()):
            arrays, metadata = client._exchange(
                method, path, fields, headers, changes=keep is not Keep.CACHE
            )
    except DaemonError as error:
        if error.code != "precondition_failed":
            raise
        message = f"another client or thread changed an array after it was looked up: {error}"
        raise DaemonError(message, "conflict", 409) from None
    if not keep.owns_name:
        for name, version in _by_output(metadata, "version", names).items():
            client._holds.record(name, version, expected)
    return _outputs(client, (arrays, metadata), holds, names)


def _by_output(metadata: Mapping[str, str], key: str, names: list[str]) -> dict[str, Any]:
    """An entry of the reply to a request that stores under `names`."""
    if metadata["shape"].startswith("{"):  # there are several outputs
        entry: dict[str, Any] = json.loads(metadata[key])
        return entry
    return {names[0]: json.loads(metadata[key]) if key == "shape" else metadata[key]}


def _outputs(
    client: "Client", reply: Reply, holds: Mapping[str, Hold], names: list[str]
) -> dict[str, Any]:
    """In order: an array for each that came back, a node for each that is held, or else None."""
    arrays, metadata = reply
    shapes, dtypes, versions = (
        _by_output(metadata, key, names) for key in ("shape", "dtype", "version")
    )
    outputs: dict[str, Any] = dict(arrays)
    for name, hold in holds.items():
        hold.confirm(versions[name])
        outputs[name] = stored_node(hold, {"dtype": dtypes[name], "shape": shapes[name]})
        client._backlog.note_memory(outputs[name].layout.nbytes)
    return {name: outputs.get(name) for name in dtypes}


def change_by_job(
    client: "Client", op: str, fields: dict[str, Field], names: list[str], read: Origins, keep: Keep
) -> dict[str, Any]:
    """Sends a job that stores under `names` what it computes from `read`. Returns its outputs in
    order: a node for each that was stored, and an array for each other. A name may be given as
    OUTPUT:NAME."""
    path = _path_that_stores(op, names)
    names = [name.rpartition(":")[2] for name in names]
    return _change(client, "POST", path, fields, names, read, keep)


def _path_that_stores(op: str, names: list[str]) -> str:
    """The daemon orders changes by when it first sees `store`. In the URL, that is before the body
    has been sent."""
    return f"/v1/{op}?store={urllib.parse.quote(','.join(names), safe=',:')}"


def _scratch_names(is_fetched: Mapping[str, bool]) -> list[str]:
    """They are not in the program's text, so that the daemon knows a program that comes again."""
    stored = [output for output, comes_back in is_fetched.items() if not comes_back]
    if not stored:
        return []
    name = scratch_name()
    if len(is_fetched) == 1:  # a lone output has no name of its own
        return [name]
    return [f"{output}:{name}_{output}" for output in stored]


def run_caching(
    client: "Client", fields: dict[str, Field], is_fetched: Mapping[str, bool]
) -> list[Any]:
    """Runs a program. Gives an array for each output that is fetched, and keeps each other one as
    scratch, and gives its node."""
    if not (names := _scratch_names(is_fetched)):
        return list(client._exchange("POST", "/v1/eval", fields)[0].values())
    fields = {**fields, "ttl": SCRATCH_TTL}
    return list(change_by_job(client, "eval", fields, names, NO_ORIGINS, Keep.CACHE).values())


def start_caching(
    client: "Client", fields: dict[str, Field], is_fetched: Mapping[str, bool]
) -> Callable[[], dict[str, Any]]:
    """As `run_caching`, but it makes one attempt, and returns the function that waits for it."""
    entries, headers = _scratch_names(is_fetched), dict[str, str]()
    names = [entry.rpartition(":")[2] for entry in entries]
    path, holds = "/v1/eval", {}
    if names:
        client._holds.releases.flush_if_behind()
        path, fields = _path_that_stores("eval", entries), {**fields, "ttl": SCRATCH_TTL}
        holds = _new_holds(client, names, Keep.CACHE, headers)
    with released_on_failure(holds.values()):
        job = client._transport.start_job(path, fields, headers)

    def wait() -> dict[str, Any]:
        with released_on_failure(holds.values()):
            reply = client._noted(job.wait())
        results = _outputs(client, reply, holds, names) if names else reply[0]
        return dict(zip(is_fetched, results.values(), strict=True))

    return wait


def store_array(
    client: "Client", array: Array, name: str, options: Mapping[str, Field], keep: Keep
) -> Any:
    """Returns its node, or None if nothing is to be kept."""
    fields = {**options, "a": array}
    return _change(client, "PUT", array_path(name), fields, [name], NO_ORIGINS, keep)[name]


def store_group(
    client: "Client",
    source: Mapping[str, Any] | os.PathLike[str],
    name: str,
    options: Mapping[str, Any],
    keep: Keep,
) -> tuple[Hold, list[dict[str, Any]]] | None:
    """Returns its hold and its tensors' descriptions, or None if nothing is to be kept."""
    body, tensors = group_of(source)
    if len(tensors) < 2:
        raise ValueError("a group has two tensors or more: store one as an array")
    client._holds.releases.flush()  # it may need the room
    headers = {"Accept": "application/json"}
    holds = _new_holds(client, [name], keep, headers)
    with released_on_failure(holds.values()):
        path = array_path(name) + _query(options)
        reply = client._transport.request(
            "PUT", path, json.load, body, headers=headers, changes=True
        )
    if not keep.owns_name:
        client._holds.record(name, reply["version"], {})
    if not holds:
        return None
    holds[name].confirm(reply["version"])
    return holds[name], tensors


def append(client: "Client", rows: Mapping[str, Any], options: Mapping[str, Any]) -> Any:
    if not rows:
        raise TypeError("name the arrays to append to, as in append(docs=rows)")
    client._holds.releases.flush()  # it may need the room
    path = f"/v1/arrays{_query(options)}"
    metadata = client._with_values(
        rows, lambda fields, _: client._exchange("POST", path, fields, changes=True)[1]
    )
    # The change is not recorded as this thread's own. If it were, storing a value computed from
    # an earlier version would silently drop the rows that others have appended since.
    start, shape = json.loads(metadata["start"]), json.loads(metadata["shape"])
    if len(rows) == 1:
        return Appended(start, tuple(shape), metadata["version"])
    version = json.loads(metadata["version"])
    return Results((Appended(start[n], tuple(shape[n]), version[n]) for n in rows), rows)
