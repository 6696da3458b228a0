"""The list of all measurements, and how to choose and run them."""

import argparse
import traceback
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch

from .formula import Formula
from .groups import (
    everyday,
    formats,
    fusion,
    kernels,
    linalg,
    local,
    matmul,
    programs,
    python,
    scaling,
    search,
    small,
    transfers,
)
from .race import Race
from .rig import Measurement, Rig
from .rows import Row

# Each group's title is the heading of its section in docs/benchmarks.md.
GROUPS: dict[str, tuple[str, dict[str, Measurement]]] = {
    "small": ("Small requests", small.MEASUREMENTS),
    "transfers": ("Large arrays there and back", transfers.MEASUREMENTS),
    "formats": ("Reading files", formats.MEASUREMENTS),
    "kernels": ("Kernels", kernels.MEASUREMENTS),
    "fusion": ("Fused formulas", fusion.MEASUREMENTS),
    "everyday": ("Everyday programs", everyday.MEASUREMENTS),
    "programs": ("Programs", programs.MEASUREMENTS),
    "linalg": ("Linear algebra and FFT", linalg.MEASUREMENTS),
    "search": ("A search service", search.MEASUREMENTS),
    "python": ("Remote arrays in Python", python.MEASUREMENTS),
    "matmul": ("float32 matmul", matmul.MEASUREMENTS),
    "scaling": ("Growth with size", scaling.MEASUREMENTS),
    "cpu": ("The CPU backend", local.CPU_BACKEND),
    "simd": ("Sort, exp and tanh on the CPU", local.CPU_VECTORS),
    "break-even": ("Where a round trip beats local NumPy", local.BREAK_EVEN),
}
MEASUREMENTS = {
    f"{group}/{name}": measurement
    for group, (_, measurements) in GROUPS.items()
    for name, measurement in measurements.items()
}
# Each takes its group's rows so far, and adds to them once it has them all.
SUMMARIES = {"kernels": kernels.summary, "everyday": everyday.summary}


def formulas_of(names: list[str]) -> list[Formula]:
    measurements = (MEASUREMENTS[name] for name in names)
    return [each.formula for each in measurements if isinstance(each, Race)]


def summary_of(group: str, rows: list[Row]) -> Iterator[Row]:
    if summary := SUMMARIES.get(group):
        for row in summary([row for row in rows if row.group == group]):
            yield replace(row, name=f"{group}/{row.name}")


def matching(pattern: str) -> list[str]:
    names = [
        name for name in MEASUREMENTS if fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*")
    ]
    if not names:
        raise argparse.ArgumentTypeError(f"nothing matches {pattern}: see scripts/bench --list")
    return names


def selected(only: list[list[str]] | None, skip: list[list[str]]) -> list[str]:
    """Takes what `matching` gave for each pattern, and returns names in the order that they run."""
    wanted = set().union(*only or [list(MEASUREMENTS)]).difference(*skip)
    return [name for name in MEASUREMENTS if name in wanted]


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--only", nargs="+", type=matching, metavar="NAME", help="groups, measurements or globs")
    add("--skip", nargs="+", type=matching, metavar="NAME", default=[], help="likewise")
    add("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    add(
        "--shrink",
        type=int,
        choices=[1, 2, 4, 8, 16, 32, 64],
        help="divide matrices' sides by this",
    )


def rows_of(name: str, rig: Rig, verbose: bool = False) -> Iterator[Row]:
    """Runs one measurement. A failure becomes a row with an error, so that the run can go on."""
    try:
        rig.begin_measurement(name.partition("/")[0])
        for row in MEASUREMENTS[name](rig):
            yield replace(row, name=f"{name}/{row.name}".rstrip("/"))
    except Exception as error:
        if verbose:
            traceback.print_exc()
        yield Row(name, name, error=f"{type(error).__name__}: {error}{rig.remove_dead_servers()}")
    finally:
        rig.end_measurement()
