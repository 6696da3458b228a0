"""Programs whose slices, assignments, joins and transposes become parts of fused kernels.

The arrays are just large enough to be fused. tests/unit/test_plan.c checks that they are.
"""

import numpy as np
import pytest

from harness import refused, sample
from harness.programs import assert_all_like_numpy, assert_like_numpy

SHAPES = [(520, 512), (517, 523), (87400, 3)]

STENCIL = "{0}[2:, 1:-1] + {0}[:-2, 1:-1] + {0}[1:-1, 2:] - 3 * {0}[1:-1, :-2]"

UPDATES = {
    "stencil": f"a[1:-1, 1:-1] = a[1:-1, 1:-1] + {STENCIL.format('a')}",
    "augmented": f"a[1:-1, 1:-1] += {STENCIL.format('a')}",
    "swapped": f"b[1:-1, 1:-1] = {STENCIL.format('a')}; a, b = b, a",
    "copied first": f"c = a.copy(); a[1:-1, 1:-1] = {STENCIL.format('c')}; b[1:] += c[:-1]",
    "set edges": f"a[1:-1, 1:-1] = {STENCIL.format('a')}; a[0] = 1; a[:, -1] = 2; a[-1] = b[0]",
    "mirrored edges": f"a[1:-1, 1:-1] = {STENCIL.format('a')}; a[0] = a[1]; a[:, -1] = a[:, -2]",
    "zeros": f"c = np.zeros_like(a); c[1:-1, 1:-1] = {STENCIL.format('a')}; a = c - b",
    "in place": "a[1:] += b[1:] - b[:-1]; b[:-1] -= a[1:] - a[:-1]",
    "reversed": "a[::-1][1:] = a[1:] + 1; b[:, :0:-1] = a[:, 1:] * 2",
    "red and black": "a[1:-1:2] = a[:-2:2] + a[2::2]; a[2:-1:2] = a[1:-2:2] - a[3::2]",
    "vector": "v = a.reshape(-1); v[1:-1] += v[2:] - v[:-2]",
    "merged axes": "v = a.reshape(-1); v[::-1] = (b + b[0]).ravel(); v += (a * a[:, :1]).ravel()",
}


def grids(shape, dtype):
    generator = np.random.default_rng(shape)
    return {name: generator.integers(0, 9, shape).astype(dtype) for name in "ab"}


@pytest.mark.parametrize(("index", "name"), list(enumerate(UPDATES)))
def test_updates_in_a_loop(daemon, index, name):
    operands = grids(SHAPES[index % 3], ["float64", "int16", "float32", "uint8"][index % 4])
    program = f"a, b = a + 0, b + 0\nfor _ in range(3): {UPDATES[name]}\na, b"
    assert_like_numpy(daemon, program, tolerance=0, **operands)


def test_a_stencil_of_three_axes(daemon):
    program = """
u[1:-1, 1:-1, 1:-1] += u[2:, 1:-1, 1:-1] - u[1:-1, :-2, 1:-1] + u[1:-1, 1:-1, 2:]
u
"""
    assert_like_numpy(daemon, program, u=sample("int32", (65, 66, 67)))


@pytest.mark.parametrize(
    ("shape", "dtype"), [(SHAPES[0], "int32"), (SHAPES[1], "uint8"), (SHAPES[2], "int64")]
)
def test_steps_are_computed_through_views_and_pieces(daemon, shape, dtype):
    expressions = [
        "sum(np.roll(a, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1))",
        "np.concatenate([-a[:, a.shape[1] // 2 :], a[:, : a.shape[1] // 2]], axis=1) * b",
        "np.stack([a + b, a - b], axis=-1)",
        "np.concatenate([a * i for i in range(6)], axis=1)",
        "np.pad(a * b, 1)[2:, 1:-1] + np.pad(a, 1, 'edge')[1:-1, :-2]",
        "np.diff(a + 1, 2, axis=0)",
        "a[9:, 2:] - a[:-9, 1:-1] * a[3:-6, :-2] + a[8:-1, 2:] + a[0, 2:] - a[1, 1:-1]",
        "(a * b)[::-1, 1:].T + 1",
        "(np.roll(a, 1, 1) * b).sum(axis=0)",
        "np.arange(5, 5 + 3 * a.size, 3).reshape(a.shape)[1:] + a[1:]",
    ]
    assert_all_like_numpy(daemon, expressions, **grids(shape, dtype))


@pytest.mark.parametrize(("shape", "dtype"), [(SHAPES[0], "int32"), (SHAPES[2], "uint8")])
def test_steps_are_computed_through_reshapes_that_merge_axes(daemon, shape, dtype):
    expressions = [
        "np.repeat(np.repeat(a, 2, axis=0), 3, axis=1)",
        "np.tile(a[0], len(a)) + b.ravel()",
        "(a * b[:, :1]).ravel()[::-1] - np.repeat(a[:, 0], a.shape[1])",
        "(a + b[0]).ravel()[1:] * 2",
        "(a + b[0]).ravel()[::2] * 2",
        "(a.T + 1).ravel() * b.ravel()",
        "(a - b[0]).reshape(4, -1).max(axis=1)",
        "(a - b[0]).reshape(a.shape[::-1]) * 3",
        "(a[b[:, 0]].ravel() * b.ravel()).sum()",
        "np.concatenate([(a + b[0]).ravel(), b[1]]) + 1",
    ]
    assert_all_like_numpy(daemon, expressions, **grids(shape, dtype))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64", "complex128"])
def test_transposed_operands(daemon, dtype):
    generator = np.random.default_rng(1)
    a, b, c, d = (
        generator.integers(0, 9, shape).astype(dtype)
        for shape in [(513, 530), (530, 513), (45, 70, 90), (90000, 3)]
    )
    assert np.array_equal(daemon.eval("a + b.T", a=a, b=b).array, a + b.T)
    expressions = [
        "a * b.T - b[::-1].T + a[0]",
        "c.transpose(2, 0, 1) + c[0, :, 0]",
        "c.transpose(0, 2, 1) * 2",
        "d.T * 2",
    ]
    assert_all_like_numpy(daemon, expressions, tolerance=0, a=a, b=b, c=c, d=d)


@pytest.mark.parametrize(
    "generated",
    [
        "np.arange(-0.0, 26300, 0.1)",
        "np.arange(3, -1e5, -0.37, dtype='float16')",
        "np.linspace(1, 7, 2**18, dtype='float32')",
        "np.arange(2**18, dtype='int8')",
        "np.eye(513, dtype='float32')",
    ],
)
def test_a_generated_array_has_the_same_bits_when_it_is_fused(daemon, generated):
    fused = daemon.eval(f"-{generated}").array
    assert fused.tobytes() == daemon.eval(f"g = {generated}; r = -g; r, g")["r"].tobytes()


def test_fusion_neither_hides_bad_data_nor_invents_any(daemon):
    a = np.ones(SHAPES[0])
    assert_like_numpy(
        daemon, "b[1:] = (1 / a[1:]).astype('int8') + b[:-1]\nb", a=a, b=a.astype("i1")
    )
    a[0, 0] = np.nan
    with refused(400, "bad_value", "int8"):
        daemon.eval("a.astype('int8')[1:] + 1", a=a)
