"""Maps, reductions and scans that run as one kernel give the bits that they give one at a time.

`repeat` makes the daemon fuse all that it can, even small arrays. On the CPU only arrayd-test has
compounds, and there these tests check the planner. On a GPU they check the kernels too.
"""

import contextlib

import numpy as np
import pytest

from harness import assert_exact, refused
from harness.daemon import FAULTY_DAEMON, Daemon
from harness.faults import Faults
from harness.programs import used_operands


@pytest.fixture(scope="module")
def joining(tmp_path_factory):
    control = tmp_path_factory.mktemp("compounds") / "control"
    faults = Faults.create(control)
    env = {"TEST_CONTROL": control, "TEST_COMPILER": "1"}
    with contextlib.closing(Daemon(env=env, program=FAULTY_DAEMON)) as daemon:
        daemon.faults = faults
        yield daemon.start()


def normal(shape, dtype="float64", seed=0):
    values = np.random.default_rng(seed).standard_normal(shape)
    return (values if np.dtype(dtype).kind == "f" else values * 30).astype(dtype)


def check(daemon, lines, outputs, launches, **arrays):
    """Runs the lines as one program, and then each in a request of its own."""
    before = daemon.faults.launches
    program = "\n".join(f"{name} = {expr}" for name, expr in lines.items())
    named = ", ".join(f"'{name}': {name}" for name in outputs)
    together = daemon.eval(f"{program}\n{{{named}}}", repeat=1, **arrays)
    assert daemon.faults.launches - before == 2 * launches

    apart, with_numpy = dict(arrays), dict(arrays)
    for name, expr in lines.items():
        used = compile(expr, name, "eval").co_names
        apart[name] = daemon.eval(expr, **{key: apart[key] for key in used if key in apart}).array
        with_numpy[name] = eval(expr, {"np": np}, with_numpy)
    for name in outputs:
        assert together[name].tobytes() == apart[name].tobytes(), name
        narrowest = min(array.dtype.itemsize for array in arrays.values())
        tolerance = {2: 3e-2, 4: 1e-4}.get(narrowest, 1e-10)
        np.testing.assert_allclose(together[name], with_numpy[name], tolerance, tolerance)


def softmax(axis):
    return {
        "top": f"x.max(axis={axis}, keepdims=True)",
        "e": "np.exp(x - top)",
        "total": f"e.sum(axis={axis}, keepdims=True)",
        "y": "e / total",
    }


LAYER_NORM = {
    "mean": "x.mean(axis=-1, keepdims=True)",
    "variance": "x.var(axis=-1, keepdims=True)",
    "y": "(x - mean) / np.sqrt(variance + 1e-5) * gain",
}

# One for each way of dividing a row: by one thread, a part of a warp, a warp and several, in runs
# and not, and with a last run that some threads lack.
LENGTHS = [2, 8, 15, 16, 21, 100, 129, 768, 1001, 4100, 8192]


@pytest.mark.parametrize("length", LENGTHS)
def test_rows_of_any_length_are_read_once(joining, length):
    x = normal((max(3, 9001 // length), length))
    check(joining, LAYER_NORM, ["y", "variance"], 1, x=x, gain=normal(length, seed=1))


@pytest.mark.parametrize("length", [50, 4100])
def test_layer_norm_of_float32_with_a_far_mean(joining, length):
    x = normal((5, length), "float32") + np.float32(100)
    check(joining, LAYER_NORM, ["y"], 1, x=x, gain=normal(length, "float32", seed=1))


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((37, 10), 1, "float32"),
        ((5, 16384), 1, "float32"),
        ((3, 5, 260), 2, "float16"),
        ((1003,), 0, "float32"),
        ((7, 3, 45), 1, "float64"),
    ],
)
def test_softmax(joining, shape, axis, dtype):
    check(joining, softmax(axis), ["y"], 1, x=normal(shape, dtype))


@pytest.mark.big
@pytest.mark.parametrize(
    "shape", [(350_003, 3), (88_001, 12), (16_400, 260), (256, 17_001)], ids=str
)
def test_many_rows_are_divided_in_other_ways(joining, shape):
    lines = {"total": "np.abs(x).sum(axis=1, keepdims=True)", "y": "x / total"}
    check(joining, lines, ["y"], 1, x=normal(shape))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((19, 1, 3), (1, 23, 3)),
        ((5, 7, 1, 20), (5, 1, 6, 20)),
        pytest.param((3, 403, 1, 3), (3, 1, 301, 3), marks=pytest.mark.big),
        pytest.param((2051, 1, 16), (1, 33, 16), marks=pytest.mark.big),
        pytest.param((307, 1, 100), (1, 37, 100), marks=pytest.mark.big),
    ],
)
def test_distances_between_broadcast_rows(joining, first, second):
    lines = {"squares": "(a - b)**2", "total": "squares.sum(axis=-1)", "y": "np.sqrt(total)"}
    check(joining, lines, ["y"], 1, a=normal(first), b=normal(second, seed=1))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float32"])
@pytest.mark.parametrize("length", [7, 1100])
def test_reductions_of_every_kind_share_a_row(joining, dtype, length):
    lines = {name: f"x.{name}(axis=1)" for name in ["argmin", "max", "sum", "all", "std"]}
    check(joining, lines, list(lines), 1, x=normal((9, length), dtype))


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((3001, 101), 0, "float64"),
        ((3, 500, 3), 1, "float32"),
        ((70_001,), 0, "float64"),
        ((2, 20_001), 1, "float32"),
    ],
)
def test_long_rows_are_read_once_for_all_their_reductions(joining, shape, axis, dtype):
    lines = {
        "z": "x * x + x",
        "mean": f"z.mean(axis={axis})",
        "std": f"x.std(axis={axis})",
        "total": f"x.sum(axis={axis})",
        "place": f"x.argmax(axis={axis})",
    }
    check(joining, lines, list(lines), 1, x=normal(shape, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("shape", "axis"), [((2001, 9), 0), ((70_001,), 0)])
def test_exact_reductions_join_long_ones_of_any_type(joining, dtype, shape, axis):
    lines = {
        "count": f"(x > 0).sum(axis={axis})",
        "total": f"x.sum(axis={axis})",
        "share": f"(x > 1).mean(axis={axis})",
        "first": f"(x > 2).argmax(axis={axis})",
    }
    check(joining, lines, list(lines), 1, x=normal(shape, dtype))


def test_long_sums_of_32_and_of_64_bits_stay_apart(joining):
    lines = {"narrow": "x.sum(axis=0)", "wide": "x.astype(np.float64).sum(axis=0)"}
    check(joining, lines, list(lines), 2, x=normal((2001, 9), "float32"))


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((30, 2, 25, 2), (1, 3)),
        ((9, 3, 11, 3, 2), (1, 3)),
        ((6, 4, 7, 8), (1, 3)),
        ((7, 5, 45), (0, 2)),
        ((9, 2, 2000), (0, 2)),
        ((4, 2, 4501), (0, 2)),
        ((21, 3, 17, 5), (0, 2)),
    ],
    ids=str,
)
def test_rows_may_run_along_two_axes(joining, shape, axes):
    lines = {"mean": f"x.mean(axis={axes})", "top": f"np.abs(x).max(axis={axes})"}
    check(joining, lines, list(lines), 1, x=normal(shape, "float32"))


@pytest.mark.parametrize("weights", [(3, 5), (3, 1), (5,), (4, 8)])
def test_windows_of_an_image_are_weighted_where_they_lie(joining, weights):
    window = weights if weights == (4, 8) else (3, 5)
    windows = f"np.lib.stride_tricks.sliding_window_view(x, {window})"
    lines = {"total": f"({windows} * w).sum(axis=(2, 3))", "y": "np.maximum(total, 0)"}
    check(joining, lines, ["y"], 1, x=normal((21, 33)), w=normal(weights, seed=1))


def test_two_arrays_join_if_a_later_step_needs_both(joining):
    lines = {
        "s": "p.sum(axis=1, keepdims=True)",
        "t": "q.sum(axis=1, keepdims=True)",
        "y": "(p * t - q * s).max(axis=1)",
    }
    arrays = {"p": normal((50, 200), "float32"), "q": normal((50, 200), "float32", seed=1)}
    check(joining, lines, ["y"], 1, **arrays)
    check(joining, lines, ["s", "t"], 2, **arrays)


@pytest.mark.parametrize(
    "shape",
    [
        (70, 64),
        (9, 68),
        (33, 252),
        (5, 1000),
        (5, 1024),
        pytest.param((4201, 1000), marks=pytest.mark.big),
    ],
    ids=str,
)
def test_short_rows_are_scanned_between_other_steps(joining, shape):
    lines = {
        "walk": "np.cumsum(x * 0.1, axis=1)",
        "best": "np.maximum.accumulate(walk, axis=1)",
        "fall": "(best - walk).max(axis=1)",
    }
    check(joining, lines, ["walk", "fall"], 1, x=normal(shape))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_scans_of_other_types_join_too(joining, dtype):
    lines = {"ups": "np.cumsum(x > 0, axis=1)", "low": "np.minimum.accumulate(x, axis=1)"}
    check(joining, lines, list(lines), 1, x=normal((11, 100), dtype))


@pytest.mark.parametrize(("length", "width"), [(3, 5), (20, 128), (300, 6)])
def test_picked_rows_are_reduced_where_they_lie(joining, length, width):
    picks = np.random.default_rng(0).integers(-50, 50, (41, length))
    arrays = {"table": normal((50, width)), "picks": picks}
    check(joining, {"rows": "table[picks]", "y": "rows.mean(axis=1)"}, ["y"], 1, **arrays)
    lines = {"a": "table[picks[:, 0]]", "b": "table[picks[:, 1]]", "y": "(a * b).sum(axis=1)"}
    check(joining, lines, ["y"], 1, **arrays)


@pytest.mark.parametrize("length", [9, 200, 20_000])
def test_searches_join_the_reductions_of_their_rows(joining, length):
    lines = {"bins": "np.searchsorted(edges, x)", "y": "bins.sum(axis=1)", "top": "x.max(axis=1)"}
    check(joining, lines, ["y", "top"], 1, x=normal((7, length)), edges=np.sort(normal(30, seed=1)))


def test_what_needs_a_long_rows_result_waits_for_it(joining):
    check(joining, softmax(0), ["y"], 3, x=normal((300, 70)))


@pytest.mark.parametrize(
    "shape", [(40, 36), (41, 35), pytest.param((1025, 1028), marks=pytest.mark.big)]
)
def test_maps_with_several_results(joining, shape):
    lines = {"m": "0.9 * a + 0.1 * b", "v": "m * m + c", "y": "a - m / np.sqrt(v * v + 1)"}
    arrays = {"a": normal(shape), "b": normal(shape, seed=1), "c": normal(shape[1:], seed=2)}
    check(joining, lines, list(lines), 1, **arrays)


def test_a_long_iteration_with_several_variables(joining):
    lines = {"u0": "a * 0.5", "v0": "a * a"}
    for i in range(14):
        lines[f"u{i + 1}"] = f"u{i} * u{i} * 0.25 - np.minimum(v{i}, 2) * 0.5"
        lines[f"v{i + 1}"] = f"np.abs(u{i} * v{i}) * 0.125 + a"
    check(joining, lines, ["u14", "v14"], 1, a=normal(1000) / 4)


def test_a_sum_down_a_middle_axis_of_broadcast_operands(joining):
    lines = {"apart": "p[None] - p[:, None]", "y": "(apart * w[:, :, None]).sum(axis=1)"}
    check(joining, lines, ["y"], 1, p=normal((150, 3)), w=normal((150, 150), seed=1))


@pytest.mark.parametrize("view", ["x[:, 1:65]", "x[::-1, ::2]", "x[1:, :0:-1]"])
def test_views_are_read_where_they_lie(joining, view):
    lines = {"total": f"({view} * 3).sum(axis=1, keepdims=True)", "y": f"{view} - total"}
    check(joining, lines, ["y"], 1, x=normal((11, 72)))


@pytest.mark.parametrize(
    "elsewhere", ["x - total", "x - total[::-1, None]", "x[1:] - total[:-1, None]"]
)
def test_a_result_that_other_rows_need_goes_through_memory(joining, elsewhere):
    check(joining, {"total": "x.sum(axis=1)", "y": elsewhere}, ["y"], 2, x=normal((12, 12)))


def test_other_launches_keep_their_order_around_a_compound(joining):
    lines = {
        "mean": "x.mean(axis=1, keepdims=True)",
        "before": "np.cumsum(w)",
        "after": "np.cumsum(mean, axis=0)",
        "y": "(x - mean) * before",
        "z": "y + after",
    }
    check(joining, lines, ["y", "z"], 4, x=normal((6, 40)), w=normal(40, seed=1))


@pytest.mark.parametrize(("side", "launches"), [(40, 3), (400, 4)])
def test_no_large_array_is_made_early_to_let_two_sums_join(joining, side, launches):
    lines = {name: f"(x * np.{name}.accumulate(x)).sum(axis=1)" for name in ["add", "maximum"]}
    check(joining, lines, list(lines), launches, x=normal((side, side)))


def test_a_write_between_two_members_is_seen_by_the_second_alone(joining):
    x = normal((6, 40))
    program = "u = x + 1; total = u.sum(axis=1); u[[2, 4]] = 0; total, u.sum(axis=1)"
    results = joining.eval(program, x=x, repeat=1)
    np.testing.assert_allclose(results["0"], (x + 1).sum(axis=1))
    np.testing.assert_allclose(results["1"], (x + 1).sum(axis=1) * [1, 1, 0, 1, 0, 1])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [10, 100])
def test_division_by_a_rows_number_is_rounded_correctly(joining, dtype, length):
    """A GPU has a quick way for a run of ordinary values, and redoes any other run."""
    generator, rows = np.random.default_rng(length), 200_000 // length
    x = np.frombuffer(generator.bytes(rows * (length + 1) * np.dtype(dtype).itemsize), dtype)
    x = x.reshape(rows, -1).copy()
    ordinary = x[: rows // 2]
    ordinary[:] = np.ldexp(normal(ordinary.shape), generator.integers(-40, 40, ordinary.shape))
    limits = np.finfo(dtype)
    divisors = [2 - limits.eps, 0, np.inf, limits.max, limits.tiny, limits.smallest_subnormal]
    x[:600, 0] = np.resize(divisors, 600)
    x[:300, 1:] *= limits.max / 2**50
    x[::7, 2], x[::11, 3] = 0.0, -0.0
    before = joining.faults.launches
    program = "y = x / d; y, np.isnan(y).sum(axis=1)"
    results = joining.eval(program, x=x[:, 1:], d=x[:, :1], repeat=1)
    assert joining.faults.launches - before == 2
    with np.errstate(all="ignore"):
        assert_exact(results["0"], x[:, 1:] / x[:, :1])


def test_only_real_elements_can_fault(joining):
    program = "low = x.min(axis=1, keepdims=True); 2 ** (x - low - shift)"
    x = np.arange(5 * 21).reshape(5, 21)
    powers = joining.eval(program, x=x, shift=np.array(0), repeat=1).array
    np.testing.assert_array_equal(powers, np.tile(2 ** np.arange(21), (5, 1)))
    with refused(400, "bad_value", "negative"):
        joining.eval(program, x=x, shift=np.array(1), repeat=1)


@pytest.mark.parametrize(
    "formula",
    [
        "np.arange(100)[np.cumsum(i >= 0, axis=-1) - 1]",
        "np.cumprod(i * 0 + 1.23, axis=-1).astype(np.int32)",
        "2 ** (100 - np.cumsum(i >= 0, axis=-1)) * 0",
        "one[i - j[..., 1:101]].sum(axis=-1)",
        "one[j[..., :100] + 1 - j[..., 1:101]].sum(axis=(1, 2))",
    ],
)
def test_nothing_past_the_end_of_a_row_can_fault(joining, formula):
    j = np.tile(np.arange(-1, 103), (2, 170, 1))
    arrays = {"i": j[..., 1:101].copy(), "j": j, "one": np.ones(1, int)}
    result = joining.eval(formula, repeat=1, **used_operands(formula, arrays))
    np.testing.assert_array_equal(result.array, eval(formula, {"np": np}, arrays))


def test_short_dot_products_join_the_steps_around_them(joining):
    lines = {"step": "2 / (p @ q)", "s": "r - step * q", "y": "s + (s @ s) * p"}
    arrays = {name: normal(1000, seed=seed) for seed, name in enumerate("pqr")}
    check(joining, lines, ["y"], 1, **arrays)
