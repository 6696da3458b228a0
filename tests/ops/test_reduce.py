"""Reductions against NumPy, which computes floats in float64 for the reference."""

import math

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st

from harness import (
    DTYPES,
    FLOATS,
    INTEGERS,
    assert_close,
    assert_exact,
    assert_same_bits,
    refused,
    sample,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# name: (op, its options, the reference)
REDUCTIONS = {
    **{op: (op, {}, getattr(np, op)) for op in ["sum", "prod", "min", "max", "mean", "var", "std"]},
    "norm1": ("vector_norm", {"ord": 1}, lambda a, **axes: np.abs(a).sum(**axes)),
    "norm2": ("vector_norm", {}, lambda a, **axes: np.sqrt(np.square(a).sum(**axes))),
    "norminf": ("vector_norm", {"ord": "inf"}, lambda a, **axes: np.abs(a).max(**axes)),
    **{op: (op, {}, getattr(np, op)) for op in ["argmin", "argmax", "any", "all"]},
    "count": ("count", {}, np.count_nonzero),
}
ALWAYS_FLOAT = {"mean", "var", "std", "norm1", "norm2", "norminf"}

# (outer, length, inner) on both sides of each size at which a backend changes its method.
EXTENTS = [
    # GPU: RUN_LENGTH, SERIAL_LENGTH and a serial block's outputs. CPU: CHAIN_LENGTH.
    *[(1025, length, 1) for length in (1, 3, 4, 5, 8, 15, 16, 17)],
    (7, 3, 300),
    # GPU: teams within a warp and beyond. CPU: chains side by side, and BLOCK_LENGTH.
    *[(5, length, 1) for length in (128, 129, 512, 513, 2048, 2049, 4100)],
    # GPU: ONE_LAUNCH_SIZE, and a last run that is not whole.
    *[(1, length, 1) for length in (16384, 16385, 40002)],
    # GPU: WIDEST_COLUMNS. CPU: WIDE_ROW and BLOCK_LENGTH.
    *[(2, 150, inner) for inner in (2, 3, 31, 32, 64, 65)],
    *[(1, 19, inner) for inner in (2048, 2049)],
    (2, 6000, 3),
]
LENGTHS = [2, 100, 40001]


def check(daemon, name, a, axis=None, keepdims=False):
    op, options, reference = REDUCTIONS[name]
    is_float = a.dtype.name in FLOATS
    wide = a.astype(np.float64) if is_float or name in ALWAYS_FLOAT else a
    expected = np.asarray(reference(wide, axis=axis, keepdims=keepdims))
    dtype = a.dtype if is_float and expected.dtype == np.float64 else expected.dtype
    actual = daemon.run(op, a, axis=axis, keepdims=keepdims, **options).array
    if name in {"min", "max", "norminf"} or expected.dtype != np.float64:
        assert_close(actual, expected, dtype=dtype, ulps=0)
    else:
        # Where terms cancel, two orders of summing differ in proportion to the terms.
        scale = reference(np.abs(wide), axis=axis, keepdims=keepdims)
        atol = 1e-14 * scale if name in {"sum", "mean"} else 0
        assert_close(actual, expected, dtype=dtype, ulps=0.5, rtol=1e-12, atol=atol)


def operand(name, dtype, shape, seed=0):
    """Data on which every element counts: no overflow, and no product that is simply 0."""
    a = sample(dtype, shape, seed, awkward=dtype in INTEGERS)
    if name == "prod" and dtype in INTEGERS:
        return np.asarray(a | 1)
    if name == "prod" and dtype in FLOATS:
        return np.asarray(np.exp(a.astype(np.float64) / 64)).astype(dtype)
    return a


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_reduction_of_every_type(daemon, dtype):
    for name in REDUCTIONS:
        a = operand(name, dtype, (6, 40, 36))
        for axis in (0, 1, 2):
            check(daemon, name, a, axis)


@pytest.mark.parametrize("extent", EXTENTS, ids=str)
def test_every_method(daemon, extent):
    for name, dtype in [
        ("sum", "float32"),
        ("sum", "int8"),
        ("mean", "float64"),
        ("var", "float16"),
        ("norm2", "float64"),
        ("prod", "int64"),
        ("min", "int32"),
        ("argmax", "uint8"),
    ]:
        check(daemon, name, operand(name, dtype, extent), axis=1)


@pytest.mark.big
@pytest.mark.parametrize("extent", [(1, 9_000_001, 1), (1, 140_000, 64), (9000, 1000, 1)], ids=str)
def test_several_batches_and_passes(daemon, extent):
    a = operand("sum", "float32", extent)
    for name in ("sum", "std", "argmin"):
        check(daemon, name, a, axis=1)


@hypothesis.settings(max_examples=200)
@hypothesis.given(
    st.sampled_from(list(REDUCTIONS)),
    st.sampled_from(DTYPES),
    numpy_st.array_shapes(min_dims=0, max_dims=4, max_side=6),
    st.booleans(),
    st.data(),
)
def test_any_shape_and_axes(daemon, name, dtype, shape, keepdims, data):
    axes = st.none()
    if shape:
        axes |= st.integers(-len(shape), len(shape) - 1)
    if shape and not name.startswith("arg"):
        axes |= numpy_st.valid_tuple_axes(len(shape), min_size=1)
    a = operand(name, dtype, shape, data.draw(st.integers(0, 1000)))
    check(daemon, name, a, data.draw(axes), keepdims)


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_values(daemon, dtype):
    a = sample(dtype, (300, 3))
    for name in ["min", "max", "argmin", "argmax", "norminf", "count", "any", "all"]:
        check(daemon, name, a, axis=1)
    special = np.array([0, 1, -2, np.inf, -np.inf, np.nan])
    a = np.random.default_rng(0).choice(special, (300, 3)).astype(dtype)
    for name in REDUCTIONS:
        check(daemon, name, a, axis=1)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_16_bit_float_comes_through_a_comparison(daemon, dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    twice = np.stack([every, every], axis=1)
    for op in ["min", "max"]:
        assert_exact(daemon.run(op, twice, axis=1).array, every)
        assert_exact(daemon.run("scan", twice, op=op, axis=1).array, twice)


def test_reduce_takes_the_op_as_an_option(daemon):
    a = np.array([3, 1, 2], np.int16)
    assert_exact(daemon.run("reduce", a).array, np.int64(6))
    assert_exact(daemon.run("reduce", a, op="argmin").array, np.int64(1))


def test_empty_input(daemon):
    empty = np.zeros(0, np.float32)
    for op, value in [("sum", 0), ("prod", 1), ("mean", np.nan), ("var", np.nan), ("norm", 0)]:
        assert_exact(daemon.run(op, empty).array, np.float32(value))
    for name in ["sum", "prod", "mean", "count", "any", "all"]:
        for axis in (0, 1):
            check(daemon, name, np.zeros((0, 3), np.int8), axis)
    for op in ["min", "max", "argmin", "argmax"]:
        with refused(400):
            daemon.run(op, empty)
    check(daemon, "max", np.zeros((0, 3)), axis=1)


def test_sum_of_negative_zeros_is_zero(daemon):
    for op in ("sum", "mean"):
        assert_exact(daemon.run(op, np.array([-0.0, -0.0])).array, np.float64(0))


@pytest.mark.parametrize("length", [3, *LENGTHS[1:]])
@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_wins_and_the_first_is_found(daemon, dtype, length):
    a = np.zeros(length, dtype)
    a[0], a[length // 2], a[-1] = np.inf, -np.nan, np.nan
    for op in ("min", "max"):
        assert_exact(daemon.run(op, a).array, np.array(np.nan, dtype))
        assert_exact(daemon.run(f"arg{op}", a).array, np.int64(length // 2))


@pytest.mark.parametrize("length", LENGTHS)
def test_the_first_tie_is_found(daemon, length):
    zeros = np.resize([-0.0, 0.0], length)
    for a in [zeros, -zeros, np.full(length, -np.inf), np.full(length, -128, np.int8)]:
        for op in ("argmin", "argmax"):
            assert_exact(daemon.run(op, a).array, np.int64(0))
    step = (np.arange(length) >= length * 2 // 3).astype(np.float32)
    assert_exact(daemon.run("argmax", step).array, np.int64(length * 2 // 3))


def test_64_bit_integers_stay_exact(daemon):
    a = np.array([2**62, 2**62 + 1, 2**62], np.int64)
    for name in ["sum", "max", "argmax"]:
        check(daemon, name, a)


@pytest.mark.parametrize(("dtype", "large"), [("float16", 6e4), ("float32", 2.0**40)])
def test_sums_round_once(daemon, dtype, large):
    a = np.array([large, large, *[1] * 1000, -large, -large], dtype)
    assert_exact(daemon.run("sum", a).array, np.array(1000, dtype))


@pytest.mark.big
def test_mean_does_not_stall(daemon):
    result = daemon.eval("mean(full(shape=(33554432, 2), value=1, dtype='float32'), axis=0)")
    assert_exact(result.array, np.ones(2, np.float32))


@pytest.mark.parametrize("shape", [(500_000, 1), (200_000, 2), (15_000, 32)], ids=str)
def test_float64_sums_are_as_accurate_as_pairwise(daemon, shape):
    # Adding these one after another is wrong by more than a thousand units in the last place.
    exact = math.fsum([0.1] * shape[0])
    actual = daemon.run("sum", np.full(shape, 0.1), axis=0).array
    assert_close(actual, np.full(shape[1], exact), ulps=4)


@pytest.mark.parametrize("length", [2, 100, 40000])
def test_variance_does_not_cancel(daemon, length):
    a = np.resize([1e9, 1e9 + 1], length)
    assert_close(daemon.run("var", a).array, np.float64(0.25))
    assert_exact(daemon.run("std", np.full(length, 0.1)).array, np.float64(0))
    noisy = 1e12 + sample("float64", (length, 3), awkward=False)
    assert_close(daemon.run("var", noisy, axis=0).array, (noisy - 1e12).var(axis=0), rtol=1e-13)


@pytest.mark.parametrize("length", [100, 2**16, 2**16 + 1])
def test_float32_variance_is_accurate_when_the_first_element_is_an_outlier(daemon, length):
    a = np.float32(1000) + sample("float32", (length,), awkward=False) / np.float32(64)
    a[0] = -1e7
    assert_close(daemon.run("var", a).array, np.float32(a.var(dtype=np.float64)), ulps=1)


@pytest.mark.parametrize("length", LENGTHS)
def test_variance_that_overflows_is_infinite(daemon, length):
    assert_exact(daemon.run("var", np.resize([1e200, -1e200], length)).array, np.float64(np.inf))


def test_degrees_of_freedom(daemon):
    a = np.array([[1.0, 2.0, 6.0], [5.0, 5.0, 5.0]])
    for ddof in (1, 3, 4):
        assert_close(
            daemon.run("var", a, axis=1, ddof=ddof).array, a.var(axis=1, ddof=ddof), ulps=4
        )


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize(
    ("dtype", "unit"),
    [
        ("float16", 1e4),
        ("float32", 1e20),
        ("float32", 1e-30),
        ("float64", 1e307),
        ("float64", 5e-324),
        # 3 and 4 units lie on either side of where float64 terms start to be scaled.
        ("float64", 0.3125 * 2.0**400),
        ("float64", 0.3125 * 2.0**-400),
    ],
)
def test_norm_stays_in_range(daemon, dtype, unit, length):
    a = np.zeros(length, dtype)
    a[0], a[-1] = 3 * unit, -4 * unit
    assert_close(daemon.run("norm", a).array, np.float64(5 * unit), dtype=dtype)


@pytest.mark.parametrize("length", [4, 100, 40000])
def test_parts_of_a_product_do_not_overflow(daemon, length):
    assert_exact(daemon.run("prod", np.arange(length) * 1e200).array, np.float64(0))
    alternating = np.resize([2.0**1000, 2.0**-1000], length)
    assert_exact(daemon.run("prod", alternating).array, np.float64(1))
    assert_exact(daemon.run("prod", np.full(length, 1e100)).array, np.float64(np.inf))
    assert_exact(daemon.run("prod", np.full(length, 1e-100)).array, np.float64(0))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(1, 300_001), (75_000, 4), (600, 500)], ids=str)
def test_a_fused_source_gives_the_same_bits(daemon, shape, dtype):
    a = sample(dtype, shape, awkward=False)
    for op, axis in [("sum", 0), ("sum", 1), ("var", 1)]:
        fused = daemon.eval(f"{op}(a * a + a, axis={axis})", a=a).array
        assert_same_bits(fused, daemon.run(op, a * a + a, axis=axis).array)


def test_alignment_does_not_change_the_bits(daemon):
    a = sample("float64", 40001, awkward=False)
    assert_same_bits(daemon.eval("sum(a[1:])", a=a).array, daemon.run("sum", a[1:]).array)


@pytest.mark.gpu
@pytest.mark.big
@pytest.mark.parametrize("zeros", [2**31 + 1, 2**32 + 1])
def test_positions_beyond_32_bits(large_daemon, zeros):
    result = large_daemon.eval(
        f"x = concatenate(full(shape={zeros}, value=0, dtype='uint8'), last);"
        "position = argmax(x); total = sum(x + 1); position, total",
        last=np.ones(1, np.uint8),
    )
    assert_exact(result["position"], np.int64(zeros))
    assert_exact(result["total"], np.uint64(zeros + 2))


@pytest.mark.parametrize("length", [6, 7, 12])
def test_parts_of_a_short_product_do_not_overflow(daemon, length):
    factors = np.ones((2, length), np.float32)
    factors[0, :3], factors[0, -3:] = 2.0**127, 2.0**-127
    factors[1], factors[1, -1] = 2.0**127, 0
    assert_exact(daemon.run("prod", factors, axis=1).array, np.float32([1, 0]))
