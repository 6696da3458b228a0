"""The soak runs, and can fail."""

import os
import subprocess
import sys

import pytest

from bench.soak import TOLERANCES, leaks
from harness import DAEMON, ROOT

pytestmark = pytest.mark.once


@pytest.mark.parametrize("name", TOLERANCES)
def test_growth_after_the_warm_up_is_a_leak(name):
    def samples(figure):
        return [dict.fromkeys(TOLERANCES, 0) | {name: figure(number)} for number in range(6)]

    assert not list(leaks(samples(lambda number: 100 * min(number, 2))))
    (leak,) = leaks(samples(lambda number: 20 * number))
    assert name in leak


def run_soak(*options):
    common = ["--backend=cpu", f"--build={DAEMON.parent}", "--rounds=3", "--idle-seconds=1"]
    return subprocess.run(
        [sys.executable, "-m", "bench.soak", *common, *options],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.big
def test_a_short_soak():
    run = run_soak("--seconds=1", "--requests=100")
    assert run.returncode == 0 and "PASSED" in run.stdout, run.stdout + run.stderr


@pytest.mark.big
def test_a_soak_that_cannot_reach_its_requests_ends_and_fails():
    run = run_soak("--seconds=0", "--requests=1000000000")
    assert run.returncode == 1 and "fewer than 1,000,000,000 requests" in run.stdout, run.stderr
