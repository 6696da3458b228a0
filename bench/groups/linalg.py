"""Factorisations and an FFT, timed as programs are, and a small request's latency beside them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ..formula import random
from ..libraries import PEER_TOLERANCE
from ..rig import TTL, Measurement, Rig
from ..rows import Row
from .programs import Program, floats, long, time_program
from .small import p99_beside


def symmetric(rig: Rig) -> dict[str, str]:
    side = rig.side(4096)
    normal = f"random(shape=({side}, {side}), seed=1, distribution='normal', dtype='float64')"
    return {"symmetric": f"m = {normal}; m + m.T"}


def solve(rig: Rig) -> Program:
    def both(library: Any, a: Any, b: Any) -> Any:
        return library.linalg.solve(a, b)

    side = rig.side(4096)
    operands = symmetric(rig) | {"target": f"random(shape=({side},), seed=2, dtype='float64')"}
    work = f"`np.linalg.solve` of {side}² float64"
    text = "np.linalg.solve(symmetric, target)"
    return Program(work, text, operands, both, both, tolerance=1e-8, peer_tolerance=1e-8)


def eigh(rig: Rig) -> Program:
    def both(library: Any, a: Any) -> Any:
        return library.linalg.eigh(a)[0]  # the vectors are computed too

    return Program(
        f"`np.linalg.eigh` of {rig.side(4096)}² float64",
        "np.linalg.eigh(symmetric)",
        symmetric(rig),
        both,
        both,
        tolerance=1e-10,
        peer_tolerance=1e-10,
        outputs=("eigenvalues", "eigenvectors"),
        rebuild=lambda values, vectors: (vectors * values) @ vectors.T,
        runs=5,
    )


def svd(rig: Rig) -> Program:
    def both(library: Any, a: Any) -> Any:
        return library.linalg.svd(a, full_matrices=False)[1]  # likewise

    rows = rig.count(1_000_000)
    return Program(
        f"`np.linalg.svd` of {rows:,} x 128 float32, reduced",
        "U, S, Vh = np.linalg.svd(tall, full_matrices=False)\nS, U, Vh",
        {"tall": random(rows, 128, distribution="normal")},
        both,
        both,
        tolerance=1e-4,
        peer_tolerance=PEER_TOLERANCE,
        outputs=("S", "U", "Vh"),
        rebuild=lambda s, u, vh: (u * s) @ vh,
    )


def inv(rig: Rig) -> Program:
    """The matrices are far from singular, so that float32 results can be compared."""

    def both(library: Any, a: Any) -> Any:
        return library.linalg.inv(a)

    count = rig.count(100_000)
    operands = {"matrices": f"{random(count, 8, 8)} + 8 * eye(n=8, dtype='float32')[::-1]"}
    work = f"`np.linalg.inv` of {count:,} of 8² float32"
    return Program(work, "np.linalg.inv(matrices)", operands, both, both, None, 1e-5, 1e-5)


def rfft(rig: Rig) -> Program:
    def both(library: Any, x: Any) -> Any:
        return library.fft.rfft(x)

    work = f"`np.fft.rfft` of {long(rig)}"
    return Program(work, "np.fft.rfft(x)", floats(rig), both, both, None, 1e-5, 1e-5)


PROGRAMS = [solve, eigh, svd, inv, rfft]


def beside_them_all(rig: Rig) -> Iterator[Row]:
    clients = []
    for build in PROGRAMS:
        program = build(rig)
        for name, expr in program.operands.items():
            rig.store(name, expr)
        # Changes to one name keep their order, so a lone result gets a name that no other job has.
        store = ",".join(program.outputs) if len(program.outputs) > 1 else f"of_{build.__name__}"
        clients.append(partial(rig.http().eval, program.text, store=store, ttl=TTL))
    yield p99_beside(rig, clients, "solve, eigh, svd, inv and rfft")


MEASUREMENTS: dict[str, Measurement] = {
    **{build.__name__: partial(time_program, build) for build in PROGRAMS},
    "busy-p99": beside_them_all,
}
