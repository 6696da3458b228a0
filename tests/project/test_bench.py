"""The benchmark runs at small sizes, refuses wrong results and reads ratios the right way round.

Nothing here depends on how fast anything is.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from bench import report
from bench.compare import changes
from bench.device import StandIn
from bench.groups import everyday
from bench.libraries import time_peers
from bench.measure import check
from bench.rows import Row
from bench.suite import GROUPS
from harness import DAEMON, ROOT

pytestmark = pytest.mark.once


def run_bench(*arguments, module="bench"):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", module, "--backend=cpu", "--shrink=32", *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )


def table_lines(path):
    return {line for line in path.read_text().splitlines() if line.startswith("|")}


@pytest.mark.parametrize("tolerance", [0, 1e-3])
@pytest.mark.parametrize("actual", [[1, np.nan], [1, np.inf], [1, 2.01], [[1, 2]]])
def test_a_wrong_result_is_refused(actual, tolerance):
    with pytest.raises(ValueError, match="wrong result"):
        check(np.array(actual), np.array([1.0, 2.0]), tolerance)


def test_the_error_of_small_integers_does_not_wrap():
    assert check(np.uint8([150, 199]), np.uint8([150, 200]), 0.01) == pytest.approx(1 / 250)
    with pytest.raises(ValueError, match="wrong result"):
        check(np.uint8([150, 184]), np.uint8([150, 200]), 0.01)


@pytest.mark.parametrize(
    ("unit", "figure", "peer_figure", "as_cost", "text"),
    [
        ("ms", 1, 4, False, "4x as fast"),
        ("ms", 3, 2, True, "1.5x as much"),
        ("requests/s", 30, 2, False, "15x as fast"),
        ("requests/s", 99, None, False, ""),
    ],
)
def test_ratios(unit, figure, peer_figure, as_cost, text):
    assert report.ratio(Row("", "", unit, figure, "peer", peer_figure, as_cost)) == text


@pytest.mark.parametrize(
    ("unit", "old", "new", "compute_only", "flagged"),
    [
        ("ms", [100, 200], [300, 104], True, False),
        ("ms", [200, 100], [106, 107], True, True),
        ("ms", [100], [109], False, False),
        ("ms", [100], [111], False, True),
        ("ms", [100], [50], True, False),
        ("GB/s", [100, 50], [90, 80], False, True),
        ("GB/s", [100], [200, 10], False, False),
    ],
)
def test_a_comparison_flags_a_worse_best_round(unit, old, new, compute_only, flagged):
    def rounds(figures):
        return [Row("row", "", unit, figure, compute_only=compute_only) for figure in figures]

    (change,) = changes(rounds(old), rounds(new))
    assert change.is_flagged is flagged


def test_a_peer_that_fails_or_is_wrong_is_named_and_not_timed():
    peers = {"wrong": lambda: np.zeros(2), "broken": lambda: 1 / 0, "right": lambda: np.ones(2)}
    times = time_peers(StandIn(), peers, [np.ones(2)], tolerance=1e-3, repeat=1)
    assert list(times.ms) == ["right"]
    assert times.row("", "", 1).peer == "right (wrong failed) (broken failed)"


def test_programs_are_summarised_only_if_all_were_measured():
    advantages = [0.5] + [2] * (len(everyday.MEASUREMENTS) - 2) + [8]
    rows = [
        Row(f"everyday/{name}", "", "ms", 1, "peer", each, compute_only=True)
        for name, each in zip(everyday.MEASUREMENTS, advantages, strict=True)
    ]
    summary = {row.name: row.figure for row in everyday.summary(rows)}
    assert [summary[name] for name in ["mean", "median", "minimum"]] == pytest.approx([2, 2, 0.5])
    assert summary["minimum/held-out"] == 2 < summary["mean/held-out"]
    assert not list(everyday.summary(rows[1:]))


def test_growth_is_summarised_by_its_extremes():
    rows = [
        Row(f"scaling/{job}/{cost}", f"{job}: {cost}", "times", figure, "size", 10, as_cost=True)
        for job, figure in [("a", 10), ("b", 12), ("c", 5)]
        for cost in ["time", "memory"]
    ]
    table = report.table(report.Results("", "", {}, rows), "scaling")
    assert "| time | size | 0.5x as much: c | 1.2x as much: b |\n" in table


def test_the_page_has_a_table_for_each_group():
    page = (ROOT / "docs/benchmarks.md").read_text()
    for title, _ in GROUPS.values():
        page = report.replace_table(page, title, "| new |\n")
    assert page.count("\n\n| new |\n\n") == len(GROUPS)
    with pytest.raises(ValueError, match="no table"):
        report.replace_table("## Kernels\n\n## Other\n\n| old |\n", "Kernels", "")


def test_a_failed_measurement_loses_no_other(tmp_path):
    (tmp_path / "arrayd").symlink_to(DAEMON)  # a build without the benchmark's own programs
    results = tmp_path / "results.json"
    run = run_bench("--build", tmp_path, "--json", results, "--only", "*/pipelined", "kernels/add")
    assert run.returncode == 1
    failed, measured = json.loads(results.read_text())["rows"]
    assert "bench/pipeline" in failed["error"]
    assert measured["figure"] > 0


def test_a_partial_run_replaces_only_the_tables_of_whole_groups(tmp_path):
    published = ROOT / "docs/benchmarks.md"
    page = Path(shutil.copy(published, tmp_path))
    run = run_bench("--build", DAEMON.parent, "--only", "matmul", "kernels/add", "--page", page)
    assert run.returncode == 0, run.stdout + run.stderr
    added = table_lines(page) - table_lines(published)
    assert len(added) == 9 and all(line.startswith("| 256² float32 matmul") for line in added)


def test_two_builds_are_compared(tmp_path):
    (tmp_path / "arrayd").symlink_to(DAEMON)
    only = ["--only", "kernels/add", "matmul/default", "small/idle"]
    run = run_bench(DAEMON.parent, tmp_path, *only, module="bench.compare")
    assert run.returncode == 0, run.stdout + run.stderr
    names = [line.split()[0] for line in run.stdout.splitlines() if "%" in line]
    assert names == ["kernels/add", "matmul/default/speed"]

    run = run_bench(tmp_path, tmp_path, "--only", "*/pipelined", module="bench.compare")
    assert run.returncode == 1 and "FAILED in the new build" in run.stdout


@pytest.mark.big
@pytest.mark.extra
def test_every_measurement_runs_and_renders(tmp_path):
    results, tables, chart = (tmp_path / name for name in ("results.json", "tables.md", "c.svg"))
    run = run_bench("--build", DAEMON.parent, "--json", results)
    assert run.returncode == 0, run.stdout + run.stderr
    rows = json.loads(results.read_text())["rows"]
    for name in run_bench("--list").stdout.split():
        assert any(f"{row['name']}/".startswith(f"{name}/") for row in rows), name

    page = shutil.copy(ROOT / "docs/benchmarks.md", tmp_path)
    outputs = ["--markdown", tables, "--chart", chart, "--page", page]
    assert run_bench("--load", results, *outputs).returncode == 0
    assert table_lines(tables) <= table_lines(Path(page))
    summarised = re.compile("scaling/.*|everyday/.*/request")
    listed = [row for row in rows if not summarised.fullmatch(row["name"])]
    assert all(f"| {row['work']} |" in tables.read_text() for row in listed)
    assert "stand-in" in "".join(ElementTree.parse(chart).getroot().itertext())
