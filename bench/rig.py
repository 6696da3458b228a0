"""What measurements share: servers, the peers' device and operands, each made on first use."""

import contextlib
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from .device import DeviceArray, StandIn, open_device
from .rows import Row
from .server import Server
from .wire import Binary, Connection, Http, Raw

TTL = 600  # of scratch arrays, in seconds
COMPILE_SECONDS = 60  # the longest wait for the daemon's kernels
FETCH_PIECE = 1 << 24  # elements

Closable = TypeVar("Closable", Server, Connection, Http, Binary, Raw)


class Rig:
    """Without `with_peers`, measurements time arrayd alone and give one row for each figure."""

    def __init__(
        self, build: Path, backend: str, shrink: int | None, *, with_peers: bool = True
    ) -> None:
        self.with_peers = with_peers
        self.build = build
        self.backend = backend
        self._servers: dict[str, Server] = {}
        self._mirrors: dict[str, DeviceArray] = {}
        self._stored: dict[str, str] = {}  # the expression that made each scratch array
        self._measurement = contextlib.ExitStack()
        self._shrink = shrink
        self._group = ""

    @cached_property
    def info(self) -> dict[str, Any]:
        return dict(self.http().request("GET", "/v1/info").json)

    @property
    def on_gpu(self) -> bool:
        return bool(self.info["device"] != "cpu")

    @cached_property
    def device(self) -> StandIn:
        return open_device(self.on_gpu)

    @property
    def shrink(self) -> int:
        return self._shrink or (1 if self.on_gpu else 16)

    def side(self, full: int) -> int:
        """A matrix's side at this run's scale."""
        return full // self.shrink

    def count(self, full: int) -> int:
        """A number of elements at this run's scale."""
        return full // self.shrink**2

    def start_daemon(self, backend: str, *options: str) -> Server:
        return Server(
            self.build / "arrayd",
            *("--backend", backend, "--state-dir", "{dir}/state"),
            *("--listen", "127.0.0.1:0", "--listen", "unix:{dir}/http"),
            *("--listen-binary", "127.0.0.1:0", "--listen-binary", "unix:{dir}/binary"),
            *options,
        )

    @property
    def daemon(self) -> Server:
        return self._server("daemon", lambda: self.start_daemon(self.backend))

    def peers(self) -> dict[str, tuple[str, Server]]:
        """Both forms of peer.py, each with its label, once they are ready."""
        if not self.with_peers:
            return {}
        command = [sys.executable, "-m", "bench.peer", "cuda" if self.on_gpu else "cpu"]
        forms = ("plain", "tuned")
        servers = {form: self._server(form, partial(Server, *command, form)) for form in forms}
        library = self.device.library
        for server in servers.values():
            server.address()
        return {form: (f"{form} aiohttp + {library}", servers[form]) for form in forms}

    def floor(self, program: str) -> Server:
        """One of the C servers here, which do the least that any server could."""
        return self._server(program, lambda: Server(self.build / "bench" / program))

    def own(self, resource: Closable) -> Closable:
        """Closes it when the measurement ends."""
        self._measurement.callback(resource.close)
        return resource

    def http(self, server: Server | None = None) -> Http:
        return self.own(Http((server or self.daemon).address()))

    def binary(self, *, unix: bool = False) -> Binary:
        return self.own(Binary(self.daemon.address(binary=True, unix=unix)))

    def raw(self) -> Raw:
        return self.own(Raw(self.floor("raw_socket").address()))

    def metric(self, name: str) -> float:
        """The sum over its labels."""
        with contextlib.closing(Http(self.daemon.address())) as http:
            text = bytes(http.request("GET", "/metrics").body).decode()
        return sum(map(float, re.findall(rf"^arrayd_{name}(?:{{.*}})? (\S+)$", text, re.MULTILINE)))

    def warm_up(self, request: Callable[[], object]) -> None:
        """Repeats a request until the daemon has compiled all the kernels that it wants for it."""
        deadline = time.monotonic() + COMPILE_SECONDS
        while True:
            request()
            request()  # small arrays are fused only once their program repeats
            if not self.metric("kernels_pending"):
                return
            while self.metric("kernels_pending"):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the daemon is still compiling after {COMPILE_SECONDS} s")
                time.sleep(0.01)

    def store(self, name: str, expr: str) -> None:
        """Has the daemon make a scratch array, unless it holds that one already."""
        if self._stored.get(name) != expr:
            self.http().eval(expr, store=name, ttl=TTL)
            self._stored[name] = expr
            self._mirrors.pop(name, None)

    def mirror(self, name: str, expr: str) -> DeviceArray:
        """As `store`, and returns the peers' copy of the array."""
        self.store(name, expr)
        if name not in self._mirrors:
            self._mirrors[name] = self.fetch(name)
        return self._mirrors[name]

    def fetch(self, name: str) -> DeviceArray:
        """Copies a stored array to the peers' device, in pieces that reuse one buffer."""
        http = self.own(Http(self.daemon.address(unix=True)))
        listing = http.request("GET", "/v1/arrays").json["arrays"]
        entry = next(entry for entry in listing if entry["name"] == name)
        array = self.device.xp.empty(tuple(entry["shape"]), entry["dtype"])
        for start in range(0, array.size, FETCH_PIECE):
            stop = min(start + FETCH_PIECE, array.size)
            piece = f"reshape({name}, shape=({array.size},))[{start}:{stop}]"
            reply = http.eval(piece, format="safetensors")
            self.device.copy_in(array.reshape(-1)[start:stop], reply.array)
        return array

    def begin_measurement(self, group: str) -> None:
        """Measurements of one group share operands. The next group starts with none."""
        if group == self._group:
            return
        self._group = group
        http = self.http()
        for entry in http.request("GET", "/v1/arrays").json["arrays"]:
            http.request("DELETE", f"/v1/arrays/{entry['name']}")
        self._stored.clear()
        self._mirrors.clear()
        if "device" in vars(self):
            self.device.release_memory()

    def end_measurement(self) -> None:
        self._measurement.close()

    def remove_dead_servers(self) -> str:
        """Returns the ends of their logs. They are started again when next needed."""
        words = ""
        for name, server in list(self._servers.items()):
            if server.process.poll() is not None:
                words += f"; {name} exited with {server.process.returncode}: "
                words += server.log.read_text(errors="replace")[-500:].strip()
                self._servers.pop(name).close()
                self._stored.clear()
        return words

    def close(self) -> None:
        with self._measurement as stack:
            for server in self._servers.values():
                stack.callback(server.close)

    def _server(self, name: str, start: Callable[[], Server]) -> Server:
        if name not in self._servers:
            self._servers[name] = start()
        return self._servers[name]


Measurement = Callable[[Rig], Iterator[Row]]
