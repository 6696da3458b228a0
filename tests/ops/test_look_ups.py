"""Gathers and searches as parts of fused kernels. `repeat` makes the daemon fuse all it can."""

import numpy as np
import pytest

from harness import DTYPES, FLOATS, assert_exact, refused, sample
from harness.programs import assert_like_numpy, used_operands

COUNT = 270_001  # enough to be fused on the CPU too


def picks(*shape, length=100):
    return np.random.default_rng(shape).integers(-length, length, shape)


@pytest.mark.parametrize("dtype", [*DTYPES, "complex64", "complex128"])
def test_a_table_of_any_type(daemon, dtype):
    table = sample(dtype, 256) if dtype in DTYPES else (np.arange(256) * (1 - 2j)).astype(dtype)
    image = picks(COUNT).astype(np.uint8)
    assert_exact(
        daemon.eval("table[image]", table=table, image=image, repeat=1).array, table[image]
    )


@pytest.mark.parametrize(
    "formula",
    [
        "t[0][i] * 2 + i",
        "t[0][i // 2] - t[1, ::-1][i]",
        "t[3, 1:][t[0][i] % 99]",
        "t[0][i].sum()",
        "t[i[:3001]] + t[0]",
        "t[i[:3001]].max(axis=1)",
        "t[i[:3000].reshape(100, 30)].sum(axis=1)",
        "t[:, i[:3001]] * 3",
        "t.reshape(10, 100, 10)[:, i[:3001]] - 1",
        "t[i, i[::-1]] + 1",
        "np.take_along_axis(t, i[:270_000].reshape(100, -1), 1) + 1",
        "(t[0][i] + 1)[::2]",
        "np.concatenate([t[0][i], t[1][i]]) + 1",
        "t[0][np.concatenate([i[5:], i[:5] // 2])] + 1",
        "(t + 1)[0][i] * 2",
    ],
)
def test_steps_before_and_after_a_gather(daemon, formula):
    t, i = picks(100, 100), picks(COUNT)
    assert_exact(daemon.eval(formula, t=t, i=i, repeat=1).array, eval(formula))


@pytest.mark.parametrize(
    "update",
    [
        "x[:] = x[i] + 1",
        "x[1:] = x[i[1:]]",
        "y = x[i]; x[:50] = 0; x = x + y",
        "y = x[i]; i[:50] = 0; x = i + y",
        "i[1:] = x[i[:-1]] // 2",
    ],
)
def test_a_gather_reads_its_operands_as_they_were(daemon, update):
    program = f"x, i = x + 0, i + 0\nfor _ in range(2): {update}\nx, i"
    assert_like_numpy(daemon, program, x=picks(COUNT, 1)[:, 0], i=picks(COUNT))


@pytest.mark.parametrize("formula", ["t[i] + 1", "t[i + 0]", "t[i].sum()", "(t[i] + 1)[:5]"])
@pytest.mark.parametrize("bad", [100, -101, 2**62])
def test_a_bad_index_is_reported(daemon, formula, bad):
    i = picks(COUNT)
    i[-1] = bad
    with refused(400, "bad_index", "length 100"):
        daemon.eval(formula, t=np.arange(100.0), i=i, repeat=1)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_search_of_a_table_of_any_type(daemon, dtype):
    x = sample(dtype, COUNT)
    if dtype in FLOATS:
        x[:5] = [np.nan, np.inf, -np.inf, 0.0, -0.0]
    same = x.astype(np.float32) if dtype == "bfloat16" else x  # which NumPy cannot sort
    places = np.arange(23) % 20
    places = places[np.argsort(same[places])]
    program = "np.searchsorted(t, x) * 100 + np.searchsorted(t, x, side='right')"
    expected = eval(program, {"np": np, "t": same[places], "x": same})
    assert_exact(daemon.eval(program, t=x[places], x=x, repeat=1).array, expected)


@pytest.mark.parametrize(
    "formula",
    [
        "t[1][np.searchsorted(s[:99], i)] * i",
        "np.searchsorted(s[:1], i // 2)",
        "np.searchsorted(s[7:], i[::-1]).sum()",
        "np.searchsorted(s[::2], i[:270_000].reshape(-1, 100).T).max(axis=0)",
        "np.searchsorted(s[:5] * 2, np.searchsorted(s, i) - 99)",
        "np.searchsorted(np.repeat(s, 11), i) + 1",
        "np.concatenate([np.searchsorted(s, i), np.searchsorted(s, -i[5:])]) + 1",
        "np.digitize(i + 1, s[::-1]) * 2",
    ],
)
def test_steps_before_and_after_a_search(daemon, formula):
    t, i = picks(100, 100), picks(COUNT)
    s = np.sort(t[0])
    reply = daemon.eval(formula, **used_operands(formula, {"s": s, "t": t, "i": i}), repeat=1)
    assert_exact(reply.array, eval(formula))


def test_a_fused_search_agrees_with_a_plain_one_if_the_table_is_not_sorted(daemon):
    t, i = picks(77), picks(COUNT)
    fused = daemon.eval("np.searchsorted(t, i) + 0", t=t, i=i, repeat=1)
    assert_exact(fused.array, daemon.eval("np.searchsorted(t, i)", t=t, i=i).array)


@pytest.mark.parametrize(
    "update",
    [
        "y = np.searchsorted(s, i); s[:50] = -999; i = i + y",
        "y = np.searchsorted(s, i); i[:50] = 0; i = i + y",
        "i[:100] = s; i[:] = np.searchsorted(i[:100], i)",
        "i[1:] = np.searchsorted(s, i[:-1])",
    ],
)
def test_a_search_reads_its_operands_as_they_were(daemon, update):
    program = f"s, i = s + 0, i + 0\nfor _ in range(2): {update}\ns, i"
    assert_like_numpy(daemon, program, s=np.sort(picks(100)), i=picks(COUNT))
