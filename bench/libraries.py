"""The peers that compute in this process: CuPy, PyTorch and torch.compile, on the same data."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from .device import DeviceArray, StandIn
from .formula import Formula
from .measure import check
from .rows import Row

PEER_TOLERANCE = 1e-3  # only shows that a peer did the same job

Work = Callable[[], Any]  # gives an array, or a tuple of them


@dataclass
class PeerTimes:
    ms: dict[str, float] = field(default_factory=dict)  # of those that gave the right answer
    failed: list[str] = field(default_factory=list)

    def row(self, name: str, work: str, ours: float, *, compute_only: bool = False) -> Row:
        """Sets our time beside that of the fastest peer."""
        fastest = min(self.ms, key=self.ms.__getitem__, default="none")
        peer = fastest + "".join(f" ({library} failed)" for library in self.failed)
        note = ", ".join(f"{library} {ms:.3g}" for library, ms in self.ms.items())
        theirs = self.ms.get(fastest)
        return Row(name, work, "ms", ours, peer, theirs, compute_only=compute_only, note=note)


def as_list(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple) else [results]


def check_all(actual: list[DeviceArray], expected: list[DeviceArray], tolerance: float) -> None:
    for one, other in zip(actual[: len(expected)], expected, strict=True):
        check(one, other, tolerance)


def time_peers(
    device: StandIn,
    peers: dict[str, Work],
    expected: list[DeviceArray],
    tolerance: float,
    repeat: int,
) -> PeerTimes:
    """Checks and times each. One that fails is named in the row, and the others go on."""
    times = PeerTimes()
    for library, work in peers.items():
        try:
            check_all([device.xp.asarray(each) for each in as_list(work())], expected, tolerance)
            times.ms[library] = device.time(work, repeat)
        except Exception as error:
            print(f"{library} failed: {error!r:.1000}", file=sys.stderr, flush=True)
            times.failed.append(library)
    return times


def as_cuda_graph(torch: Any, work: Work) -> Work:
    """Captures PyTorch's work at the first call, and replays it at every call."""

    @cache
    def capture() -> tuple[Any, Any]:
        # What PyTorch makes at first use must exist before the capture, for the capture's stream.
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            work()
        with torch.cuda.graph(graph, stream=stream):
            return graph, work()

    def replay() -> Any:
        graph, results = capture()
        graph.replay()
        return results

    return replay


def with_cupy(device: StandIn, formula: Formula, operands: list[DeviceArray]) -> Work:
    function = formula.function(formula.cupy or formula.text, device.special, np=device.xp)
    return partial(function, *operands)


def reference(device: StandIn, formula: Formula, operands: list[DeviceArray]) -> list[DeviceArray]:
    if formula.tolerance:
        operands = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in operands]
    return as_list(with_cupy(device, formula, operands)())


def peers_of(device: StandIn, formula: Formula, operands: list[DeviceArray]) -> dict[str, Work]:
    peers = {device.library: with_cupy(device, formula, operands)}
    if formula.torch is None or not (torch := device.torch):
        return peers
    tensors = list(map(torch.from_dlpack, operands))
    modules = {"np": torch, "torch": torch, "F": torch.nn.functional}
    function = formula.function(formula.torch or formula.text, torch.special, **modules)
    peers["PyTorch"] = partial(function, *tensors)
    peers["torch.compile"] = partial(torch.compile(function, dynamic=False), *tensors)
    if formula.torch_kernel:
        kernel = formula.function(formula.torch_kernel, torch.special, **modules)
        peers["PyTorch's kernel"] = partial(kernel, *tensors)
    return peers
