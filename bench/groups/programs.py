"""Ordinary NumPy programs on stored arrays, against the faster of PyTorch and CuPy.

Each has two rows. One is `compute_ms`, as for the other kernels. But most of these run in several
stages, and that leaves out the host's time between stages, which the peers pay for too. So the
other is `total_ms`: the whole request, with its planning. Results go to scratch arrays, and so stay
on the device as the peers' do.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..device import DeviceArray
from ..formula import random
from ..libraries import PEER_TOLERANCE, Work, as_cuda_graph, as_list, check_all, time_peers
from ..measure import check, medians
from ..rig import TTL, Measurement, Rig
from ..rows import Row, count_text

ELEMENTS = 2**27
BINS = 1000

Function = Callable[..., Any]  # takes the library's module, then the operands


@dataclass
class Program:
    work: str
    text: str
    operands: dict[str, str]  # the expression that makes each
    cupy: Function  # gives an array, or a tuple of them, as do the next two
    torch: Function
    reference: Function | None = None  # if CuPy's own answer is not exact enough to check ours
    tolerance: float = 0
    peer_tolerance: float = 0
    outputs: tuple[str, ...] = ("result",)  # the names to store; the first are checked
    rebuild: Callable[..., Any] | None = None  # the first operand, from outputs of arbitrary sign
    runs: int = 9
    is_loop: bool = False  # so PyTorch also replays it as a CUDA graph, and only the whole counts
    adds_floats_to_bins: bool = False  # which the peers do in an order that varies from run to run


def time_ours(program: Program, rig: Rig, run: Callable[[], dict[str, float]]) -> dict[str, float]:
    """The medians of the daemon's timings over warm requests."""
    timings, answers = [], set()
    for _ in range(program.runs):
        timings.append(run())
        if program.adds_floats_to_bins:
            answers.add(rig.http().eval(program.outputs[0], format="npy").body.tobytes())
    if len(answers) > 1:
        raise ValueError("wrong result: its bits differ from run to run")
    return medians(timings)


def peers_of(program: Program, rig: Rig, operands: list[DeviceArray]) -> dict[str, Work]:
    device = rig.device
    peers: dict[str, Work] = {device.library: partial(program.cupy, device.xp, *operands)}
    if torch := device.torch:
        peers["PyTorch"] = partial(program.torch, torch, *map(torch.from_dlpack, operands))
        if program.is_loop:
            peers["PyTorch's CUDA graph"] = as_cuda_graph(torch, peers["PyTorch"])
    return peers


def time_program(build: Callable[[Rig], Program], rig: Rig) -> Iterator[Row]:
    program, http = build(rig), rig.http()

    def run() -> dict[str, float]:
        return http.eval(program.text, store=",".join(program.outputs), ttl=TTL).timings

    for name, expr in program.operands.items():
        rig.store(name, expr)
    first_ms = run()["total_ms"]
    rig.warm_up(run)
    if not rig.with_peers:
        yield Row("", program.work, "ms", time_ours(program, rig, run)["total_ms"])
        return

    operands = [rig.mirror(name, expr) for name, expr in program.operands.items()]
    expected = as_list((program.reference or program.cupy)(rig.device.xp, *operands))
    results = [rig.fetch(name) for name in program.outputs]
    check_all(results, expected, program.tolerance)
    if program.rebuild:
        check(program.rebuild(*results), operands[0], program.tolerance)
    timings = time_ours(program, rig, run)

    peers = peers_of(program, rig, operands)
    times = time_peers(rig.device, peers, expected, program.peer_tolerance, program.runs)
    if not program.is_loop:
        yield times.row("", f"{program.work}: kernels", timings["compute_ms"])
    row = times.row("request", f"{program.work}: whole request", timings["total_ms"])
    row.note += f"; compute_ms {timings['compute_ms']:.3g}, first request {first_ms:.3g}"
    yield row
    if program.is_loop:
        yield Row("first", f"{program.work}: first request", "ms", first_ms)
    if program.adds_floats_to_bins and row.peer != "CuPy" and "CuPy" in times.ms:
        # PyTorch adds in float32, while CuPy adds in float64, as NumPy and arrayd do.
        yield replace(row, name="cupy", peer="CuPy", peer_figure=times.ms["CuPy"])


def long(rig: Rig, dtype: str = "float32") -> str:
    return f"{count_text(rig.count(ELEMENTS))} {dtype}"


def floats(rig: Rig) -> dict[str, str]:
    return {"x": random(rig.count(ELEMENTS))}


def integers(rig: Rig, name: str, stop: int) -> dict[str, str]:
    """Uniform from 0 to stop - 1."""
    fractions = f"random(shape=({rig.count(ELEMENTS)},), seed=2, dtype='float64')"
    return {name: f"astype({fractions} * {stop}, dtype='int32')"}


def median(rig: Rig) -> Program:
    def both(library: Any, x: Any) -> Any:
        return library.median(x)  # PyTorch's is the lower of the two middle elements

    def by_sorting(xp: Any, x: Any) -> Any:
        middle = xp.sort(x)[x.size // 2 - 1 : x.size // 2 + 1].astype(np.float64)
        return (middle[0] + middle[1]) / 2

    text = "np.median(x)"
    work = f"`{text}` of {long(rig)}"
    return Program(work, text, floats(rig), both, both, by_sorting, 1e-7, PEER_TOLERANCE)


def mask(rig: Rig) -> Program:
    def both(_: Any, x: Any) -> Any:
        return x[x > 0]

    operands = {"signed": random(rig.count(ELEMENTS), distribution="normal")}
    work = f"`x[x > 0]` of {long(rig)}, keeping half"
    return Program(work, "signed[signed > 0]", operands, both, both)


def bincount(rig: Rig) -> Program:
    def both(library: Any, labels: Any) -> Any:
        return library.bincount(labels)

    work = f"`np.bincount` of {long(rig, 'int32')} into {BINS:,} bins"
    return Program(work, "np.bincount(labels)", integers(rig, "labels", BINS), both, both)


def weighted_bincount(rig: Rig) -> Program:
    def both(library: Any, labels: Any, x: Any) -> Any:
        return library.bincount(labels, weights=x)

    return Program(
        f"`np.bincount` of {long(rig, 'int32')} into {BINS:,} bins, with float32 weights",
        "np.bincount(labels, weights=x)",
        integers(rig, "labels", BINS) | floats(rig),
        both,
        both,
        tolerance=1e-9,
        peer_tolerance=PEER_TOLERANCE,
        adds_floats_to_bins=True,
    )


def histogram(rig: Rig) -> Program:
    def between_our_edges(xp: Any, x: Any) -> Any:
        """Libraries round their edges differently, so only these give an exact reference."""
        ordered, edges = xp.sort(x), rig.fetch("edges")
        check(edges, xp.asarray(np.linspace(float(ordered[0]), float(ordered[-1]), BINS + 1)), 1e-6)
        below = xp.searchsorted(ordered, edges)
        below[-1] = x.size  # the last bin includes its upper edge
        return below[1:] - below[:-1]

    return Program(
        f"`np.histogram` of {long(rig)} into {BINS:,} bins",
        f"counts, edges = np.histogram(x, bins={BINS})\ncounts, edges",
        floats(rig),
        lambda xp, x: xp.histogram(x, bins=BINS),
        lambda torch, x: torch.histc(x, bins=BINS),  # torch.histogram does not run on a GPU
        between_our_edges,
        peer_tolerance=PEER_TOLERANCE,
        outputs=("counts", "edges"),
    )


def unique(rig: Rig) -> Program:
    def both(library: Any, ids: Any) -> Any:
        return library.unique(ids, return_counts=True)

    distinct = rig.count(1_000_000)
    return Program(
        f"`np.unique` with counts of {long(rig, 'int32')}, {distinct:,} distinct",
        "values, counts = np.unique(ids, return_counts=True)\nvalues, counts",
        integers(rig, "ids", distinct),
        both,
        both,
        outputs=("values", "counts"),
    )


def unique_floats(rig: Rig) -> Program:
    work = f"`np.unique` with counts of {long(rig)}"
    return replace(unique(rig), work=work, operands={"ids": floats(rig)["x"]})


def searchsorted(rig: Rig) -> Program:
    def both(library: Any, table: Any, x: Any) -> Any:
        return library.searchsorted(table, x)

    length = rig.count(1_000_000)
    operands = {"table": f"sort({random(length, seed=3)})"} | floats(rig)
    work = f"`np.searchsorted` of {long(rig)} in {length:,}"
    return Program(work, "np.searchsorted(table, x)", operands, both, both)


def nanmean(rig: Rig) -> Program:
    def both(library: Any, gaps: Any) -> Any:
        return library.nanmean(gaps)

    def in_float64(xp: Any, gaps: Any) -> Any:
        present = gaps[~xp.isnan(gaps)].astype(np.float64)
        return present.sum() / present.size

    operands = {"gaps": f"u = {random(rig.count(ELEMENTS))}; where(u < 0.01, nan, u)"}
    work = f"`np.nanmean` of {long(rig)}, 1% NaN"
    return Program(work, "np.nanmean(gaps)", operands, both, both, in_float64, 2e-7, PEER_TOLERANCE)


# The daemon is sent the text of these two functions, and the peers call them.


def diffuse(start: Any, steps: int) -> Any:
    u = start + 0.0  # a copy, which each library would otherwise spell in its own way
    for _ in range(steps):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
    return u


def solve_iteratively(matrix: Any, b: Any, steps: int) -> Any:
    x, residual, direction = b * 0.0, b, b
    square = residual @ residual
    for _ in range(steps):
        image = matrix @ direction
        step = square / (direction @ image)
        x = x + step * direction
        residual = residual - step * image
        previous, square = square, residual @ residual
        direction = residual + (square / previous) * direction
    return x


def loop(work: str, function: Callable[..., Any], operands: dict[str, str], steps: int) -> Program:
    def both(_: Any, *arrays: Any) -> Any:
        return function(*arrays, steps)

    text = f"{inspect.getsource(function)}\n{function.__name__}({', '.join(operands)}, {steps})"
    work = f"{work}, {steps:,} steps of a `for` loop"
    return Program(work, text, operands, both, both, None, 1e-8, 1e-8, runs=5, is_loop=True)


def heat(rig: Rig) -> Program:
    side = rig.side(512)
    operands = {"plate": f"random(shape=({side}, {side}), seed=4, dtype='float64')"}
    return loop(f"heat equation, {side}² float64", diffuse, operands, rig.side(1000))


def conjugate_gradients(rig: Rig) -> Program:
    """The matrix's condition number is about 100. With a much smaller one the residual would
    underflow before the last step, and the result would be NaN."""
    side = rig.side(1024)
    normal = f"random(shape=({side}, {side}), seed=5, distribution='normal', dtype='float64')"
    operands = {
        "matrix": f"m = {normal}; m @ m.T / {side} + 0.04 * eye(n={side})",
        "target": f"random(shape=({side},), seed=6, dtype='float64')",
    }
    return loop(f"conjugate gradients, {side}² float64", solve_iteratively, operands, rig.side(200))


MEASUREMENTS: dict[str, Measurement] = {
    "median": partial(time_program, median),
    "mask": partial(time_program, mask),
    "bincount": partial(time_program, bincount),
    "weighted-bincount": partial(time_program, weighted_bincount),
    "histogram": partial(time_program, histogram),
    "unique": partial(time_program, unique),
    "unique-floats": partial(time_program, unique_floats),
    "searchsorted": partial(time_program, searchsorted),
    "nanmean": partial(time_program, nanmean),
    "heat": partial(time_program, heat),
    "conjugate-gradients": partial(time_program, conjugate_gradients),
}
