"""A search service: a model, appends to a durable index, searches meanwhile, and batches."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from ..formula import random
from ..measure import check, in_turns, round_trip, uniform
from ..rig import Measurement, Rig
from ..rows import Row
from ..wire import Reply, json_body, safetensors_body
from .programs import Program, time_program
from .transformer import embed

WIDTH = 384
NEW_ROW = uniform(WIDTH) - np.float32(0.5)


def make_index(rig: Rig) -> int:
    """Stores 1 GiB durably, at full scale, and returns the number of rows."""
    rows = rig.count(2**30) // NEW_ROW.nbytes
    rig.http().eval(random(rows, WIDTH, distribution="normal"), store="index")
    return rows


def appender(rig: Rig) -> Callable[[], Reply]:
    return partial(rig.http().request, "POST", "/v1/arrays/index", safetensors_body({"a": NEW_ROW}))


def check_appended(rig: Rig, first: int, count: int) -> None:
    added = rig.http().eval(f"index[{first}:]", format="safetensors").array
    check(added, np.tile(NEW_ROW, (count, 1)))


def append(rig: Rig) -> Iterator[Row]:
    rows, turns = make_index(rig), 21
    put = partial(rig.http().request, "PUT", "/v1/arrays/row", safetensors_body({"a": NEW_ROW}))
    exchanges: list[Callable[[], Reply]] = [appender(rig), put]
    for exchange in exchanges:
        exchange()
    check_appended(rig, rows, 1)
    ours, alone = in_turns(exchanges, turns)
    check_appended(rig, rows, 1 + turns)
    work = f"append of one row to a durable {rows:,} x {WIDTH} float32"
    yield Row("", work, "ms", ours.ms, "durable `PUT` of the row", alone.ms, as_cost=True)


def search_during_appends(rig: Rig) -> Iterator[Row]:
    """The query is a row of the index, so that row is its best match."""
    rows, append_row, http = make_index(rig), appender(rig), rig.http()
    query = http.eval(f"index[{rows // 2}]").json["result"]
    body = json_body({"expr": "topk(index @ q, k=10)", "q": query, "dtype": "float32"})
    finished = threading.Event()

    def search() -> Reply:
        reply = http.run("eval", body)
        check(np.array(reply.json["result"]["indices"][0]), np.array(rows // 2))
        return reply

    def keep_appending() -> int:
        count = 0
        while not finished.is_set():
            append_row()
            count += 1
        return count

    rig.warm_up(search)
    quiet = round_trip(search)
    with ThreadPoolExecutor(1) as pool:
        appends = pool.submit(keep_appending)
        try:
            busy = round_trip(search, seconds=1)
        finally:
            finished.set()
    check_appended(rig, rows, appends.result())
    work = f"top 10 in {rows:,} x {WIDTH} float32 during appends, median"
    note = f"beside {appends.result()} appends"
    yield Row("", work, "ms", busy.ms, "with no appends", quiet.ms, as_cost=True, note=note)


def batch(rig: Rig) -> Program:
    def with_cupy(xp: Any, queries: Any, docs: Any) -> Any:
        """CuPy has no top-k, and sorting all the scores at once could fill the GPU."""
        parts = [-xp.sort(-(part @ docs.T))[:, :10] for part in xp.array_split(queries, 20)]
        return xp.concatenate(parts)

    count, rows = rig.side(1000), rig.count(1_000_000)
    return Program(
        f"top 10 for {count:,} queries in {rows:,} x {WIDTH} float32",
        "topk(queries @ docs.T, k=10)",
        {
            "queries": random(count, WIDTH, seed=2, distribution="normal"),
            "docs": random(rows, WIDTH, distribution="normal"),
        },
        with_cupy,
        lambda torch, queries, docs: torch.topk(queries @ docs.T, 10).values,
        tolerance=1e-5,
        peer_tolerance=1e-5,
        outputs=("values", "indices"),
        runs=5,
    )


MEASUREMENTS: dict[str, Measurement] = {
    "embed": embed,
    "append": append,
    "during-appends": search_during_appends,
    "batch": partial(time_program, batch),
}
