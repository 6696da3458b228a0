"""Jobs do not wait for the compiler, and use its kernels once they are ready.

On the CPU the daemon has a pretend compiler (tests/faults/compiler.c). On a GPU it has NVRTC.
"""

import re
import signal
from pathlib import Path

import numpy as np
import pytest

from harness import refused, wait_until

LARGE = np.arange(2**18, dtype=np.float32) % 1000
SMALL = LARGE[:100]
CHAIN = "(a * 3 + 1) / 7 - a"
ON_CPU = "--backend=cpu"  # for tests that NVRTC would only make slower


def chain(a):
    return (a * 3 + 1) / 7 - a


@pytest.fixture
def start(start_faulty, tmp_path):
    """Starts a daemon that compiles in the background, and has no kernels on disk at first."""
    env = {"TEST_COMPILER": 1, "ARRAYD_COMPILE": "", "ARRAYD_CACHE_DIR": tmp_path / "cache"}
    # With one stream, which compute-sanitizer is given, there would be no small lane.
    return lambda *flags, **more: start_faulty("--streams=3", *flags, env=env | more)


def is_fused(daemon, a, **options):
    """Runs CHAIN, checks its bits, and says whether a generated kernel ran."""
    before = daemon.faults.generated_launches
    assert daemon.eval(CHAIN, a=a, **options).array.tobytes() == chain(a).tobytes()
    return daemon.faults.generated_launches > before


def finish_compiling(daemon):
    """Returns the metrics, once nothing is left to compile."""
    wait_until(lambda: daemon.metrics()["kernels_pending"] == 0)
    return daemon.metrics()


def test_a_large_chain_runs_unfused_until_its_kernel_is_ready(start):
    daemon = start()
    with daemon.faults.holding("compiler"):
        assert not any(is_fused(daemon, LARGE) for _ in range(3))
        metrics = daemon.metrics()
        assert (metrics["kernels_pending"], metrics["unfused_runs_total"]) == (1, 3)
    finish_compiling(daemon)
    assert is_fused(daemon, LARGE)
    for extra in range(1, 20):  # one kernel serves every size
        assert is_fused(daemon, np.concatenate([LARGE, SMALL[:extra]]))
    metrics = daemon.metrics()
    assert (metrics["kernels_compiled_total"], metrics["kernels_loaded"]) == (1, 1)
    assert metrics["unfused_runs_total"] == 3


def test_a_small_chain_is_fused_once_it_repeats_and_stays_in_the_small_lane(start):
    daemon = start()
    with daemon.faults.holding("large_lane"):
        assert not any(is_fused(daemon, SMALL[:length]) for length in range(80, 101))
        assert finish_compiling(daemon)["kernels_compiled_total"] == 0
        with daemon.faults.holding("compiler"):
            assert not is_fused(daemon, SMALL)
            daemon.faults.wait_until_blocked()
            assert not is_fused(daemon, SMALL)
        finish_compiling(daemon)
        assert is_fused(daemon, SMALL)


def test_fused_jobs_that_wait_together_in_the_small_lane_get_their_own_results(start, background):
    daemon = start(ON_CPU)
    programs = {"a * a + a": SMALL * SMALL + SMALL, "a * a - a": SMALL * SMALL - SMALL}
    for expr in programs:
        daemon.eval(expr, a=SMALL, repeat=1)
    with daemon.faults.holding("small_lane"):
        replies = [(expr, background(daemon.eval, expr, a=SMALL)) for expr in [*programs] * 4]
        wait_until(lambda: daemon.info()["queued"]["small"] + daemon.faults.blocked == 8)
    for expr, reply in replies:
        assert np.array_equal(reply.result().array, programs[expr])


def test_slices_get_kernels_for_their_own_alignment(start):
    daemon = start()
    for offset in (0, 1, 4):
        result = daemon.eval(f"a[{offset}:{offset + 64}] * 2 + 1", a=SMALL, repeat=1)
        assert np.array_equal(result.array, SMALL[offset : offset + 64] * 2 + 1)
    assert daemon.metrics()["kernels_compiled_total"] == 2


def test_a_loop_switches_to_its_fused_form(start, background):
    daemon = start()
    loop = "for i in range(3000): a = (a * 3 + 1) % 1009\na"
    expected = SMALL.astype(np.int64)
    for _ in range(3000):
        expected = (expected * 3 + 1) % 1009
    with daemon.faults.holding("large_lane"):
        with daemon.faults.holding("compiler"):
            reply = background(daemon.eval, loop, a=SMALL.astype(np.int64))
            wait_until(lambda: daemon.metrics()["unfused_runs_total"])
            assert daemon.faults.generated_launches == 0
        finish_compiling(daemon)
    assert np.array_equal(reply.result().array, expected)
    assert daemon.faults.generated_launches > 0


@pytest.mark.parametrize(
    ("flags", "expr", "options"),
    [
        (["--compile=wait"], CHAIN, {}),
        ([], CHAIN, {"repeat": 1}),
        (["--gpu-memory=2500K"], "(a * 2 + a * 3) * (a * 4 + a * 5)", {}),
        ([], "hypot(a, 3) * 2", {}),
    ],
    ids=["told to", "timed", "too large unfused", "rare function"],
)
def test_jobs_that_wait_for_the_compiler(start, background, flags, expr, options):
    daemon = start(ON_CPU, *flags)
    with daemon.faults.holding("compiler"):
        reply = background(daemon.eval, expr, a=LARGE, **options)
        daemon.faults.wait_until_blocked()
        assert daemon.run("add", SMALL, 1).array[0] == 1
        assert not reply.done()
    expected = eval(expr, {"a": LARGE, "hypot": np.hypot})
    np.testing.assert_allclose(reply.result().array, expected, rtol=1e-6)
    metrics = daemon.metrics()
    assert (metrics["kernels_compiled_total"], metrics["unfused_runs_total"]) == (1, 0)


def test_a_program_that_fits_only_unfused_goes_on_running_unfused(start):
    daemon = start(ON_CPU, "--gpu-memory=5500K")
    total = " + ".join(["cumsum(a)"] * 8)
    a = np.ones(2**18, np.float32)
    for _ in range(3):
        assert daemon.eval(total, a=a).array[-1] == 8 * a.size
        finish_compiling(daemon)
    with refused(413, "too_large"):
        daemon.eval(total, a=a, repeat=1)


def test_a_wait_for_the_compiler_can_time_out_and_the_daemon_can_stop_meanwhile(start):
    daemon = start()
    with daemon.faults.holding("compiler"):
        assert not is_fused(daemon, LARGE)
        daemon.faults.wait_until_blocked()
        with refused(504, "timeout"):
            daemon.eval(CHAIN, a=LARGE, repeat=1, timeout=0.1)
        for other in ("a * a + 1", "a * a - 1"):
            daemon.eval(other, a=LARGE)
        daemon.stop()


@pytest.mark.once
def test_no_thread_would_run_a_handler_that_the_compiler_puts_in(start):
    daemon = start(ON_CPU, OPENBLAS_NUM_THREADS=2)  # which starts a thread before main
    for status in Path(f"/proc/{daemon.pid}/task").glob("*/status"):
        blocked = re.search(r"^SigBlk:\s+(\w+)", status.read_text(), re.MULTILINE)
        assert int(blocked[1], 16) >> (signal.SIGTERM - 1) & 1, status.read_text()


def test_a_kernel_that_fails_to_compile_costs_only_speed(start):
    daemon = start(ON_CPU)
    daemon.faults.compiler_is_broken = 1
    for _ in range(3):
        assert not is_fused(daemon, LARGE)
        assert finish_compiling(daemon)["kernels_failed_total"] == 1
    assert "did not compile" in daemon.log
    with refused(500, "internal", "did not compile"):
        daemon.eval(CHAIN, a=LARGE, repeat=1)
    daemon.faults.compiler_is_broken = 0
    assert is_fused(daemon, LARGE, repeat=1)


def test_kernels_outlast_a_restart_and_a_damaged_one_is_replaced(start, tmp_path):
    def compiled_and_read(daemon):
        assert is_fused(daemon, LARGE)
        metrics = daemon.metrics()
        return metrics["kernels_compiled_total"], metrics["kernels_read_total"]

    daemon = start("--compile=wait")
    assert compiled_and_read(daemon) == (1, 0)
    assert compiled_and_read(daemon.restart()) == (0, 1)
    (file,) = (tmp_path / "cache/kernels").iterdir()
    sound = file.read_bytes()
    file.write_bytes(sound[:-20])
    assert compiled_and_read(daemon.restart()) == (1, 0)
    assert len(file.read_bytes()) == len(sound)


def test_a_cache_that_cannot_be_written_is_logged_once(start, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    daemon = start(ON_CPU, "--compile=wait")
    assert is_fused(daemon, LARGE)
    assert is_fused(daemon, LARGE.astype(np.float64))
    assert daemon.log.count("cannot keep compiled kernels") == 1


@pytest.mark.once
@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({}, "home/.cache/arrayd"),
        ({"XDG_CACHE_HOME": "xdg"}, "xdg/arrayd"),
        ({"XDG_CACHE_HOME": "xdg", "CACHE_DIRECTORY": "systemd"}, "systemd"),
        ({"ARRAYD_MAX_CACHE": "0"}, None),
    ],
)
def test_where_kernels_are_kept(start_faulty, tmp_path, settings, place):
    unset = dict.fromkeys(["ARRAYD_CACHE_DIR", "XDG_CACHE_HOME", "CACHE_DIRECTORY"], "")
    env = unset | {"TEST_COMPILER": 1, "HOME": "home"} | settings
    assert is_fused(start_faulty(ON_CPU, env=env, cwd=tmp_path), LARGE)
    folders = [file.parent for file in tmp_path.rglob("*.kernel")]
    assert folders == ([tmp_path / place / "kernels"] if place else [])
