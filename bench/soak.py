"""Keeps a daemon under mixed load, checks every answer, and fails if anything leaks.

    python3 -m bench.soak

The load comes in rounds, which last longer on a host that is too slow for their share of requests.
After each, the daemon is left to give its caches back, and is measured.
The first third of the rounds warm it up. Its use of memory and descriptors in the last third must
then be no higher than in the second.
Nothing else may be using the GPU, whose memory is read from nvidia-smi.
"""

import argparse
import collections
import contextlib
import itertools
import mmap
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from .measure import check, output_of
from .rig import Rig
from .server import START_STOP_SECONDS, Server
from .soak_clients import CLIENTS, TABLE, Client, Session
from .wire import safetensors_body

MIB = 1 << 20
MOST_EXTENSIONS = 20  # of a round that is short of requests; each is a tenth of its time

Sample = dict[str, float]

# How much each figure may grow.
TOLERANCES = {"RSS MiB": 32, "GPU MiB": 16, "reserved MiB": 0, "descriptors": 0}


class SoakRig(Rig):
    def __init__(self, arguments: argparse.Namespace) -> None:
        super().__init__(arguments.build, arguments.backend, shrink=None)
        self.idle_seconds = arguments.idle_seconds

    def start_daemon(self, backend: str, *options: str) -> Server:
        return Server(
            self.build / "arrayd",
            *("--backend", backend, "--state-dir", "{dir}/state"),
            *("--listen", "127.0.0.1:0", "--listen-binary", "127.0.0.1:0"),
            f"--idle-seconds={self.idle_seconds}",
            *options,
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m bench.soak", description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=180, help="of load, at least")
    add("--rounds", type=int, default=6, choices=range(3, 100), metavar="N")
    add("--idle-seconds", type=float, default=5, help="the daemon's, and so the rest after a round")
    add("--requests", type=int, default=5_000_000, help="to send, at least")
    add("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    add("--build", type=Path, default=Path(__file__).parents[1] / "build", metavar="DIRECTORY")
    return parser.parse_args()


def run_client(
    addresses: tuple[str, str], largest: int, until: float, client: Client, seed: int
) -> int:
    requests = 0
    with contextlib.closing(Session(*addresses, largest, seed)) as session:
        for count in client(session):
            requests += count
            if time.monotonic() > until:
                break
    return requests


def info_at_rest(rig: Rig) -> Any:
    """Waits until the daemon has let go of everything that the clients made it take."""
    http, deadline = rig.http(), time.monotonic() + START_STOP_SECONDS
    while time.monotonic() < deadline:
        alone = b"\narrayd_connections 1\n" in bytes(http.request("GET", "/metrics").body)
        info = http.request("GET", "/v1/info").json
        host = info["memory"]["host"]
        if alone and host["used"] == host["cached"] == 0:
            return info
        time.sleep(0.05)
    raise RuntimeError("the daemon holds memory or connections for clients that have gone")


def gpu_mebibytes() -> int:
    time.sleep(1)  # the GPU's pool is trimmed after the host's
    query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, output_of("nvidia-smi", *query).split()))


def take_sample(rig: Rig) -> Sample:
    info, process = info_at_rest(rig), Path(f"/proc/{rig.daemon.process.pid}")
    sample = {
        "GPU MiB": gpu_mebibytes() if rig.on_gpu else 0,
        "RSS MiB": int((process / "statm").read_text().split()[1]) * mmap.PAGESIZE / MIB,
        "reserved MiB": info["memory"]["device"]["used"] / MIB,
        "descriptors": len(list((process / "fd").iterdir())),
    }
    rig.end_measurement()
    return sample


def leaks(samples: Sequence[Sample]) -> Iterator[str]:
    third = len(samples) // 3
    for name, tolerance in TOLERANCES.items():
        before = statistics.median(sample[name] for sample in samples[third:-third])
        after = statistics.median(sample[name] for sample in samples[-third:])
        if after - before > tolerance:
            yield f"{name} grew from {before:g} to {after:g}"


def soak(
    rig: Rig, seconds: float, requests: int, rounds: int
) -> tuple[collections.Counter[str], list[Sample]]:
    addresses = rig.daemon.address(), rig.daemon.address(binary=True)
    largest = rig.count(2**24)
    rig.http().request("PUT", "/v1/arrays/table", safetensors_body({"a": TABLE}))
    print(rig.info["device_name"])
    rig.end_measurement()  # or the clients' processes would inherit these connections
    counts: collections.Counter[str] = collections.Counter()
    samples: list[Sample] = []
    seeds = itertools.count()
    with ProcessPoolExecutor(len(CLIENTS)) as pool:

        def load(duration: float) -> None:
            run = partial(run_client, addresses, largest, time.monotonic() + duration)
            own_seeds = [next(seeds) for _ in CLIENTS]
            for client, count in zip(CLIENTS, pool.map(run, CLIENTS, own_seeds), strict=True):
                counts[client.__name__] += count

        for number in range(rounds):
            load(seconds / rounds)
            for _ in range(MOST_EXTENSIONS):
                if counts.total() >= requests * (number + 1) / rounds:
                    break
                load(seconds / rounds / 10)
            samples.append(take_sample(rig))
            if number == 0:
                print(*(f"{name:>12}" for name in ["requests", *samples[0]]))
            figures = [counts.total(), *samples[-1].values()]
            print(*(f"{figure:12,.0f}" for figure in figures), flush=True)
    check(rig.http().request("GET", "/v1/arrays/table", format="safetensors").array, TABLE)
    return counts, samples


def main() -> int:
    arguments = parse_arguments()
    with contextlib.closing(SoakRig(arguments)) as rig:
        try:
            counts, samples = soak(rig, arguments.seconds, arguments.requests, arguments.rounds)
        except Exception:
            print(rig.remove_dead_servers(), file=sys.stderr)
            raise
    print(", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items()))
    failures = list(leaks(samples))
    if counts.total() < arguments.requests:
        failures.append(f"fewer than {arguments.requests:,} requests")
    print(f"FAILED: {'; '.join(failures)}" if failures else "PASSED: no wrong answer and no leak")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
