"""Launches that repeat are captured and replayed: as CUDA graphs, or by arrayd-test on the CPU."""

import itertools

import numpy as np
import pytest

from harness import assert_exact, refused, wait_until
from harness.daemon import WRAPPER
from harness.programs import run_numpy
from harness.recovery import unharmed

# Sorts and scans are never fused, so these have many launches on any backend.
CHAIN = """
y = x
for _ in range(4):
    y = np.cumsum(np.sort(y * {number})) % 1009
y
"""
MANY_KINDS = """
m = (x[:64] % 7).astype(np.float32).reshape(8, 8)
counts = np.bincount(x % 16, minlength=16)
y = np.cumsum(np.sort(x)[::-1]) + np.sum(m @ m.T).astype(np.int64) + np.argmax(x)
y[order] = x[:8]
y[np.argsort(x)] + np.searchsorted(np.sort(x), x) + np.sum(counts * np.arange(len(counts)))
"""
LANES = pytest.mark.parametrize("streams", ["3", "1"], ids=["small lane", "large lane"])


def numbers(seed, count=200):
    return np.random.default_rng(seed).permutation(1000)[:count]


def replays(daemon):
    return daemon.metrics()["graph_launches_total"]


def is_replayed(daemon, request):
    before = replays(daemon)
    request()
    return replays(daemon) > before


def repeat_until_replayed(daemon, request):
    """A GPU fuses a program once it repeats, and only that last form of it counts."""
    request(), request()
    wait_until(lambda: daemon.metrics()["kernels_pending"] == 0)
    wait_until(lambda: is_replayed(daemon, request) and is_replayed(daemon, request))


def check(daemon, program, **operands):
    assert_exact(daemon.eval(program, **operands).array, run_numpy(program, operands))


@LANES
def test_a_replay_reads_the_new_data(start_faulty, streams):
    daemon, seeds = start_faulty("--streams", streams), itertools.count()
    chain = CHAIN.format(number=3)
    repeat_until_replayed(daemon, lambda: check(daemon, chain, x=numbers(next(seeds))))
    order = np.arange(8)[::-1].copy()
    repeat_until_replayed(
        daemon, lambda: check(daemon, MANY_KINDS, x=numbers(next(seeds)), order=order)
    )


@LANES
def test_a_replay_gives_the_bits_of_plain_launches(start_faulty, streams):
    daemon = start_faulty("--streams", streams)
    program = "y = x\nfor _ in range(6):\n y = np.tanh(y @ x) / np.sum(y * y, axis=0)\ny"
    x = np.random.default_rng(1).normal(size=(24, 24)).astype("float32")
    plain = daemon.eval(program, x=x).array
    assert replays(daemon) == 0
    repeat_until_replayed(daemon, lambda: assert_exact(daemon.eval(program, x=x).array, plain))


def test_other_numbers_and_other_arrays_are_not_mistaken_for_the_captured_ones(start_faulty):
    daemon, x = start_faulty(), numbers(1)
    daemon.store("one", x)
    daemon.store("other", x + 1)

    def check_stored(name, number, values):
        program = CHAIN.format(number=number)
        reply = daemon.eval(program.replace("y = x", f"y = {name}"))
        assert_exact(reply.array, run_numpy(program, {"x": values}))

    repeat_until_replayed(daemon, lambda: check_stored("one", 3, x))
    for _ in range(3):
        check_stored("one", 5, x)
        check_stored("other", 3, x + 1)
        check_stored("one", 3, x)
    daemon.store("one", x + 2)
    check_stored("one", 3, x + 2)


@LANES
def test_bad_data_fails_only_the_replay_that_meets_it(start_faulty, streams):
    daemon, x = start_faulty("--streams", streams), numbers(1)
    program = CHAIN.format(number=3).replace("y = x", "y = x[picks]")
    picks = np.arange(50)

    def pick_too_far():
        with refused(400, None, "out of"):
            daemon.eval(program, x=x, picks=picks + 190)

    repeat_until_replayed(daemon, lambda: check(daemon, program, x=x, picks=picks))
    assert is_replayed(daemon, pick_too_far)
    check(daemon, program, x=x, picks=picks)


def test_a_job_does_without_a_capture_that_fails(start_faulty):
    daemon, x = start_faulty("--streams", "1"), numbers(1)
    repeat_until_replayed(daemon, lambda: check(daemon, CHAIN.format(number=3), x=x))
    for turn in itertools.count(1):
        program = CHAIN.format(number=3 + turn)
        check(daemon, program, x=x)
        daemon.faults.failing_capture = turn
        replayed = is_replayed(daemon, lambda p=program: check(daemon, p, x=x))
        if daemon.faults.failing_capture:
            break
        assert not replayed
    assert replayed
    assert turn > 8


def test_repeat_replays_every_timed_pass(start_faulty):
    daemon, x, program = start_faulty(), numbers(1), CHAIN.format(number=3)
    assert_exact(daemon.eval(program, x=x, repeat=5).array, run_numpy(program, {"x": x}))
    assert replays(daemon) == 5


def test_libraries_that_may_block_are_not_captured(start_faulty):
    daemon = start_faulty()
    program = CHAIN.format(number=3) + "np.fft.rfft(y)"
    daemon.eval(program, x=numbers(1), repeat=5)
    assert replays(daemon) == 0


def test_capturing_stops_when_it_does_not_pay(start_faulty):
    daemon, x = start_faulty("--streams", "1"), numbers(1, 8)
    program = CHAIN.replace("range(4)", "range(40)")
    repeat_until_replayed(daemon, lambda: daemon.eval(program.format(number=2), x=x))
    before = daemon.metrics()["graphs_made_total"]
    for number in range(3, 83):
        for _ in range(2):
            check(daemon, program.format(number=number), x=x)
    assert 10 < daemon.metrics()["graphs_made_total"] - before < 60


LOOPS = {
    "new arrays": "u, v = (u * 3 + v) % 1009, (v + u[::-1]) % 997",
    "in place": "u[1:-1] += (u[2:] + v[:-2]) % 7",
    "two buffers": "v[1:] = (u[:-1] + v[1:]) % 99; u, v = v, u",
    "three buffers": "w[1:] = (u[:-1] + v[1:] + 1) % 99; u, v, w = v, w, u",
}


def loop(body, turns):
    return f"u, v, w = x + 0, x * 2, x * 3\nfor _ in range({turns}):\n {body}\nu + 2 * v + 3 * w"


def test_a_loop_is_replayed_within_its_request_and_keeps_its_graphs_for_the_next(start_faulty):
    daemon, seeds = start_faulty("--streams", "1"), itertools.count()
    for body in [LOOPS["two buffers"]] if WRAPPER else LOOPS.values():  # a sanitizer is far slower

        def request(body=body):
            check(daemon, loop(body, 1201), x=numbers(next(seeds), 20))

        assert is_replayed(daemon, request)
        for _ in range(2):
            repeat_until_replayed(daemon, request)
        made = daemon.metrics()["graphs_made_total"]
        for _ in range(6):  # each stored array moves the next request's arrays in the pool
            daemon.store(f"filler_{next(seeds)}", numbers(1, 20), ttl=60)
            request()
        assert daemon.metrics()["graphs_made_total"] - made < 3


def test_a_loop_too_large_for_stand_ins_is_replayed_too(start_faulty):
    daemon = start_faulty()
    program = loop("u[:4] += v[:4] % 5; v[:4] += u[4:8] + 1; u, v = v, u", 601)
    assert is_replayed(daemon, lambda: check(daemon, program, x=np.arange(1_100_000)))


def test_a_replayed_loop_stops_at_its_timeout_or_a_failure_and_leaves_nothing(start_faulty):
    daemon, x = start_faulty(), numbers(1, 20)
    with unharmed(daemon):
        for body in LOOPS.values():
            with refused(504):
                daemon.eval(loop(body, 3_000_000), x=x, timeout=0.1)
            for call in [3, 10, 30]:
                daemon.faults.failing_backend_call = call
                with refused(500, "internal", "injected"):
                    daemon.eval(loop(body, 5000), x=x)
    assert replays(daemon) > 0


def test_a_replay_may_store_its_result(start_faulty):
    daemon, seeds = start_faulty("--streams", "1"), itertools.count()
    program = CHAIN.format(number=3) + "np.histogram(y, bins=9)[0]"

    def store_and_check():
        x = numbers(next(seeds))
        daemon.eval(program, x=x, store="counts", ttl=60)
        assert_exact(daemon.fetch("counts"), run_numpy(program, {"x": x}))

    repeat_until_replayed(daemon, store_and_check)
