"""A daemon as an object, whose methods are its ops."""

import functools
import json
import logging
import os
import threading
import urllib.parse
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from . import changes
from .changes import SCRATCH_TTL, Keep
from .functions import SavedFunction, SavedFunctions
from .groups import RemoteGroup
from .holds import NO_ORIGINS, Hold, Holds, Origins, array_path, merged, new_id
from .ops import Op, as_argument_text, as_text, is_number, option_fields
from .remote import evaluation, op_calls
from .remote.arguments import holds_remote
from .remote.backlog import Backlog
from .remote.effects import Effects
from .remote.graph import Node
from .remote.prefetch import Prefetcher
from .remote.recipes import restoring
from .remote.remote_array import RemoteArray
from .results import Report, Results
from .shared import empty_shared
from .transport import Transport
from .wire import Array, Field, Reply, as_array

_log = logging.getLogger("arrayd")

_clients_by_url: "weakref.WeakValueDictionary[str, Client]" = weakref.WeakValueDictionary()

_NUMBER_WORDS = {"nan", "inf", "infinity", "true", "false"}


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    retry_seconds: float | None = None,
) -> "Client":
    """Connects to http://HOST:PORT, https://HOST:PORT or unix:PATH.

    What is not given comes from ARRAYD_URL (else http://localhost:8742), ARRAYD_TOKEN,
    ARRAYD_CA_FILE and ARRAYD_RETRY_SECONDS (else 30).
    """
    setting = os.environ.get
    if retry_seconds is None:
        retry_seconds = float(setting("ARRAYD_RETRY_SECONDS") or 30)
    if not retry_seconds >= 0:
        raise ValueError(f"retry_seconds must be 0 or more, not {retry_seconds}")
    return Client(
        Transport(
            url or setting("ARRAYD_URL") or "http://localhost:8742",
            token or setting("ARRAYD_TOKEN"),
            os.fspath(ca_file or setting("ARRAYD_CA_FILE", "")) or None,
            retry_seconds,
        )
    )


def _unpickled_client(url: str) -> "Client":
    """A pickle has only the URL, so that it gives no token away."""
    return _clients_by_url.get(url) or connect(url)


def _operand_field(value: Any) -> Field:
    return as_text(value) if isinstance(value, str) or is_number(value) else as_array(value)


def _argument_field(value: Any, kind: str) -> Field:
    """For an option of one of the library's functions. `kind` is the option's in /v1/ops."""
    is_array = kind == "array" or (kind == "any" and isinstance(value, np.ndarray))
    return _operand_field(value) if is_array and value is not None else as_argument_text(value)


def _results(outputs: Mapping[str, Any], *, is_tuple: bool = False) -> Any:
    """As NumPy gives them: a scalar for rank 0, and a tuple only for several."""
    values = [
        each if isinstance(each, RemoteArray) or each.ndim else each[()]
        for each in outputs.values()
    ]
    return values[0] if len(values) == 1 and not is_tuple else Results(values, outputs)


def _is_name(name: str) -> bool:
    """Whether it can name a stored array. The daemon would read "nan" or "1e3" as a number."""
    return (
        name.isascii()
        and name.isidentifier()
        and name.lower() not in _NUMBER_WORDS
        and name != "NA"
    )


class Client:
    """Made by `connect`. Threads may share one.

    Each of the daemon's ops is a method, such as `gpu.sum(a, axis=0)`; see `run`. Stored arrays are
    items: `gpu["docs"]`, `gpu["docs"] = x`, `del gpu["docs"]`, `"docs" in gpu`. Saved
    functions are items of `gpu.functions`.

    It is also its remote arrays' `device`. Clients with one URL and token are equal.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._holds = Holds(transport)
        self._effects = Effects()
        self._backlog = Backlog()
        self._prefetcher = Prefetcher()
        self._thread = threading.local()
        self._identity = transport.url.rstrip("/"), transport.settings[1]
        document = self._document("/v1/ops")
        self._job_options = {option["name"] for option in document["job_options"]}
        self.ops = {entry["name"]: Op.from_entry(entry) for entry in document["ops"]}
        _clients_by_url.setdefault(transport.url, self)

    def run(self, op: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Runs an op on arrays, lists, numbers and the names of stored arrays.

        It returns an array or a NumPy scalar for each output, or a RemoteArray for one that `store`
        keeps. If an operand is a RemoteArray, so are the outputs, and they are computed later.
        """
        if op == "eval":
            return self.eval(*arguments, **keywords)
        if op not in self.ops:  # the daemon's error says what is missing
            return self._job(urllib.parse.quote(op, safe=""), {})
        described = self.ops[op]
        if (
            described.is_library
            and described.function
            and described.function.gathers == "arguments"
        ):
            return self._run_function(described, arguments, keywords)
        operands, options = described.bind(arguments, keywords)
        if described.needs_function(len(operands), options):
            return self._run_function(described, list(operands.values()), options, operands.keys())
        if described.variadic and len(arguments) == 1 and isinstance(arguments[0], list | tuple):
            return self._run_on_sequence(described, arguments[0], keywords)
        if any(isinstance(operand, RemoteArray) for operand in operands.values()):
            if described.variadic:
                return self._run_on_sequence(described, list(operands.values()), options)
            return op_calls.on_remote(self, described, list(operands.values()), options)
        fields = {name: _operand_field(operand) for name, operand in operands.items()}
        return _results(self._job(op, fields | option_fields(options)))

    def eval(self, expr: str, /, **keywords: Any) -> Any:
        """Computes an expression now. Keywords are its operands, or else the job's options."""
        return self._run_program("eval", {"expr": expr}, keywords)

    def fetch(self, *arrays: RemoteArray, **options: Any) -> tuple[Array, ...]:
        """Brings remote arrays here in one job, which computes what they share only once."""
        for array in arrays:
            self._check_own(array)
        if "store" in options:
            raise TypeError("put() stores a remote array")
        if (dtype := options.pop("dtype", None)) is not None:
            arrays = tuple(array.astype(dtype) for array in arrays)
        return tuple(evaluation.read(self, arrays, option_fields(options)))

    @overload
    def put(
        self, value: Mapping[str, Any] | os.PathLike[str], name: str | None = None, **options: Any
    ) -> RemoteGroup: ...

    @overload
    def put(self, value: Any, name: str | None = None, **options: Any) -> RemoteArray: ...

    def put(self, value: Any, name: str | None = None, **options: Any) -> Any:
        """Stores an array, or computes and stores a remote one. A dict of arrays, or the Path of a
        safetensors file, is stored as a group.

        With a name it is durable, unless `ttl` is given. With none it is scratch, and is freed when
        what this returns and every expression built on it have been dropped.
        """
        if name is None:
            options = {"ttl": SCRATCH_TTL} | options
            return self._store(value, changes.scratch_name(), options, Keep.NAME)
        return self._store(value, name, options, Keep.VERSION)

    def append(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Adds rows to stored arrays, to all or to none: `gpu.append(docs=rows, ids=new)`.

        It returns an Appended, or a tuple of them for several arrays. To give options, put the rows
        in a dict: `gpu.append({"docs": rows}, timeout=5)`.

        With arrays by position, it is NumPy's append, which stores nothing.
        """
        if not arguments:
            return changes.append(self, keywords, {})
        if len(arguments) == 1 and isinstance(arguments[0], Mapping):
            return changes.append(self, arguments[0], keywords)
        if isinstance(name := arguments[0], str):
            raise TypeError(
                f"write append({name}=rows) to add to the stored array, or append(gpu[{name!r}], "
                "values) for NumPy's append"
            )
        return self.run("append", *arguments, **keywords)

    def save_function(
        self, source: str | Callable[..., Any], name: str | None = None
    ) -> SavedFunction:
        """Saves a Python function's own source, or a program's text. It also works as a decorator.

        `name` says which function to save, where the text defines several.
        """
        return self.functions.save(source, name)

    @property
    def functions(self) -> SavedFunctions:
        """The saved functions by name: `gpu.functions["search"](q)`, `del gpu.functions["f"]`."""
        return SavedFunctions(self)

    def empty_shared(self, shape: int | Sequence[int], dtype: DTypeLike = float) -> Array:
        """Like np.empty, but on a Unix socket the array and its contiguous views are sent with no
        copy. Where memory cannot be shared, it is an ordinary array."""
        array = as_array(np.empty(shape, dtype))
        return empty_shared(array) if self._transport.regions else array

    def arrays(self) -> list[dict[str, Any]]:
        """What is stored, each with its name, bytes, any ttl, and dtype and shape or tensors."""
        return list(self._document("/v1/arrays")["arrays"])

    def info(self) -> dict[str, Any]:
        """The daemon's version, device, limits and memory."""
        return self._document("/v1/info")

    @property
    def last(self) -> Report | None:
        """The device, timings and notes of this thread's last job."""
        if (metadata := getattr(self._thread, "metadata", None)) is None:
            return None
        timings, notes = json.loads(metadata["timings"]), json.loads(metadata.get("notes", "[]"))
        return Report(metadata["device"], timings, notes)

    def close(self) -> None:
        """Frees what has been dropped, closes idle connections and frees spare memory."""
        self._holds.releases.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in vars(self).get("ops", ()):
            raise AttributeError(f"the daemon has no op {name!r}")
        method = functools.partial(self.run, name)
        method.__doc__ = self.ops[name].help
        return method

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.ops})

    def __getitem__(self, name: str) -> Any:
        """The RemoteArray or RemoteGroup that has the name now. It keeps its values, and no data is
        copied."""
        if not _is_name(name):
            raise ValueError(f"{name!r} cannot name a stored array")
        hold = Hold(self._holds, name, new_id())
        with changes.released_on_failure([hold]):
            held = self._transport.request("PUT", hold.path, json.load)
            hold.confirm(held["version"])
        if "tensors" in held:
            return RemoteGroup(self, hold, held["tensors"])
        return RemoteArray.of(self, changes.stored_node(hold, held))

    def __setitem__(self, name: str, value: Any) -> None:
        self._store(value, name, {}, Keep.NOTHING)

    def __delitem__(self, name: str) -> None:
        self._transport.request("DELETE", array_path(name), json.load, changes=True)
        self._holds.record(name, None, {})

    def __iter__(self) -> Iterator[str]:
        return (array["name"] for array in self.arrays())

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<arrayd.Client {self._transport.url}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Client) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled_client, (self._transport.url,)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Client":
        return self

    def _check_own(self, array: RemoteArray | RemoteGroup) -> None:
        if array._client is not self and array._client != self:
            raise ValueError("the remote array belongs to another client")

    def _store(self, value: Any, name: str, options: dict[str, Any], keep: Keep) -> Any:
        """What stands for the stored value here, or None if nothing is to be kept."""
        if isinstance(value, Mapping | os.PathLike):
            if isinstance(value, Mapping) and holds_remote(list(value.values())):
                raise TypeError("a group is sent from here, so call numpy() on what is remote")
            held = changes.store_group(self, value, name, options, keep)
            return held and RemoteGroup(self, *held)
        if isinstance(value, RemoteArray):
            self._check_own(value)
            if (dtype := options.pop("dtype", None)) is not None:
                value = value.astype(dtype)
            node = evaluation.store(self, value, name, option_fields(options), keep)
        else:
            node = changes.store_array(self, as_array(value), name, option_fields(options), keep)
        return None if keep is Keep.NOTHING else RemoteArray.of(self, node)

    def _with_values(
        self, values: Mapping[str, Any], send: Callable[[dict[str, Field], Origins], Any]
    ) -> Any:
        """Calls `send` with a field for each value, and with the stored arrays that they come from.
        A remote array with no name is stored as scratch meanwhile."""
        fields, origins, kept = {}, NO_ORIGINS, {}
        for name, value in values.items():
            if not isinstance(value, RemoteArray | RemoteGroup):
                fields[name] = _operand_field(value)
                continue
            self._check_own(value)
            source = value._hold if isinstance(value, RemoteGroup) else value._buffer.node
            origins = merged(origins, source.origins)
            kept[name] = value if value.name else self.put(value)

        def send_with_references() -> Any:
            references = {name: f"{each.name}@{each.version}" for name, each in kept.items()}
            return send({name: (fields | references)[name] for name in values}, origins)

        nodes = [each._buffer.node for each in kept.values() if isinstance(each, RemoteArray)]
        return restoring(self, nodes, send_with_references)

    def _take_job_options(self, keywords: dict[str, Any], op: Op | None = None) -> dict[str, Field]:
        """Removes them from the keywords, unless the op has an option of that name."""
        names = keywords.keys() & self._job_options - {*(op.options if op else ())}
        return option_fields({name: keywords.pop(name) for name in names})

    def _run_program(
        self, endpoint: str, fields: dict[str, Field], keywords: dict[str, Any]
    ) -> Any:
        """Runs eval or a saved function. Keywords are its operands, or else the job's options."""
        options = self._take_job_options(keywords)
        return self._with_values(
            keywords,
            lambda operands, read: _results(self._job(endpoint, operands | fields | options, read)),
        )

    def _run_on_sequence(self, op: Op, operands: Any, keywords: dict[str, Any]) -> Any:
        """Runs an op such as concatenate on a list. Only eval takes more than three operands."""
        if holds_remote(operands):
            return op_calls.on_remote(self, op, [operands], keywords)
        options = self._take_job_options(keywords)
        return _results(self._job("eval", op_calls.eval_fields(op, [operands], keywords) | options))

    def _run_function(
        self, op: Op, operands: Sequence[Any], options: dict[str, Any], names: Iterable[str] = ()
    ) -> Any:
        """Calls one of the library's functions. `names` are the operands', if they have any."""
        assert op.function
        names = list(names)
        if names != list(op.operands[: len(names)]):
            raise TypeError(f"{op.name} needs its operands in order: {', '.join(op.operands)}")
        if holds_remote([*operands, *options.values()]):
            return op_calls.on_remote(self, op, operands, options)

        endpoint, job = op.name, self._take_job_options(options, op)
        if op.function.gathers != "nothing" and operands:
            # An endpoint takes at most three arrays, and a program any number.
            endpoint, fields = "eval", op_calls.eval_fields(op, operands, options)
        else:
            fields = dict(zip(names, map(_operand_field, operands), strict=True))
            for name, value in options.items():
                if value is not None or (op.is_library and name in op.defaulted):
                    fields[name] = _argument_field(value, op.library_kinds.get(name, "any"))
        fields |= job
        if "store" in fields:
            return _results(self._job(endpoint, fields))
        outputs = self._exchange("POST", f"/v1/{endpoint}", fields)[0]
        return _results(outputs, is_tuple="result" not in outputs)

    def _document(self, path: str) -> dict[str, Any]:
        self._holds.releases.flush()  # so that it does not show what has been dropped
        return dict(self._transport.request("GET", path, json.load))

    def _fetch_group(self, group: RemoteGroup) -> dict[str, Array]:
        path = array_path(f"{group.name}@{group.version}")
        return self._transport.request("GET", path, self._transport.read_arrays)[0]

    def _job(self, op: str, fields: dict[str, Field], read: Origins = NO_ORIGINS) -> dict[str, Any]:
        """A job's outputs by name: arrays, and remote arrays for those that were stored."""
        if "store" not in fields:
            return self._exchange("POST", f"/v1/{op}", fields)[0]
        names = [name.strip() for name in str(fields.pop("store")).split(",")]
        outputs = changes.change_by_job(self, op, fields, names, read, Keep.VERSION)
        return {
            name: RemoteArray.of(self, output) if isinstance(output, Node) else output
            for name, output in outputs.items()
        }

    def _exchange(
        self,
        method: str,
        path: str,
        fields: dict[str, Field],
        headers: Mapping[str, str] | None = None,
        *,
        changes: bool = False,
    ) -> Reply:
        return self._noted(self._transport.run_job(method, path, fields, headers or {}, changes))

    def _noted(self, reply: Reply) -> Reply:
        arrays, metadata = reply
        self._thread.metadata = metadata
        if "notes" in metadata:
            for note in json.loads(metadata["notes"]):
                _log.warning("arrayd: %s", note)
        return arrays, metadata
