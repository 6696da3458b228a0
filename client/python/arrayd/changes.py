"""Requests that change the store: arrays, jobs that store, groups and appends."""

import contextlib
import enum
import json
import os
import urllib.parse
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .errors import NO_ROOM, DaemonError
from .holds import NO_ORIGINS, Hold, Origins, array_path, conditions, expected_versions, new_id
from .ops import option_fields
from .remote.graph import Node, Stored
from .remote.layout import row_major
from .results import Appended, Results
from .wire import Array, Field, dtype_or_stand_in, group_of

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

    shapes = json.loads(metadata["shape"])
    if isinstance(shapes, dict):  # there are several outputs
        versions, dtypes = json.loads(metadata["version"]), json.loads(metadata["dtype"])
    else:
        name = names[0]
        versions, dtypes = {name: metadata["version"]}, {name: metadata["dtype"]}
        shapes = {name: shapes}
    outputs: dict[str, Any] = dict(arrays)
    for name, version in versions.items():
        if not keep.owns_name:
            client._holds.record(name, version, expected)
        if hold := holds.get(name):
            hold.confirm(version)
            outputs[name] = stored_node(hold, {"dtype": dtypes[name], "shape": shapes[name]})
            client._backlog.note_memory(outputs[name].layout.nbytes)
    return {name: outputs.get(name) for name in dtypes}


def change_by_job(
    client: "Client", op: str, fields: dict[str, Field], names: list[str], read: Origins, keep: Keep
) -> dict[str, Any]:
    """Sends a job that stores under `names` what it computes from `read`. Returns its outputs in
    order: a node for each that was stored, and an array for each other. A name may be given as
    OUTPUT:NAME."""
    # The daemon orders changes by when it first sees `store`. In the URL, that is before the body
    # has been sent.
    path = f"/v1/{op}?store={urllib.parse.quote(','.join(names), safe=',:')}"
    names = [name.rpartition(":")[2] for name in names]
    return _change(client, "POST", path, fields, names, read, keep)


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
