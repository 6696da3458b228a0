"""From a tenth of a job's size to all of it, time and memory should grow as its work does.

Each figure is how many times the cost grew, and the peer is how many times the work did. The ops'
results stay on the device unread; the kernels group is what checks them at full size.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import orjson

from ..formula import random
from ..measure import check, round_trip, uniform
from ..rig import TTL, Measurement, Rig
from ..rows import Row, count_text
from ..wire import JSON, Array, Body, Http, form_body, npy_body, safetensors_body
from .formats import TABLE_NUMBERS, table

Costs = tuple[float, int]  # milliseconds and bytes


def growth(work: str, sizes: list[int], costs: list[Costs], effort: float) -> Iterator[Row]:
    """`effort` is how many times the work grew. The memory needed grows as the size does."""
    (small_ms, small_bytes), (large_ms, large_bytes) = costs
    row = partial(Row, unit="times", as_cost=True)
    yield row(
        "time",
        f"{work}: time",
        figure=large_ms / small_ms,
        peer="its work",
        peer_figure=effort,
        note=f"from {small_ms:.3g} to {large_ms:.3g} ms",
    )
    yield row(
        "memory",
        f"{work}: memory",
        figure=large_bytes / small_bytes,
        peer="its size",
        peer_figure=sizes[1] / sizes[0],
        note=f"from {small_bytes / 1e6:.4g} to {large_bytes / 1e6:.4g} MB",
    )


def device_bytes(http: Http) -> int:
    return int(http.request("GET", "/v1/info").json["memory"]["device"]["used"])


def op_costs(rig: Rig, expr: str, side: int) -> Costs:
    """The memory is the operand's and what the daemon says it has set aside while the job runs."""
    rig.store("a", random(side, side))
    watcher, http = rig.http(), rig.http()
    # With several outputs, `store` names the one to keep.
    run = partial(http.eval, expr, store="values", ttl=TTL)
    rig.warm_up(run)
    ms = run(repeat=2).timings["compute_ms"]
    watcher.request("DELETE", "/v1/arrays/values")
    before = peak = device_bytes(watcher)
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(run, repeat=min(math.ceil(30 / ms), 2000))
        while not job.done():
            peak = max(peak, device_bytes(watcher))
    return job.result().timings["compute_ms"], 4 * side * side + peak - before


def op_family(expr: str, full: int, work: Callable[[int], float], rig: Rig) -> Iterator[Row]:
    """`expr` takes a square float32 matrix a, whose side is `full` at full size."""
    sides = [round(rig.side(full) / math.sqrt(10)), rig.side(full)]
    sides[0] -= sides[0] % 8  # as aligned as the full size, so that the same kernels serve both
    sizes = [side * side for side in sides]
    costs = [op_costs(rig, expr, side) for side in sides]
    yield from growth(f"`{expr}`, up to {sides[1]}²", sizes, costs, work(sizes[1]) / work(sizes[0]))


def body_format(
    reply: str, full: int, encode: Callable[[int], tuple[Body, Array]], rig: Rig
) -> Iterator[Row]:
    """Memory is the peak of a fresh daemon on the CPU, where pools hold nothing from before."""
    fresh = rig.own(rig.start_daemon("cpu"))
    fresh_http, http = rig.http(fresh), rig.http()
    idle = fresh.peak_resident_bytes()
    sizes, costs = [], []
    for count in (rig.count(full) // 10, rig.count(full)):
        body, values = encode(count)
        check(http.run("copy", body, format="safetensors").array, values)
        fresh_http.run("copy", body, format=reply)
        exchange = partial(http.run, "copy", body, format=reply)
        exchange()
        sizes.append(values.size)
        costs.append((round_trip(exchange, 0.1).ms, max(fresh.peak_resident_bytes() - idle, 4096)))
    work = f"copy of up to {count_text(sizes[1])} numbers in {body.content_type.partition(';')[0]}"
    yield from growth(work, sizes, costs, sizes[1] / sizes[0])


def encoded(wrap: Callable[[Array], Body], dtype: Any, count: int) -> tuple[Body, Array]:
    values = uniform(count, dtype=dtype)
    return wrap(values), values


def in_json(values: Array) -> Body:
    return Body(JSON, [orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)])


def linear(size: int) -> float:
    return size


def binary_format(reply: str, wrap: Callable[[Array], Body]) -> Measurement:
    return partial(body_format, reply, 2**24, partial(encoded, wrap, np.float32))


MEASUREMENTS: dict[str, Measurement] = {
    "elementwise": partial(op_family, "a + 1", 16384, linear),
    "reduce": partial(op_family, "sum(a)", 16384, linear),
    "scan": partial(op_family, "cumsum(a)", 16384, linear),
    "sort": partial(op_family, "sort(reshape(a, shape=(-1,)))", 16384, linear),  # a radix sort
    "topk": partial(op_family, "topk(reshape(a, shape=(-1,)), k=100)", 16384, linear),
    "layout": partial(op_family, "transpose(a)", 16384, linear),
    "create": partial(op_family, "random(shape=(a.shape[0], a.shape[1]), seed=1)", 16384, linear),
    "matmul": partial(op_family, "a @ a", 8192, lambda size: size**1.5),
    "safetensors": binary_format("safetensors", lambda values: safetensors_body({"a": values})),
    "npy": binary_format("npy", npy_body),
    "form": binary_format("npy", lambda values: form_body(npy_body(values))),
    "json": partial(body_format, "json", 2**21, partial(encoded, in_json, np.float64)),
    "table": partial(body_format, "csv", TABLE_NUMBERS, table),
}
