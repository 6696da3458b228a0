"""Programs of several stages: what they give, how they end, and the memory that they take.

A stage ends where a program needs a value, as in `if x.sum()`, or where its graph has grown long.
"""

import contextlib
import itertools
import select
import signal

import numpy as np
import pytest

from harness import TOKENS, assert_exact, refused, wait_until
from harness.daemon import WRAPPER
from harness.programs import assert_like_numpy
from harness.recovery import DURABLE, unharmed, used
from harness.transports import BOTH, HTTP, TRANSPORTS, ask, send

MIB = 1 << 20
X = np.arange(1000)

# It carries a sent operand, an array that it updates in place, and a scalar.
STAGED = """
y = x * 2
while y[0] < 3:
    y[:10] += 1
    top = np.max(y + x)
y + top
"""
STAGED_RESULT = 2 * X + 3 * (X < 10) + 3 * X[-1]

ENDLESS = {
    "python": "while True: pass\n1",
    "rehearsed": "x = durable + 0\nwhile True: x = x + 1\nx",
    "stages": "x = durable + 1\nwhile x[0] > 0: x = x + 1\nx",
    "python after a stage": "x = durable + 1\nk = int(x[0])\nwhile k: pass\nx",
    "views": "x = durable + 1\nk = int(x[0])\nwhile k: x = x[::-1].T\nx",
}


def start(daemon, program, **options):
    """Sends a program, and returns the connection. Closing that hangs up."""
    request = HTTP.request("eval", expr=program, **options)
    if daemon.token:
        header = f"\r\nAuthorization: Bearer {daemon.token}\r\n"
        request = request.replace(b"\r\n", header.encode(), 1)
    return send(daemon, HTTP, request)


def wait_until_queued(daemon, count):
    wait_until(lambda: daemon.info()["queued"]["large"] == count)


# Results.


PROGRAMS = [
    STAGED,
    "y = x + 0\nfor i in range(700):\n y[i] = y[i + 1] - y[i - 1] % 7\ny",
    "y = x + 0\nz = y * 2\nw = np.copy(y)\nif z[1]:\n y[:5] = 9\nif y[0]:\n y[1] = 4\ny, z, w",
    "y = x + 0\nv = y[::-2]\nwhile v[0] < 1003:\n v += 1\n y[y % 3 == 0] += 3\ny, v",
    "y = x % 5\nif y[1]:\n y[y] = y\nif y[1]:\n y[:-1] = y[1:]\ny",
    "y = z = x + 1\nfor i in range(4):\n if x[i] % 2:\n  y = z * 2\n z = y + i\nz",
    "y = x * 3\nfor i in range(2):\n for y in (x + k for k in [1] if x[0]): pass\n x = y\nx",
    "def f():\n y = x + 1\n while y[0] < 3:\n  yield y\n  y = y + 1\nnp.stack(list(f()))",
    "y = x[:0] + 1\ns = np.sum(x)\nif s > 0:\n s = s + 1\ny, s",
]


def test_stages_give_what_numpy_gives(start_faulty):
    daemon = start_faulty()
    for program in PROGRAMS:
        assert_like_numpy(daemon, program, x=X)


def test_stages_on_each_transport_and_repeated(start_faulty):
    daemon = start_faulty(*BOTH)
    with unharmed(daemon):
        for transport, options in itertools.product(TRANSPORTS, [{}, {"repeat": 2}]):
            request = transport.request("eval", {"x": X}, expr=STAGED, **options)
            assert_exact(ask(daemon, transport, request)[1], STAGED_RESULT)


def test_stages_in_the_inference_protocol(daemon):
    x = {"name": "x", "datatype": "INT64", "shape": X.shape, "data": X.tolist()}
    request = {"inputs": [x], "parameters": {"expr": STAGED}}
    reply = daemon.post("/v2/models/eval/infer", json=request).ok()
    assert reply.json["outputs"][0]["data"] == STAGED_RESULT.tolist()


@pytest.mark.parametrize("options", [{}, {"ttl": 3600}], ids=["durable", "scratch"])
def test_what_earlier_stages_left_can_be_stored(start_faulty, options):
    daemon = start_faulty()
    program = "p = x + 1\nq = p\nr = x\nif p[0]:\n p[0] = 5\nassert p[0] == 5\np, q, r"
    with unharmed(daemon):
        daemon.eval(program, x=X, store="p,q,r", **options)
        for name, expected in {"p": [5, *X[1:] + 1], "q": [5, *X[1:] + 1], "r": X}.items():
            assert_exact(daemon.fetch(name), np.array(expected))
            daemon.delete(name)


@pytest.mark.parametrize("rest", ["for i in range(600): y = y + 1", "if y[0]: y = y + 1"])
def test_a_note_outlives_its_stage_and_is_made_once(daemon, rest):
    table = "# runs\nv\n1\n2\n"
    program = f"y = matmul(a, a, precision='tf32')[None]\n{rest}\ny"
    query = {"expr": program, "dtype": "float32"}
    reply = daemon.post("/v1/eval", table, query=query, headers={"Content-Type": "text/csv"})
    query["expr"] = "matmul(a, a, precision='tf32')"
    alone = daemon.post("/v1/eval", table, query=query, headers={"Content-Type": "text/csv"})
    assert reply.ok().json["notes"] == alone.ok().json["notes"] != []


def test_timings_add_up_over_the_stages(start_daemon):
    daemon = start_daemon()
    began = daemon.get("/v1/timeline").json["now_us"]
    timings = daemon.eval(STAGED, x=X).timings
    total = timings.pop("total_ms")
    assert all(timings[f"{phase}_ms"] > 0 for phase in ["decode", "queue", "compute"])
    assert sum(timings.values()) <= total + 0.01  # each is rounded
    (entry,) = wait_until(lambda: daemon.get("/v1/timeline").json["entries"])
    assert began <= entry["start_us"] < entry["end_us"] <= daemon.get("/v1/timeline").json["now_us"]


# Checks before and between stages.


BAD_ENDS = [
    ("x + durable[:3]", 400, "shape_mismatch"),
    ("sort(arange(stop=2**40))[0] + x", 413, "too_large"),
    ("x + missing", 404, "unknown_array"),
]


def test_a_program_is_checked_whole_if_it_can_be(start_faulty):
    daemon = start_faulty()
    with unharmed(daemon):
        for end, status, code in BAD_ENDS:
            launches = daemon.faults.launches
            with refused(status, code):
                daemon.eval(f"x = scratch\nfor i in range(2000): x = x + 1\n{end}", store="durable")
            assert daemon.faults.launches == launches
            with refused(status, code):
                daemon.eval(f"x = scratch\nwhile x[0] < 3: x = x + 1\n{end}", store="durable")
            assert daemon.faults.launches > launches


def test_bad_data_in_an_early_stage_ends_the_program(start_faulty):
    daemon = start_faulty()
    with unharmed(daemon), refused(400, "bad_index", "out of range"):
        program = "x = durable + 1\nassert x[0]\ny = x[x]\nassert x[1]\ny"
        daemon.eval(program, store="durable")


# Ends of endless loops.


def test_a_timeout_ends_any_loop(start_faulty, background):
    daemon = start_faulty("--max-job-seconds=1e6")
    with unharmed(daemon):
        options = {"timeout": 0.2, "store": "durable"}
        for job in [background(daemon.eval, program, **options) for program in ENDLESS.values()]:
            with refused(504, "timeout"):
                job.result()


def test_the_time_limit_ends_any_loop(start_daemon, background):
    daemon = start_daemon("--max-job-seconds=0.05")
    daemon.store("durable", DURABLE)
    for job in [background(daemon.eval, program, store="durable") for program in ENDLESS.values()]:
        with refused(413, "too_large", "--max-job-seconds"):
            job.result()
    assert used(daemon, "device") == DURABLE.nbytes
    assert_exact(daemon.fetch("durable"), DURABLE)


def start_endless_loops(stack, daemon):
    """Returns their connections, once they are seen to carry arrays."""
    before = used(daemon, "device")
    loops = [stack.enter_context(start(daemon, program)) for program in ENDLESS.values()]
    wait_until(lambda: used(daemon, "device") >= before + 3 * DURABLE.nbytes)
    return loops


def test_a_hang_up_ends_any_loop(start_faulty):
    daemon = start_faulty("--max-job-seconds=1e6")
    with unharmed(daemon), contextlib.ExitStack() as stack:
        start_endless_loops(stack, daemon)
        assert daemon.get("/healthz").status == 200


def test_stopping_ends_any_loop(start_faulty):
    daemon = start_faulty("--max-job-seconds=1e6", "--drain-seconds=0.1")
    daemon.store("durable", DURABLE)
    with contextlib.ExitStack() as stack:
        loops = start_endless_loops(stack, daemon)
        daemon.signal(signal.SIGTERM)
        replies = list(filter(None, map(HTTP.reply, loops)))  # one may not have been read yet
        assert replies and all(status == 503 and "stopping" in text for status, text in replies)
    assert daemon.wait() == 0


# Memory.


LONG_LOOPS = [
    "for i in range(3000): x = x + 1",
    "for i in range(1500):\n x[1:] = x[:-1]\n x[0] = i",
    "while x[0] < 500: x = x + 1",
    "x = x + 0\nwhile x[0] < 500: x[:2] += 1",
    "for i in range(300): x = x + np.array([i] * 1000) * int(x[0] >= 0)",
    "for i in range(5000): s = 'ab' * 2000 + f'{i}'",
    "for i in range(30000): x = x.T[::-1]",
    "def f(k): return x.T.T.T.T if k == 0 else [f(k - 1), f(k - 1)][0]\nx = f(13)",
]


def test_a_long_loop_runs_in_flat_memory(start_daemon):
    """Each would need more memory than its daemon allows, if it kept what it had used."""
    daemon = start_daemon("--host-memory=32M", "--gpu-memory=1M")
    for program in LONG_LOOPS:
        assert_like_numpy(daemon, program + "\nx", x=X)
        assert used(daemon, "device") == 0


def test_a_loop_does_not_keep_the_lists_that_it_has_converted(start_daemon):
    program = "ones = [1] * 10000\nfor i in range(120): x = x + np.array(ones)[:1000]\nx"
    assert_like_numpy(start_daemon("--gpu-memory=6M"), program, x=X)


# Stored arrays.


def test_a_late_stage_sees_the_store_as_an_early_one_did(start_faulty, background):
    daemon = start_faulty("--streams=4")
    program = "k = int(sum(first))\nsecond + k"
    for options in [{}, {"store": "second"}]:
        daemon.store("first", np.array([1, 2]))
        daemon.store("second", np.array([10]))
        with daemon.faults.holding("later_lookups"):
            job = background(daemon.eval, program, **options)
            daemon.faults.wait_until_blocked()
            daemon.store("second", np.array([20]))
        if options:
            with refused(409):
                job.result()
        else:
            assert_exact(job.result().array, np.array([13]))
        assert_exact(daemon.fetch("second"), np.array([20]))


@pytest.mark.parametrize("change", ["none", "replace", "delete"])
def test_an_array_that_is_evicted_between_stages(start_faulty, background, change):
    daemon = start_faulty("--gpu-memory=1M", "--streams=4")
    daemon.store("x", DURABLE)
    daemon.store("one", np.array(1))
    with daemon.faults.holding("later_lookups"):
        job = background(daemon.eval, "k = int(max(x))\nk * one + x")
        daemon.faults.wait_until_blocked()
        if change == "replace":
            daemon.store("x", -DURABLE)
        if change == "delete":
            daemon.delete("x")
        daemon.run("arange", stop=125_000)
        assert used(daemon, "device") < DURABLE.nbytes
    assert_exact(job.result().array, DURABLE.max() + DURABLE)


# Other jobs.


def test_programs_that_wait_for_each_others_memory(start_faulty, background):
    """Each holds 3 of the 10 parts and needs 6, so one must give up, and only one."""
    daemon = start_faulty("--gpu-memory=1M", "--streams=6")
    program = "x = arange(stop=39000)\nassert x[1]\ncumsum(x)[-1] + x[1]"
    with daemon.faults.holding("large_lane"):
        jobs = [background(daemon.eval, program) for _ in range(3)]
        daemon.faults.wait_until_blocked(3)
    errors = [job.exception() for job in jobs if job.exception()]
    assert len(errors) == 1
    errors[0].reply.assert_error(503, "busy", "--gpu-memory")
    wait_until(lambda: used(daemon, "device") == 0)


def test_a_stage_is_not_stuck_behind_jobs_that_wait_for_its_memory(start_faulty):
    daemon = start_faulty("--gpu-memory=1M", "--streams=1")
    with contextlib.ExitStack() as stack:
        with daemon.faults.holding("large_lane"):
            program = "x = arange(stop=80000)\nassert x[1]\nx[2] + 1"
            jobs = [stack.enter_context(start(daemon, program))]
            daemon.faults.wait_until_blocked()
            large = "cumsum(arange(stop=40000))[2]"
            jobs += [stack.enter_context(start(daemon, large)) for _ in range(80)]
            wait_until_queued(daemon, 80)
        assert all(HTTP.reply(connection) == (200, 3) for connection in jobs)


def test_a_large_job_gets_its_turn_among_programs(start_daemon, background):
    daemon = start_daemon("--gpu-memory=1M")
    done = []

    def run_programs():
        while not done:
            daemon.eval("x = arange(stop=4000)\nwhile x[0] < 30: x = x + 1\nx[0]")

    streams = [background(run_programs) for _ in range(6)]
    try:
        wait_until(lambda: daemon.jobs_done("eval") > 6)
        assert daemon.run("arange", stop=130_000, timeout=60).array.size == 130_000
    finally:
        done.append(True)
    for stream in streams:
        stream.result()


def test_one_owners_loops_do_not_hold_up_another(start_daemon):
    alice = start_daemon("--max-job-seconds=1e6", "--max-queue=40", tokens=TOKENS)
    bob = alice.client(token=TOKENS["bob"])
    alice.store("durable", DURABLE)
    with contextlib.ExitStack() as stack:
        for program in 8 * list(ENDLESS.values()):
            stack.enter_context(start(alice, program))
        bob.store("mine", np.ones(MIB // 8), timeout=60)
        assert bob.run_json("copy", DURABLE, timeout=60).array.size == DURABLE.size
        assert_exact(bob.eval(STAGED, x=X, timeout=60).array, STAGED_RESULT)
        assert bob.eval("k = 0\nwhile k < 100000: k += 1\nk", timeout=60).array == 100_000
    wait_until(lambda: used(alice, "host") == 0)


def test_the_queue_of_loops_is_bounded(start_daemon):
    daemon = start_daemon("--max-job-seconds=1e6", "--max-queue=2")
    with contextlib.ExitStack() as stack:
        loops = [stack.enter_context(start(daemon, ENDLESS["python"])) for _ in range(24)]
        answered, _, _ = select.select(loops, [], [])
        status, text = HTTP.reply(answered[0])
        assert status == 503 and "--max-queue" in text


SCALARS = 1000 if WRAPPER else 12_000  # under compute-sanitizer a launch can take milliseconds


@pytest.mark.parametrize(
    "program",
    [
        f"y = np.arange({SCALARS}, dtype='float32') + x[0]\nnp.array([v * 2 + 1 for v in y])",
        "kept = [[i] for i in range(20000)]\nwhile x[0] < 200:\n    x[0] += 1\n"
        "    kept.append(x[0] * x[1] + 1)\nnp.array(kept[20000:])",
        "kept = [[i] for i in range(20000)]\nv = x[0]\nwhile v < 300:\n    v = (v + 2) - 1\nv",
    ],
)
def test_stages_beside_many_objects(start_daemon, program):
    """Those that compute only scalars keep them all, and do not look for the dead ones."""
    daemon = start_daemon()
    assert_like_numpy(daemon, program, x=np.float32([1, 2, 3]))
    assert used(daemon, "device") == 0
