"""The quick ways to small powers, and to the arithmetic of 16-bit floats, lose no accuracy."""

import ml_dtypes
import numpy as np
import pytest

from harness import (
    FLOATS,
    INTEGERS,
    assert_close,
    assert_exact,
    assert_same_bits,
    awkward_values,
    sample,
)

EXPONENTS = [3, 4, -1, -2, 5, 12, -3, -31, 1.5, -0.5, -1.5, 5.5]
HALVES = [np.dtype("float16"), np.dtype(ml_dtypes.bfloat16)]


def every_value(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


def over_the_whole_range(dtype):
    """Values of every magnitude, and many whose powers are near overflow or are subnormal."""
    dtype = np.dtype(dtype)
    if dtype in HALVES:
        return every_value(dtype)
    generator = np.random.default_rng(0)
    anywhere = np.frombuffer(generator.bytes(4096 * dtype.itemsize), dtype)
    info = np.finfo(dtype)
    edges = [
        float(edge) ** (1 / power)
        for edge in (info.max, info.tiny)
        for power in (3, 4, -2, 1.5, -1.5)
    ]
    near = np.outer([*edges, 1, -10], generator.uniform(0.5, 2, 512)).astype(dtype)
    return np.concatenate([anywhere, near.ravel(), awkward_values(dtype.name)])


@pytest.mark.parametrize("dtype", FLOATS)
def test_small_powers_are_within_an_ulp(daemon, dtype):
    a = over_the_whole_range(dtype)
    wider = np.longdouble if dtype == "float64" else np.float64
    with np.errstate(all="ignore"):
        usual = (abs(a) > 0.25) & (abs(a) < 4)
    for exponent in EXPONENTS:
        result = daemon.run("power", a, str(exponent)).array
        with np.errstate(all="ignore"):
            expected = np.power(a.astype(wider), wider(exponent))
        # The device's own pow takes other exponents of very large or small values.
        assert_close(result, expected, dtype=dtype, ulps=1 if -2 <= exponent <= 4 else 4)
        assert_close(result[usual], expected[usual], dtype=dtype, ulps=1)
        zeros = expected == 0
        assert_exact(np.signbit(result[zeros]), np.signbit(expected[zeros]))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_bare_half_is_a_square_root(daemon, dtype):
    a = awkward_values(dtype)
    assert_exact(daemon.run("power", a, "0.5").array, daemon.run("sqrt", a).array)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_cubes_wrap(daemon, dtype):
    a = sample(dtype, 100)
    assert_exact(daemon.run("power", a, "3").array, a**3)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_tanh_of_every_16_bit_float(daemon, dtype):
    a = every_value(dtype)
    with np.errstate(all="ignore"):
        expected = np.tanh(a.astype(np.float64))
    assert_close(daemon.run("tanh", a).array, expected, dtype=dtype, ulps=0.55)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_a_fused_chain_of_16_bit_floats_rounds_every_step(daemon, dtype):
    a = np.tile(every_value(dtype), 4)
    b, c = np.random.default_rng(0).permuted([a, a], axis=1)
    with np.errstate(all="ignore"):
        expected = a * b + c - a * a
    assert_exact(daemon.eval("a * b + c - a**2", a=a, b=b, c=c).array, expected)


def test_fused_divisions_and_roots_are_rounded_correctly(daemon):
    """A GPU has a quick way for a packet of ordinary values, and redoes any other packet."""
    generator = np.random.default_rng(0)
    a, b = np.frombuffer(generator.bytes(2**23), np.float32).reshape(2, -1).copy()
    for x in (a, b):
        x[: 2**19] = generator.uniform(1, 2, 2**19) * 2.0 ** generator.integers(-40, 40, 2**19)
    b[: 2**16] = np.nextafter(np.float32(2), np.float32(0))
    b[2**16 : 2**17] *= -1
    a[: 2**19 : 61], a[1 : 2**19 : 61] = 0.0, -0.0
    with np.errstate(all="ignore"):
        for program, expected in [("-(a / b)", -(a / b)), ("np.sqrt(a) * b", np.sqrt(a) * b)]:
            assert_exact(daemon.eval(program, a=a, b=b).array, expected)


def test_a_fused_division_by_a_constant_has_the_bits_of_a_plain_one(daemon):
    """A GPU multiplies instead, if the divisor is a power of two."""
    x = np.concatenate([sample("float64", 500), 2.0 ** np.arange(-1074, 1024) * 1.5])
    for divisor in [2.0, 0.25, 3.0, -2.0, 0.0, 2.0**1022, 2.0**1023, 2.0**-1022, 2.0**-1023]:
        fused = daemon.eval(f"np.flip(x / {divisor!r}) * 1", x=x, repeat=1).array[::-1]
        assert_same_bits(
            fused, daemon.eval("a * 1", a=daemon.run("divide", x, divisor).array).array
        )
