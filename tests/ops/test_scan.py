"""Scans against NumPy, which computes floats in float64 for the reference."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st

from harness import DTYPES, FLOATS, INTEGERS, assert_close, assert_exact, assert_same_bits, sample
from test_reduce import operand

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SCANS = {
    "sum": np.cumsum,
    "prod": np.cumprod,
    "min": np.minimum.accumulate,
    "max": np.maximum.accumulate,
}

# (outer, length, inner) on both sides of each size at which a backend changes its method.
EXTENTS = [
    # GPU: segments against a thread's rows, 21 for 64-bit results and otherwise 35.
    *[(600, length, 1) for length in (1, 2, 20, 21, 22, 34, 35, 36)],
    # GPU: rows that a team scans, in a part of a warp and in several.
    *[(37, length, 1) for length in (60, 64, 65, 68, 252, 512, 1000, 1024, 1028)],
    # GPU: segments against a tile, which is 256 times as long. CPU: BLOCK_LENGTH.
    *[(1, length, 1) for length in (2048, 2049, 5376, 5377, 8960, 8961)],
    (3, 20000, 1),
    # GPU: each width of strip, and NARROWEST_STRIP.
    *[(2, 1500, inner) for inner in (2, 3, 4, 8, 9, 16, 17)],
    # GPU: LONGEST_WALK and NARROWEST_WALK.
    *[(2, length, inner) for length in (256, 257) for inner in (31, 32, 33)],
    # GPU: carries through two levels of the tree. CPU: rows wider than a block.
    (2, 2500, 32),
    *[(2, 3, inner) for inner in (2048, 2049)],
]


def first_value(op, dtype):
    """Where an exclusive scan starts."""
    if dtype.name in INTEGERS:
        lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    else:
        lowest, highest = (False, True) if dtype.name == "bool" else (-np.inf, np.inf)
    return {"sum": 0, "prod": 1, "min": highest, "max": lowest}[op]


def check(daemon, op, a, axis=None, exclusive=False):
    actual = daemon.run("scan", a, op=op, axis=axis, exclusive=exclusive).array
    a, axis = (a.ravel(), 0) if axis is None else (a, axis)
    is_float = a.dtype.name in FLOATS
    wide = a.astype(np.float64) if is_float else a
    expected = SCANS[op](wide, axis=axis)
    if exclusive:
        expected = np.roll(expected, 1, axis)
        np.moveaxis(expected, axis, 0)[:1] = first_value(op, expected.dtype)
    dtype = a.dtype if is_float else expected.dtype
    if is_float and op in {"sum", "prod"}:
        # Where terms cancel, two orders of summing differ in proportion to the terms.
        scale = np.cumsum(np.nan_to_num(np.abs(wide), posinf=0), axis=axis) if op == "sum" else 0
        assert_close(actual, expected, dtype=dtype, ulps=0.5, rtol=1e-12, atol=1e-14 * scale)
    else:
        assert_close(actual, expected, dtype=dtype, ulps=0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_scan_of_every_type(daemon, dtype):
    for op in SCANS:
        a = operand(op, dtype, (300, 32))
        check(daemon, op, a)
        check(daemon, op, a, axis=0, exclusive=True)
        check(daemon, op, a[:10], axis=0)
        check(daemon, op, a.reshape(-1, 96), axis=1)
        check(daemon, op, a.reshape(-1, 100), axis=1, exclusive=True)


@pytest.mark.parametrize("extent", EXTENTS, ids=str)
def test_every_method(daemon, extent):
    for op, dtype, exclusive in [
        ("sum", "float32", False),
        ("sum", "int16", True),
        ("prod", "float64", False),
        ("max", "uint8", True),
    ]:
        check(daemon, op, operand(op, dtype, extent), axis=1, exclusive=exclusive)


@pytest.mark.big
@pytest.mark.parametrize("extent", [(1, 5_000_001, 1), (3, 1_500_000, 1), (2, 90_000, 32)], ids=str)
def test_carries_through_many_levels(daemon, extent):
    a = sample("int8", extent)
    assert_exact(daemon.run("cumsum", a, axis=1).array, np.cumsum(a, axis=1))


@hypothesis.settings(max_examples=150)
@hypothesis.given(
    st.sampled_from(list(SCANS)),
    st.sampled_from(DTYPES),
    numpy_st.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6),
    st.booleans(),
    st.data(),
)
def test_any_shape_and_axis(daemon, op, dtype, shape, exclusive, data):
    axis = data.draw(st.sampled_from([None, *range(-len(shape), len(shape))]))
    check(daemon, op, operand(op, dtype, shape, data.draw(st.integers(0, 1000))), axis, exclusive)


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_values(daemon, dtype):
    special = np.array([0, 1, -2, np.inf, -np.inf, np.nan])
    a = np.random.default_rng(0).choice(special, (300, 3)).astype(dtype)
    for op in SCANS:
        check(daemon, op, a, axis=1)


@pytest.mark.parametrize("op", SCANS)
def test_nan_spreads_to_the_end_of_its_series_only(daemon, op):
    a = operand(op, "float32", (2, 20000))
    a[0, 5000] = np.nan
    check(daemon, op, a, axis=1)


def test_signs_of_zero(daemon):
    a = np.array([-0.0, -0.0])
    assert_exact(daemon.run("cumsum", a).array, a)
    assert_exact(daemon.run("cumsum", a, exclusive=True).array, np.zeros(2))


@pytest.mark.parametrize(("dtype", "length"), [("float16", 3000), ("bfloat16", 30000)])
def test_cumsum_does_not_stall(daemon, dtype, length):
    expected = np.arange(1.0, length + 1).astype(dtype)
    assert_exact(daemon.run("cumsum", np.ones(length, dtype)).array, expected)


def test_parts_of_a_product_do_not_overflow(daemon):
    assert_exact(daemon.run("scan", np.arange(20000.0), op="prod").array, np.zeros(20000))


def test_alignment_does_not_change_the_bits(daemon):
    a = sample("float64", 20001, awkward=False)
    assert_same_bits(daemon.eval("cumsum(a[1:])", a=a).array, daemon.run("cumsum", a[1:]).array)
    in_rows = daemon.run("cumsum", a[1:].reshape(-1, 200), axis=1).array
    assert_same_bits(daemon.eval("a[1:].reshape(-1, 200).cumsum(1)", a=a).array, in_rows)


@pytest.mark.gpu
@pytest.mark.big
def test_positions_beyond_32_bits(large_daemon):
    length = 2**32 + 2
    if large_daemon.info()["limits"]["gpu_memory"] < 10 * length:
        pytest.skip("needs a GPU with more memory")
    result = large_daemon.eval(f"cumsum(full(shape={length}, value=1, dtype='uint8'))[-3:]")
    assert_exact(result.array, np.arange(length - 2, length + 1, dtype=np.uint64))
