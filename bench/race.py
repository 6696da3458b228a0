"""Checks arrayd's result for a formula, and times it beside the libraries'."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from .device import DeviceArray
from .formula import Formula
from .libraries import PEER_TOLERANCE, PeerTimes, check_all, peers_of, reference, time_peers
from .measure import medians
from .rig import TTL, Rig
from .rows import Row

REPEAT = 10  # passes of the kernels, one after another, for arrayd and for each peer
REQUESTS = 9


@dataclass
class Race:
    """A measurement whose first row has the time of the kernels."""

    formula: Formula
    whole_request: bool = False  # adds a row with the daemon's `total_ms`
    also_beside: str = ""  # adds a row for this peer, if it is not the fastest

    def __call__(self, rig: Rig) -> Iterator[Row]:
        formula = self.formula.shrunk(rig.shrink)
        for name, expr in formula.expressions.items():
            rig.store(name, expr)
        run = partial(rig.http().eval, formula.program, store=",".join(formula.outputs), ttl=TTL)
        run()  # the daemon compiles while the peers are busy
        expected, times = run_peers(rig, formula) if rig.with_peers else ([], PeerTimes())
        rig.warm_up(run)
        if expected:
            check_all([rig.fetch(name) for name in formula.outputs], expected, formula.tolerance)

        run(repeat=REPEAT)  # the peers are warmed up just before they are timed, too
        kernels = run(repeat=REPEAT).timings["compute_ms"]
        request = medians([run().timings for _ in range(REQUESTS)])["total_ms"]
        work = formula.title + (": kernels" if self.whole_request else "")
        row = times.row("", work, kernels, compute_only=True)
        yield replace(row, note=f"{row.note}; whole request {request:.3g}")
        if self.whole_request:
            yield times.row("request", f"{formula.title}: whole request", request)
        if self.also_beside in times.ms and not row.peer.startswith(self.also_beside):
            theirs = times.ms[self.also_beside]
            yield replace(row, name="eager", peer=self.also_beside, peer_figure=theirs)


def run_peers(rig: Rig, formula: Formula) -> tuple[list[DeviceArray], PeerTimes]:
    """Returns the right results too."""
    operands = [rig.mirror(name, expr) for name, expr in formula.expressions.items()]
    expected = reference(rig.device, formula, operands)
    tolerance = formula.tolerance and max(formula.tolerance, PEER_TOLERANCE)
    peers = peers_of(rig.device, formula, operands)
    return expected, time_peers(rig.device, peers, expected, tolerance, REPEAT)
