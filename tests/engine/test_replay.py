"""A request that repeats an earlier one replays its plans, unless its trace could have differed."""

import contextlib
import itertools

import numpy as np
import pytest

from functions.saving import call, delete, save
from harness import Daemon, assert_exact, pack, refused, wait_until
from harness.programs import assert_like_numpy, run_numpy, used_operands
from harness.recovery import used
from language.random_programs import Program

X = np.arange(12).reshape(3, 4)
COMMENTS = (f"\n# {number}" for number in itertools.count())


@pytest.fixture(scope="module")
def daemon():
    """One of their own, since these tests give common names a meaning."""
    with contextlib.closing(Daemon()) as own:
        yield own.start()


def is_replayed(daemon, request):
    before = daemon.metrics()["replays_total"]
    request()
    return daemon.metrics()["replays_total"] > before


def record(daemon, request):
    """A GPU first fuses a program that repeats, and only that last form of it is recorded."""
    wait_until(lambda: is_replayed(daemon, request))


def answer(daemon, **fields):
    reply = daemon.post("/v1/eval", json=fields).json
    return {key: reply.get(key) for key in ["result", "dtype", "shape", "error", "notes"]}


def assert_as_if_traced(daemon, expr, first, *others):
    """Records the program with the first operands. Then each of the others must get the reply that
    a text with no recording gets. Returns which of them were replayed."""
    record(daemon, lambda: answer(daemon, expr=expr, **first))

    def check(fields):
        traced = answer(daemon, expr=expr + next(COMMENTS), **fields)
        assert answer(daemon, expr=expr, **fields) == traced, fields

    return [is_replayed(daemon, lambda f=fields: check(f)) for fields in others]


def test_a_replay_compiles_nothing_and_reads_the_new_data(daemon):
    program = "y = x * np.array([1, 2, 3, 4]) + 2\ny[0] = z\ny.T, y.sum()" + "  # long" * 50
    record(daemon, lambda: assert_like_numpy(daemon, program, x=X, z=X[0]))
    compiled = daemon.metrics()["texts_compiled_total"]
    assert is_replayed(daemon, lambda: assert_like_numpy(daemon, program, x=X * X, z=-X[1]))
    assert daemon.metrics()["texts_compiled_total"] == compiled
    for x in [X[:2], X.astype(np.float32), X[0, :1].repeat(4)[None]]:
        assert not is_replayed(daemon, lambda x=x: assert_like_numpy(daemon, program, x=x, z=X[0]))


def test_numbers_and_options_must_be_the_same(daemon):
    first = {"x": [1, 2], "k": 2}
    others = [{"x": [5, 6]}, {"k": 3}, {"k": 2.5}, {"k": [2]}, {"dtype": "int8"}, {"x": [1, 2, 3]}]
    replayed = assert_as_if_traced(daemon, "x**k", first, *(first | other for other in others))
    assert replayed == [True] + [False] * 5


def test_a_list_must_read_as_the_same_types(daemon):
    lists = [
        [4, 9],
        [2**62 + 1, 0],
        [1.5, 4],
        [True, False],
        [2**63 + 1, 1],
        [1, "x"],
        [[4, 9]],
        {},
    ]
    program = "ids = np.array([4, 2**62 + 1])\nids == x, np.concatenate([ids, x.ravel()])"
    replayed = assert_as_if_traced(daemon, program, {"x": [1, 2]}, *({"x": x} for x in lists))
    assert replayed[0]
    assert not any(replayed[2:])
    rounded = {"x": [2**62 + 1, 0]}
    assert assert_as_if_traced(daemon, "x + 1", {"x": [1, 2]}, rounded) == [False]


def test_an_endpoint_reads_a_list_as_data_or_as_an_option(daemon):
    def roll(a, shift):
        assert_exact(
            daemon.run_json("roll", a, shift=shift, axis=[0, 1]).array, np.roll(a, shift, (0, 1))
        )

    record(daemon, lambda: roll(X, [1, 2]))
    assert is_replayed(daemon, lambda: roll(X * 2, [1, 2]))
    assert not is_replayed(daemon, lambda: roll(X, [2, 1]))


@pytest.mark.parametrize(
    "program",
    [
        "np.zeros(x[0])",
        "x * int(x[1])",
        "x[x > 1]",
        "np.arange(9)[x[0]]",
        "x if x.sum() > 3 else -x",
    ],
)
def test_values_that_the_trace_reads_are_read_again(daemon, program):
    for x in [[1, 2]] * 4 + [[3, 4]]:
        assert_like_numpy(daemon, program, x=np.array(x))


@pytest.mark.parametrize("program", ["random(shape=(2,))", "np.random.rand(2)"])
def test_only_seeded_random_numbers_repeat(daemon, program):
    assert len({daemon.eval(program).array.tobytes() for _ in range(5)}) == 5
    record(daemon, lambda: daemon.eval("np.random.default_rng(1).random(2)"))


def test_notes_and_the_places_of_faults_are_the_same(daemon):
    program = "print('a', x.shape)\ny = np.arange(5)\nprint('a', x.shape)\ny[x] + 1"
    first, others = {"x": [1, 2], "dtype": "float32"}, [{"x": [0, 4]}, {"x": [0, 5]}]
    assert all(assert_as_if_traced(daemon, program, first, *(first | other for other in others)))
    assert "line 4" in answer(daemon, expr=program, **first | others[1])["error"]
    assert "a (2,)" in str(answer(daemon, expr=program, **first)["notes"])


def test_stored_arrays_are_looked_up_again(daemon):
    def check(expected):
        assert_exact(daemon.eval("kept.sum(axis=0) * e").array, expected)

    daemon.store("kept", X)
    record(daemon, lambda: check(X.sum(axis=0) * np.e))
    daemon.store("kept", -X)
    assert is_replayed(daemon, lambda: check(-X.sum(axis=0) * np.e))
    daemon.store("kept", X.T)
    check(X.sum(axis=1) * np.e)
    daemon.store("e", np.array(2))  # which hides NumPy's
    check(X.sum(axis=1) * 2)
    daemon.delete("e"), daemon.delete("kept")
    with refused(404):
        check(None)


def test_the_names_of_operands_and_of_stored_outputs_may_vary(daemon):
    for number, name in enumerate("pqr", 1):
        daemon.store(name, X * number)
    program = "u, v = a - 2 * b + p, a * 3\nu, v"

    def check(a, b, store):
        daemon.eval(program, a=a, b=b, store=store)
        output, name = store.split(":")
        operands = {"a": daemon.fetch(a), "b": daemon.fetch(b), "p": X}
        assert_exact(daemon.fetch(name), run_numpy(program, operands)["uv".index(output)])

    record(daemon, lambda: check("q", "r", "u:one"))
    for a, b in ["rq", "qq", "pr"]:
        assert is_replayed(daemon, lambda a=a, b=b: check(a, b, "u:two"))
    assert not is_replayed(daemon, lambda: check("q", "r", "v:two"))
    with refused(400):
        check("q", "r", "u:2")

    # One that is recorded with two names for the same array must not take them for one.
    version = daemon.store("q", X * 2).headers["ETag"].strip('"')
    for a, b in ["qq", "pq", ("q", f"q@{version}")]:
        program += next(COMMENTS)
        for _ in range(4):
            daemon.eval(program, a=a, b=b, store="u:one")
        check("r", b[0], "u:one")
        check(a, "r", "u:one")


def test_a_group_must_have_the_same_tensors(daemon):
    def check(**tensors):
        daemon.request("PUT", "/v1/arrays/model", pack(tensors)).ok()
        program = "model['w'] * len(model) + model.get('bias', 0)"
        assert_exact(daemon.eval(program).array, run_numpy(program, {"model": tensors}))

    record(daemon, lambda: check(w=X, bias=X[0]))
    assert is_replayed(daemon, lambda: check(w=-X, bias=X[1]))
    check(w=X, other=X[0])
    check(w=X, bias=X[0], other=X[0])
    check(w=X, bias=X[:, :1])


def test_a_function_that_is_saved_again_is_traced_again(daemon):
    def check(expected):
        assert call(daemon, "outermost", x=[1, 2]).array.tolist() == expected

    save(
        daemon, outermost="def outermost(x): return inmost(x) + 1", inmost="def inmost(x): return x"
    )
    record(daemon, lambda: check([2, 3]))
    for factor in range(2, 6):
        save(daemon, inmost=f"def inmost(x): return x * {factor}")
        check([factor + 1, 2 * factor + 1])
        save(daemon, outermost="def outermost(x): return -inmost(x)")
        check([-factor, -2 * factor])
        save(daemon, outermost="def outermost(x): return inmost(x) + 1")
    delete(daemon, "inmost").ok()
    with refused(404):
        check(None)


STAGED = """
y, z = x * 2, x + 1
for i in range(400):
    y[1:] += y[:-1] % 7 + i
for _ in range(900):
    y, z = (z + x) % 1009, y * 3
y, z[where] + np.array([5, 6])
"""


def test_stages_and_rounds_are_replayed_and_give_their_memory_back(daemon):
    def check(x, where):
        assert_like_numpy(daemon, STAGED, x=x, where=np.array(where))

    x = np.arange(1000)
    before = used(daemon, "device")
    record(daemon, lambda: check(x, [1, 2]))
    assert is_replayed(daemon, lambda: check(x[::-1].copy(), [7, 3]))
    with refused(400, "bad_index"):
        daemon.eval(STAGED, x=x, where=np.array([0, 1000]))
    wait_until(lambda: used(daemon, "device") == before)


def test_random_programs_on_new_data(daemon):
    values, replayed = np.random.default_rng(0), 0
    for seed in range(60):
        program = Program(seed)
        text = program.text(5)
        operands = used_operands(text, program.operands)
        for _ in range(2):
            answer(daemon, expr=text, **operands)
        operands = {name: values.integers(-9, 10, array.shape) for name, array in operands.items()}
        traced = answer(daemon, expr=text + next(COMMENTS), **operands)
        before = daemon.metrics()["replays_total"]
        assert answer(daemon, expr=text, **operands) == traced, text
        replayed += daemon.metrics()["replays_total"] - before
    assert replayed >= (20 if daemon.info()["device"] == "cpu" else 1)


def test_clients_record_and_replay_at_the_same_time(daemon, background):
    """They use more numbers than one text may have recordings, so some go while they are in use."""

    def keep_asking(first):
        for turn in range(120):
            x, k = X + first + turn, turn % 2 * (first + turn)
            assert_exact(daemon.eval("x * 2 + k", x=x, k=k).array, x * 2 + k)

    for client in [background(keep_asking, first) for first in range(0, 400, 100)]:
        client.result()


def test_recordings_make_way_for_newer_ones(daemon):
    def request(number):
        return lambda: answer(daemon, expr=f"x + {number} #" + "-" * 250_000, x=[1])

    record(daemon, request(0))
    for number in range(1, 140):
        request(number)()
    assert is_replayed(daemon, request(139))
    assert not is_replayed(daemon, request(0))
