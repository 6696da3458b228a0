"""Checks arrayd's results and times it beside its peers in the same run.

The exit status is 1 if a measurement failed, as it does on a wrong result. Without a GPU, NumPy
stands in for CuPy and PyTorch, at smaller sizes.
"""

import argparse
import contextlib
import os
import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from . import report
from .chart import chart
from .compile_ahead import compile_ahead
from .report import Results
from .rig import Rig
from .rows import Row
from .suite import GROUPS, MEASUREMENTS, add_run_options, formulas_of, rows_of, selected, summary_of


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    add = parser.add_argument
    add_run_options(parser)
    add("--list", action="store_true", help="name the measurements and stop")
    add("--compile", action="store_true", help="compile the peers' kernels for the GPU and stop")
    add("--verbose", "-v", action="store_true", help="show each row's work and details")
    add("--build", type=Path, default=Path(__file__).parents[1] / "build", metavar="DIRECTORY")
    add("--json", type=Path, metavar="FILE", help="write the results, after each measurement")
    add("--load", type=Path, metavar="FILE", help="take the results from --json's file")
    add("--markdown", type=Path, metavar="FILE", help="write the results as tables")
    add("--page", type=Path, metavar="FILE", help="replace the tables in docs/benchmarks.md")
    add("--chart", type=Path, metavar="FILE", help="draw the results as SVG")
    return parser.parse_args()


def compile_peers(names: list[str], arguments: argparse.Namespace) -> None:
    formulas = [formula.shrunk(arguments.shrink or 1) for formula in formulas_of(names)]
    compile_ahead(formulas, arguments.build / "bench/torch-cache")


def measure(names: list[str], rig: Rig, arguments: argparse.Namespace) -> Results:
    device = rig.info["device_name"]
    machine = f"{device}, {os.cpu_count()} cores, arrayd {rig.info['version']}"
    if not rig.on_gpu:
        machine += " (no GPU: the CPU backend, with NumPy standing in for CuPy and PyTorch)"
    titles = {group: title for group, (title, _) in GROUPS.items()}
    results = Results(machine, shlex.join(["scripts/bench", *sys.argv[1:]]), titles)
    print(machine, report.terminal_heading(), sep="\n", flush=True)

    def record(rows: Iterator[Row]) -> None:
        for row in rows:
            results.rows.append(row)
            print(report.terminal_row(row, arguments.verbose), flush=True)

    for name in names:
        started = time.monotonic()
        record(rows_of(name, rig, arguments.verbose))
        record(summary_of(name.partition("/")[0], results.rows))
        results.seconds[name] = round(time.monotonic() - started, 2)
        if arguments.json:
            results.save(arguments.json)
    return results


def update_page(path: Path, results: Results) -> None:
    """A group keeps its old table unless all of its measurements ran and none failed."""
    succeeded = results.seconds.keys() - {row.name for row in results.rows if row.error}
    page = path.read_text("utf-8")
    for group, (title, _) in GROUPS.items():
        if all(name in succeeded for name in MEASUREMENTS if name.startswith(f"{group}/")):
            page = report.replace_table(page, title, report.table(results, group))
        else:
            print(f'{path} keeps its old table under "{title}"')
    path.write_text(page, "utf-8")


def main() -> int:
    arguments = parse_arguments()
    names = selected(arguments.only, arguments.skip)
    if arguments.list:
        print(*names, sep="\n")
        return 0
    if arguments.compile:
        compile_peers(names, arguments)
        return 0
    if arguments.load:
        results = Results.load(arguments.load)
    else:
        with contextlib.closing(Rig(arguments.build, arguments.backend, arguments.shrink)) as rig:
            if rig.on_gpu:
                compile_peers(names, arguments)
            results = measure(names, rig, arguments)
    print(f"{results.summary}; {sum(results.seconds.values()):.0f} s")
    for path, render in [(arguments.markdown, report.markdown), (arguments.chart, chart)]:
        if path:
            path.write_text(render(results), "utf-8")
    if arguments.page:
        update_page(arguments.page, results)
    return int(any(row.error for row in results.rows))


if __name__ == "__main__":
    sys.exit(main())
