"""Checking a result, and timing from the client's side."""

import json
import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .device import DeviceArray
from .wire import Array, Body, Reply


def uniform(*shape: int, seed: int = 1, dtype: type = np.float32) -> Array:
    array: Array = np.random.default_rng(seed).random(shape, dtype)
    return array


def check(actual: DeviceArray, expected: DeviceArray, tolerance: float = 0) -> float:
    """Returns the relative error in the 2-norm, or raises if it is NaN or past the tolerance."""
    if actual.shape != expected.shape:
        raise ValueError(f"wrong result: its shape is {actual.shape}, not {expected.shape}")
    if not tolerance:
        if not (actual == expected).all():
            raise ValueError("wrong result: it should be exact")
        return 0
    if expected.dtype.kind in "biu":  # whose differences and squares would wrap
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    error = math.sqrt(
        float((abs(actual - expected) ** 2).sum()) / float((abs(expected) ** 2).sum())
    )
    if not error <= tolerance:
        raise ValueError(f"wrong result: its relative error is {error:.2g}, over {tolerance:g}")
    return error


def checked(
    exchange: Callable[[], Reply], expected: Array, tolerance: float
) -> Callable[[], Reply]:
    """Runs the exchange once, which warms it up, checks its result, and returns the exchange."""
    check(exchange().array, expected, tolerance)
    return exchange


def median_ms(work: Callable[[], object], seconds: float = 0.25) -> float:
    """Repeats warmed-up work for `seconds`, and on until three runs or a second have passed."""
    durations: list[float] = []
    spent = 0.0
    while spent < (seconds if len(durations) >= 3 else max(seconds, 1)):
        started = time.perf_counter()
        work()
        durations.append(time.perf_counter() - started)
        spent += durations[-1]
    return statistics.median(durations) * 1e3


@dataclass
class RoundTrip:
    ms: float
    phases: dict[str, float]  # the medians of the daemon's own timings

    @property
    def note(self) -> str:
        return ", ".join(f"{name[:-3]} {ms:.3g}" for name, ms in self.phases.items())


def round_trip(exchange: Callable[[], Reply], seconds: float = 0.25) -> RoundTrip:
    timings: list[dict[str, float]] = []
    ms = median_ms(lambda: timings.append(exchange().timings), seconds)
    return RoundTrip(ms, medians(timings))


def in_turns(exchanges: list[Callable[[], Reply]], turns: int = 7) -> list[RoundTrip]:
    """Times warm exchanges alternately, since a socket's speed drifts from second to second."""
    samples: list[list[dict[str, float]]] = [[] for _ in exchanges]
    for _ in range(turns):
        for exchange, timings in zip(exchanges, samples, strict=True):
            started = time.perf_counter()
            phases = exchange().timings
            timings.append({**phases, "trip": (time.perf_counter() - started) * 1e3})
    return [RoundTrip(phases.pop("trip"), phases) for phases in map(medians, samples)]


def medians(timings: list[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.median(each[name] for each in timings) for name in timings[0]}


@dataclass
class Load:
    rate: float
    median_us: float
    p99_us: float


def wrk(url: str, body: Body, connections: int, seconds: int = 1) -> Load:
    """POSTs a JSON body over and over. Any failed request fails the measurement."""
    threads = min(connections, max(1, (os.cpu_count() or 1) // 4))
    script = Path(__file__).with_name("post.lua")
    options = [f"-t{threads}", f"-c{connections}", f"-d{seconds}s", "-s", str(script)]
    output = output_of("wrk", *options, url, "--", b"".join(body.pieces).decode())
    figures = json.loads(output.splitlines()[-1])
    if (failures := figures.pop("failures")) or not figures["rate"]:
        raise RuntimeError(f"{failures} requests to {url} failed, at {figures['rate']} a second")
    return Load(**figures)


def output_of(*command: str | Path) -> str:
    finished = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    if finished.returncode:
        raise RuntimeError(f"{command[0]} failed: {finished.stderr.strip()}")
    return finished.stdout
