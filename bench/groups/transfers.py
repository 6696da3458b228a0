"""Large arrays there and back, against the peer and against a socket that only moves the bytes."""

import importlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import orjson

from ..measure import RoundTrip, check, checked, in_turns, median_ms, round_trip, uniform
from ..rig import Measurement, Rig
from ..rows import Row, count_text
from ..wire import JSON, Array, Body, Reply, safetensors_body

MATMUL_TOLERANCE = 1e-5  # between two float32 products


def warm_raw(rig: Rig, body: Body, reply_size: int) -> Callable[[], Reply]:
    exchange = partial(rig.raw().exchange, body, reply_size)
    exchange()
    return exchange


def beside_raw_socket(
    rig: Rig, work: str, op: str, operands: dict[str, Array], expected: Array, tolerance: float = 0
) -> Iterator[Row]:
    body = safetensors_body(operands)
    by_http = checked(partial(rig.http().run, op, body), expected, tolerance)
    by_binary = checked(partial(rig.binary().call, call(op, operands)), expected, tolerance)
    raw = [warm_raw(rig, body, expected.nbytes)] if rig.with_peers else []
    *floor, http, binary = in_turns([*raw, by_http, by_binary])
    floor_ms = floor[0].ms if floor else None
    for name, transport, trip in [("http", "HTTP", http), ("binary", "binary socket", binary)]:
        moving = trip.ms - trip.phases["compute_ms"]
        title = f"{work}, {transport}, compute aside"
        yield Row(name, title, "ms", moving, "raw socket", floor_ms, as_cost=True, note=trip.note)


def call(op: str, operands: dict[str, Array]) -> Body:
    return safetensors_body(operands, call=op)


def pair(*shape: int, dtype: type = np.float32) -> dict[str, Array]:
    return {"a": uniform(*shape, seed=1, dtype=dtype), "b": uniform(*shape, seed=2, dtype=dtype)}


def add(rig: Rig) -> Iterator[Row]:
    operands = pair(rig.count(2**24))
    expected = operands["a"] + operands["b"]
    work = f"add of {count_text(expected.size)} float32"
    yield from beside_raw_socket(rig, work, "add", operands, expected)


def sort(rig: Rig) -> Iterator[Row]:
    a = uniform(rig.count(2**25))
    work = f"sort of {count_text(a.size)} float32"
    yield from beside_raw_socket(rig, work, "sort", {"a": a}, np.sort(a))


def matmul(rig: Rig) -> Iterator[Row]:
    side = rig.side(4096)
    operands, work = pair(side, side), f"{side}² float32 matmul"
    expected = operands["a"] @ operands["b"]
    yield from beside_raw_socket(rig, work, "matmul", operands, expected, MATMUL_TOLERANCE)
    if not rig.with_peers:
        return

    peers, body = rig.peers(), safetensors_body(operands)
    ours, *theirs = (
        round_trip(
            checked(partial(rig.http(server).run, "matmul", body), expected, MATMUL_TOLERANCE)
        )
        for server in [rig.daemon, *(server for _, server in peers.values())]
    )
    work += ", safetensors both ways"
    for (form, (peer, _)), trip in zip(peers.items(), theirs, strict=True):
        yield Row(form, work, "ms", ours.ms, peer, trip.ms, note=ours.note)


def matmul_in_json(rig: Rig) -> Iterator[Row]:
    side = rig.side(1024)
    operands = pair(side, side, dtype=np.float64)
    expected = operands["a"] @ operands["b"]
    body = Body(JSON, [orjson.dumps(operands, option=orjson.OPT_SERIALIZE_NUMPY)])

    def measure(exchange: Callable[[], Reply]) -> tuple[RoundTrip, int]:
        text = exchange().body
        check(np.array(orjson.loads(text)["result"]), expected, 1e-14)
        return round_trip(exchange), len(text)

    peers = rig.peers()
    ours, reply_size = measure(partial(rig.http().run, "matmul", body))
    work = f"{side}² float64 matmul, JSON both ways"
    row = partial(Row, work=work, unit="ms", figure=ours.ms, note=ours.note)
    if not rig.with_peers:
        yield row("")
        return
    floor = median_ms(warm_raw(rig, body, reply_size))
    yield row("floor", peer="raw socket", peer_figure=floor, as_cost=True)
    for form, (peer, server) in peers.items():
        theirs, _ = measure(partial(rig.http(server).run, "matmul", body))
        yield row(form, peer=peer, peer_figure=theirs.ms)


def exchanges_per_second(clients: list[Callable[[], object]]) -> float:
    """Runs warm clients side by side, for long enough that it hardly matters who ends last."""
    started = time.perf_counter()

    def keep_going(exchange: Callable[[], object]) -> int:
        count = 0
        while time.perf_counter() < started + 1:
            exchange()
            count += 1
        return count

    with ThreadPoolExecutor(len(clients)) as pool:
        return sum(pool.map(keep_going, clients)) / (time.perf_counter() - started)


def four_clients(rig: Rig) -> Iterator[Row]:
    operands = pair(rig.count(2**24))
    expected = operands["a"] + operands["b"]
    body, message = safetensors_body(operands), call("add", operands)
    gigabytes = (body.size + expected.nbytes) / 1e9

    def rates(
        connect: Callable[[], Callable[[], Reply]], adds: bool = True
    ) -> tuple[float | None, float]:
        """In GB/s, of one client and of four."""
        clients = [connect() for _ in range(4)]
        with ThreadPoolExecutor(len(clients)) as pool:
            for reply in pool.map(lambda exchange: exchange(), clients):
                if adds:
                    check(reply.array, expected)
        one = exchanges_per_second([clients[0]]) * gigabytes if rig.with_peers else None
        return one, exchanges_per_second([*clients]) * gigabytes

    note = ""
    if rig.with_peers:
        raw_one, raw_four = rates(lambda: partial(rig.raw().exchange, body, expected.nbytes), False)
        note = f"a raw socket goes from {raw_one:.3g} to {raw_four:.3g} GB/s"
    for name, transport, (one, four) in [
        ("http", "HTTP", rates(lambda: partial(rig.http().run, "add", body))),
        ("binary", "binary socket", rates(lambda: partial(rig.binary().call, message))),
    ]:
        work = f"add of {count_text(expected.size)} float32, {transport}, 4 clients"
        yield Row(name, work, "GB/s", four, "1 client", one, note=note)


def python_client(op: str, rig: Rig) -> Iterator[Row]:
    """From NumPy arrays to a NumPy array, against CuPy with its copies and against NumPy."""
    side = rig.side(4096)
    a, b = (pair(side, side) if op == "matmul" else pair(side * side)).values()
    size, tolerance = (f"{side}²", MATMUL_TOLERANCE) if op == "matmul" else (count_text(a.size), 0)
    client = rig.own(importlib.import_module("arrayd").connect(rig.daemon.address(unix=True)))
    expected = getattr(np, op)(a, b)

    def measure(function: Callable[[Array, Array], Array], a: Array, b: Array) -> float:
        check(function(a, b), expected, tolerance)
        return median_ms(partial(function, a, b))

    def with_copies(a: Array, b: Array) -> Array:
        xp = rig.device.xp
        return rig.device.copy_out(getattr(xp, op)(xp.asarray(a), xp.asarray(b)))

    def shared(array: Array) -> Array:
        copy: Array = client.empty_shared(array.shape, array.dtype)
        copy[...] = array
        return copy

    peers: dict[str, tuple[str, float | None]] = {"": ("", None)}
    if rig.with_peers:
        peers = {
            "/cupy": (f"{rig.device.library} with copies", measure(with_copies, a, b)),
            "/numpy": ("NumPy", measure(getattr(np, op), a, b)),
        }
    for kind, operands in [("ordinary", (a, b)), ("shared", (shared(a), shared(b)))]:
        for _ in range(4):  # the client makes its regions of shared memory
            getattr(client, op)(*operands)
        ours = measure(getattr(client, op), *operands)
        work = f"{op} of {size} float32, {kind} NumPy arrays from Python on a Unix socket"
        for name, (peer, theirs) in peers.items():
            yield Row(kind + name, work, "ms", ours, peer, theirs)


MEASUREMENTS: dict[str, Measurement] = {
    "add": add,
    "sort": sort,
    "matmul": matmul,
    "json": matmul_in_json,
    "4-clients": four_clients,
    "python-matmul": partial(python_client, "matmul"),
    "python-add": partial(python_client, "add"),
}
