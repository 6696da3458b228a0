"""Where the peers compute: on the GPU with CuPy and PyTorch, or with NumPy standing in for them."""

import importlib
import math
import statistics
import time
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from .wire import Array

DeviceArray = Any  # CuPy's or NumPy's

SLOW_MS = 100  # one warm pass of work that takes longer is enough to time it


def _erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), x.dtype)


def _softmax(x: Array, axis: int) -> Array:
    powers: Array = np.exp(x - x.max(axis, keepdims=True))
    powers /= powers.sum(axis, keepdims=True)
    return powers


# What the benchmark's programs take from scipy.special, so that it does not need SciPy.
HOST_SPECIAL = SimpleNamespace(erf=_erf, softmax=_softmax)


class StandIn:
    """Lets the benchmark be tried without a GPU. Its figures say nothing about one."""

    library = "NumPy (stand-in)"
    special: Any = HOST_SPECIAL
    torch: Any = None

    def __init__(self) -> None:
        self.xp: Any = np

    def host_array(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Uninitialised host memory of the kind that is quickest to copy to and from."""
        return np.empty(shape, dtype)

    def copy_in(self, destination: DeviceArray, source: Array) -> None:
        destination[...] = source

    def copy_out(self, source: DeviceArray, destination: Array | None = None) -> Array:
        return np.asarray(source)

    def time(self, work: Callable[[], object], repeat: int) -> float:
        """Mean milliseconds after one warm-up, as the daemon's `repeat` measures them."""
        work()
        durations = []
        for _ in range(repeat):
            started = time.perf_counter()
            work()
            durations.append(time.perf_counter() - started)
        return statistics.fmean(durations) * 1e3

    def release_memory(self) -> None:
        pass


class Gpu(StandIn):
    library = "CuPy"

    def __init__(self) -> None:
        self.xp = importlib.import_module("cupy")

    @cached_property
    def special(self) -> Any:
        return importlib.import_module("cupyx.scipy.special")

    @cached_property
    def torch(self) -> Any:
        torch = importlib.import_module("torch")
        torch.set_float32_matmul_precision("highest")
        return torch

    def host_array(self, shape: tuple[int, ...], dtype: Any) -> Array:
        pinned: Array = importlib.import_module("cupyx").empty_pinned(shape, dtype)
        return pinned

    def copy_in(self, destination: DeviceArray, source: Array) -> None:
        destination.set(source)

    def copy_out(self, source: DeviceArray, destination: Array | None = None) -> Array:
        array: Array = source.get(out=destination)
        return array

    def time(self, work: Callable[[], object], repeat: int) -> float:
        """The work must have run before."""
        once = self._mean_ms(work, 1)
        if once > SLOW_MS:
            return once
        work()  # keeps the GPU busy while the first timed pass is launched
        return self._mean_ms(work, repeat)

    def _mean_ms(self, work: Callable[[], object], repeat: int) -> float:
        # Both libraries launch on the default stream, so CuPy's events time either.
        start, stop = self.xp.cuda.Event(), self.xp.cuda.Event()
        start.record()
        for _ in range(repeat):
            work()
        stop.record()
        stop.synchronize()
        return float(self.xp.cuda.get_elapsed_time(start, stop)) / repeat

    def release_memory(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()
        if "torch" in vars(self):
            self.torch.cuda.empty_cache()


def open_device(on_gpu: bool) -> StandIn:
    return Gpu() if on_gpu else StandIn()
