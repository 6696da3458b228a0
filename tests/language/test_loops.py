"""A long `for` loop that repeats itself is traced only in part, and must do just what it would."""

import textwrap
from functools import partial

import numpy as np
import pytest

from harness import assert_exact
from harness.client import ReplyError
from harness.daemon import WRAPPER
from harness.programs import assert_like_numpy, run_numpy
from language.random_programs import Program

X = np.arange(30).reshape(5, 6) ** 2 % 17
ORDER = np.array([3, 0, 4, 1, 2])


def untraced(daemon, action):
    before = daemon.metrics()["untraced_iterations_total"]
    action()
    return daemon.metrics()["untraced_iterations_total"] - before


def loop(start, body, result, turns=1201, variable="_"):
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return f"{start}\nfor {variable} in range({turns}):\n{body}\n{result}"


REPEATING = {
    "a new array": loop("y = x", "y = (y * 3 + x) % 1009", "y"),
    "in place": loop("u = x + 0", "u[1:-1] += (u[2:] + u[:-2]) % 7", "u, x"),
    "two buffers": loop("u, v = x + 0, x * 2", "v[1:] = (u[:-1] + 1) % 99\nu, v = v, u", "u, v"),
    "three buffers": loop(
        "u, v, w = x + 0, x * 2, x * 3",
        "w[1:] = (u[:-1] + v[1:] + 1) % 99\nw[0] += 1\nu, v, w = v, w, u",
        "u, v, w",
    ),
    "a scalar": loop("y, s = x, x.sum()", "s = (s + y.max()) % 31\ny = (y + s) % 101", "y, s"),
    "a view": loop("u = x + 0\nrow = u[2]", "row += 1\nu[0] = (u[0] + u[2]) % 97", "u, row"),
    "a literal": loop("y = x", "k = np.array([1, 2, 3, 4, 5, 6])\ny = (y * k + 1) % 53", "y, k"),
    "a dict": loop("d = {'y': x, 'n': [x, 2]}", "d['y'] = (d['y'] + d['n'][0]) % 89", "d['y']"),
    "indices": loop("y = x", "y = y[order] + 1", "y"),
    "an inner loop": loop("y = x", "for k in range(5):\n    y = (y * 2 + k) % 1009", "y", 300),
    "two names for one": loop("y = z = x", "y = (y + z + 1) % 83\nz = y", "y, z"),
    "a step": loop("y = x", "y = (y * 5 + 1) % 103", "y", "5000, 7, -3"),
    "else": loop("y = x", "y = (y * 5 + 1) % 103", "else:\n    y = -y\ny"),
    "a function": "def f(y):\n"
    + textwrap.indent(loop("", "y = y * 7 % 71", "return y"), " ")
    + "\nf(x) + f(x + 1)",
    "twice": loop(
        loop("y = x", "y = y * 7 % 71", "", variable="i"), "y = y * 3 % 67", "y", variable="i"
    ),
    "inside another": "y = x\nfor n in range(3):\n"
    + textwrap.indent(loop("", "y = (y * 3 + n) % 59", ""), " ")
    + "\ny",
}

CHANGING = {
    "its variable is read": loop("y = x", "y = (y * 3 + i) % 1009", "y", variable="i"),
    "read only at times": loop(
        "y = x", "y = y * 3 % 1009\nif i == 1100: y += 1", "y", variable="i"
    ),
    "read afterwards": loop("y = x", "y = y * 3 % 1009", "y + i", variable="i"),
    "read by a function": loop(
        "y = x\ndef f(): return i // 1100", "y = y * 3 % 1009 + f()", "y", variable="i"
    ),
    "a counter": loop("y, n = x, 0", "n += 1\ny = y * 3 % 1009 + n // 1100", "y"),
    "a list grows": loop("y, s = x, []", "s.append(0)\ny = y * 3 % 1009", "y + len(s)"),
    "a generator": loop(
        "y = x\ng = (k // 1100 for k in range(5000))", "y = y * 3 % 1009 + next(g)", "y"
    ),
    "a view moves": loop("y, v = x, np.arange(1300)", "v = v[1:]\ny = (y * 3 + v[0]) % 1009", "y"),
    "values are read": loop("y = x", "y = y * 3 % 1009\nif y[1, 1] == 1: y = y + 1", "y", 300),
    "its iterator is shared": """y, it = x, iter(range(2400))
for _ in it: y = y * 3 % 1009 + next(it) // 2000
y""",
}


@pytest.mark.parametrize("case", [*REPEATING, *CHANGING])
def test_loops_match_numpy(daemon, case):
    program = (REPEATING | CHANGING)[case]
    skipped = untraced(daemon, lambda: assert_like_numpy(daemon, program, x=X, order=ORDER))
    assert (skipped > 0) == (case in REPEATING)


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_arrays_that_only_change_places(daemon, steps):
    """Whether a stage leaves them as it found them depends on its length."""
    body = "u, v, w = v, w, u\ny = y + u" + " * 2 % 1009" * steps
    assert_like_numpy(daemon, loop("y, u, v, w = x, x + 1, x + 2, x + 3", body, "y, u"), x=X)


def test_every_count_of_iterations_is_kept(daemon):
    body = "y = y" + " + 1" * 128  # so that a stage has 4
    for turns in range(33, 42):
        assert daemon.eval(loop("y = x", body, "y", turns), x=np.array(0)).array == 128 * turns


def test_random_loops(daemon):
    seeds, least_skipped = (30, 1) if WRAPPER else (200, 15)  # compute-sanitizer is far slower
    skipped = []
    for seed in range(seeds):
        program = Program(seed)
        text = program.loop(6, turns=500)
        if any(sign in text for sign in [" if ", "for i in", "== 0", ".sum() %"]):
            continue  # it reads values, and so takes a stage for each iteration
        try:
            run_numpy(text, program.operands)
            check = partial(assert_like_numpy, daemon, text, **program.operands)
            skipped.append(untraced(daemon, check))
        except (IndexError, TypeError, ValueError):
            pass  # NumPy refuses it: its statements were tried only once
        except ReplyError as error:
            if "may share memory" not in error.reply.text:
                raise
    assert np.count_nonzero(skipped) >= least_skipped


def in_both_ways(daemon, start, body, result, **fields):
    """The replies to a loop, and to the same with its variable read, which is traced whole."""
    texts = [loop(start, f"n = {n}\n{body}", result, variable="i") for n in "0i"]
    return [daemon.post("/v1/eval", json={"expr": text, **fields}) for text in texts]


def test_floats_have_the_same_bits(daemon):
    body = "y = np.tanh(y @ x) + y.mean(axis=0) / 3"
    x = np.random.default_rng(0).normal(size=(8, 8))
    repeated, traced = in_both_ways(daemon, "y = x", body, "y", x=x)
    assert_exact(repeated.result().array, traced.result().array)


def test_bad_data_in_a_late_iteration_is_reported(daemon):
    body = "k = k + 1\ny = y + np.arange(1000)[k]"
    repeated, traced = in_both_ways(daemon, "y = k = x", body, "y", x=np.zeros(2, np.int64))
    repeated.assert_error(400, "bad_index", "line 5")
    assert repeated.json["error"] == traced.json["error"]


def test_prints_are_the_same(daemon):
    body = "print('turn')\ny = y" + " + 1" * 99
    repeated, traced = in_both_ways(daemon, "y = x", body, "y", x=1.5 * np.ones(1))
    assert repeated.json["notes"] == traced.json["notes"]
    assert repeated.json["result"] == traced.json["result"]


@pytest.mark.parametrize(
    "draw", ["random(shape=(1,))", "np.random.default_rng().random(1)", "np.random.rand(1)"]
)
def test_each_iteration_draws_new_random_numbers(daemon, draw):
    program = loop("y, k = np.zeros(600), np.zeros(1, int)", f"y[k] = {draw}\nk += 1", "y", 600)
    assert len(np.unique(daemon.eval(program).array)) == 600


def test_a_loop_that_would_take_too_long_is_refused_before_it_runs(daemon):
    program = loop("y = np.ones(10**6)", "y = np.sin(y)", "y", 10**15)
    daemon.post("/v1/eval", json={"expr": program}).assert_error(413, "too_large")
