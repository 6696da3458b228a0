"""Single ops on large arrays: the daemon's `compute_ms` against the fastest library's kernels."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import measure
from ..formula import Formula, random, uniform
from ..libraries import PeerTimes, Work
from ..measure import check, median_ms, round_trip
from ..race import Race
from ..rig import Measurement, Rig
from ..rows import Row
from ..wire import json_body

ONE = {"a": uniform(2**28)}
TWO = ONE | {"b": uniform(2**28)}
INTEGERS = uniform(4096, 4096, low=-100, high=100, dtype="int32")

FORMULAS = {
    "add": Formula("add of {a}", "a + b", TWO, tolerance=0),
    "sum": Formula("sum of {a}", "a.sum()", ONE, tolerance=1e-7),
    "sum-columns": Formula(
        "sum along axis 0 of {square}",
        "square.sum(axis=0)",
        {"square": uniform(16384, 16384)},
        tolerance=1e-7,
    ),
    "sum-short-rows": Formula(
        "sum of each 4 of {a}", "a.reshape(-1, 4).sum(axis=1)", ONE, tolerance=1e-7
    ),
    "cumsum": Formula("cumsum of {a}", "a.cumsum(0)", ONE, tolerance=1e-7),
    # PyTorch's sort always computes the indices too, so it is a peer only where they are wanted.
    "sort": Formula("sort of {a}", "np.sort(a)", ONE, torch=None, tolerance=0),
    "sort-rows": Formula(
        "sort of each row of {rows}, with its indices",
        """
        order = np.argsort(rows, axis=1)
        values = np.take_along_axis(rows, order, axis=1)
        values, order
        """,
        {"rows": uniform(16384, 4096)},
        torch="tuple(torch.sort(rows, stable=True))",
        cupy="""
        order = np.argsort(rows, axis=1, kind="stable")
        np.take_along_axis(rows, order, axis=1), order
        """,
        tolerance=0,
    ),
    "top-100": Formula(
        "top 100 of {a}",
        "values, indices = topk(a, k=100)\nvalues",
        ONE,
        torch="torch.topk(a, 100).values",
        cupy="np.sort(a)[::-1][:100]",
        tolerance=0,
    ),
    "distance": Formula(
        "`sqrt(sum((a - b)**2))` of {a}", "np.sqrt(np.sum((a - b)**2))", TWO, tolerance=2e-7
    ),
    "int32-matmul": Formula(
        "matmul of {i}", "i @ j", {"i": INTEGERS, "j": INTEGERS}, torch=None, tolerance=0
    ),
}


def search(rig: Rig) -> Iterator[Row]:
    """The one row timed by the client: its query and its answer are on the host."""
    count = rig.count(1_000_000)
    title = f"top 10 of `docs @ q`, {count:,} x 768 float32, JSON over HTTP"
    random_docs = random(count, 768, distribution="normal")
    query = measure.uniform(768) - np.float32(0.5)
    body = json_body({"expr": "topk(docs @ q, k=10)", "q": query.tolist(), "dtype": "float32"})
    exchange = partial(rig.http().run, "eval", body)
    rig.store("docs", random_docs)
    rig.warm_up(exchange)
    if not rig.with_peers:
        yield Row("", title, "ms", round_trip(exchange).ms)
        return

    device, docs = rig.device, rig.mirror("docs", random_docs)

    def with_cupy() -> Any:
        scores = docs @ device.xp.asarray(query)
        indices = device.xp.argsort(-scores)[:10]
        return device.copy_out(scores[indices]), device.copy_out(indices)

    def with_torch(torch: Any, docs: Any) -> Any:
        top = torch.topk(docs @ torch.from_numpy(query).to(docs.device), 10)
        return top.values.cpu().numpy(), top.indices.cpu().numpy()

    peers: dict[str, Work] = {device.library: with_cupy}
    if device.torch:
        peers["PyTorch"] = partial(with_torch, device.torch, device.torch.from_dlpack(docs))
    answer, times = exchange().json["result"], PeerTimes()
    for library, work in peers.items():
        values, indices = work()
        check(np.array(answer["values"]), values, 1e-5)
        check(np.array(answer["indices"]), indices)
        times.ms[library] = median_ms(work)
    trip = round_trip(exchange)
    row = times.row("", title, trip.ms)
    yield replace(row, as_cost=True, note=f"{row.note}; {trip.note}")


MEASUREMENTS: dict[str, Measurement] = {
    **{name: Race(formula) for name, formula in FORMULAS.items()},
    "search": search,
}


def summary(rows: list[Row]) -> Iterator[Row]:
    """Only if every kernel was measured: a mean of some could leave out the worst."""
    advantages = [row.advantage for row in rows if row.advantage]
    if len(advantages) == len(MEASUREMENTS):
        mean = statistics.geometric_mean(advantages)
        yield Row("mean", "geometric mean of these", "times as fast", mean)
