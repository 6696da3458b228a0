"""Fills the disk caches of torch.compile and CuPy, in several processes, before anything is timed.

Compiling one formula takes seconds, which would otherwise be most of the benchmark's time.
"""

import contextlib
import hashlib
import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache
from pathlib import Path

import numpy as np

from .device import DeviceArray, StandIn, open_device
from .formula import Formula, Operand
from .libraries import as_list, check_all, peers_of, reference

MOST_PROCESSES = 12  # each holds a formula's operands and temporary arrays on the GPU


@cache
def gpu() -> StandIn:
    return open_device(on_gpu=True)


def made_up(operand: Operand) -> DeviceArray:
    """Values in the operand's range. Zeros would not do: they make matrices singular."""
    values = gpu().xp.random.random(operand.shape, np.float32)
    return (values * operand.scale + operand.offset).astype(operand.dtype)


def run_peers_once(formula: Formula) -> None:
    device = gpu()
    operands = list(map(made_up, formula.operands.values()))
    expected = reference(device, formula, operands)
    for work in peers_of(device, formula, operands).values():
        results = [device.xp.asarray(each) for each in as_list(work())]
        with contextlib.suppress(ValueError, ZeroDivisionError):  # the check has kernels too
            check_all(results, expected, formula.tolerance)


def compile_one(formula: Formula) -> None:
    run_peers_once(formula)
    gpu().release_memory()


def compile_all(formulas: list[Formula]) -> Iterator[Formula]:
    """Yields each that succeeds, as soon as it has."""
    processes = min(MOST_PROCESSES, len(formulas), os.cpu_count() or 1)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        jobs = {pool.submit(compile_one, formula): formula for formula in formulas}
        for job in as_completed(jobs):
            if error := job.exception():
                print(f"{jobs[job].title} was not compiled: {error!r:.1000}", file=sys.stderr)
            else:
                yield jobs[job]


def compile_ahead(formulas: list[Formula], directory: Path) -> None:
    """Also makes `directory` torch.compile's cache in this process, so call it before any use."""
    directory.mkdir(parents=True, exist_ok=True)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(directory.resolve())
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or each process starts a pool of its own

    def marker(formula: Formula) -> Path:
        return directory / f"{hashlib.sha256(repr(formula).encode()).hexdigest()}.done"

    if missing := [formula for formula in formulas if not marker(formula).exists()]:
        started = time.monotonic()
        for formula in compile_all(missing):
            marker(formula).touch()
        print(f"Compiled {len(missing)} formulas in {time.monotonic() - started:.0f} s", flush=True)
    # torch.compile chose among each kernel's variants by timing them, while the GPU was shared.
    # Without these files it chooses again, when it has the GPU to itself.
    for choice in directory.rglob("*.best_config"):
        choice.unlink()
