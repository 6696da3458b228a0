"""Matrices that are hard to factorise, and checks that hold whatever signs a solver chooses."""

import traceback

import numpy as np

from harness import ReplyError
from harness.daemon import WRAPPER

TYPES = ["float32", "float64", "complex64", "complex128"]

# A GPU takes other routines for stacks than for one matrix, and for sides up to 32 than above.
SQUARES = [(1, 1), (5, 5), (32, 32), (33, 33), (3, 8, 8), (2, 2, 32, 32), (2, 40, 40)]
OBLONGS = [(7, 1), (1, 7), (50, 6), (6, 50), (40, 33), (3, 9, 4), (2, 4, 9), (2, 35, 40)]
if WRAPPER:  # a solver's many launches are slow under compute-sanitizer; these take every path
    SQUARES, OBLONGS = [(5, 5), (33, 33), (3, 8, 8)], [(50, 6), (2, 4, 9)]


def normal(dtype, *shape):
    real, imag = np.random.default_rng(shape).normal(size=(2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def wide(a):
    return a.astype(np.result_type(a, np.float64))


def adjoint(a):
    return a.conj().mT


def epsilon(dtype):
    return float(np.finfo(dtype).eps)


def with_singular_values(dtype, shape, values):
    u, _, vh = np.linalg.svd(wide(normal(dtype, *shape)), full_matrices=False)
    return ((u * values) @ vh).astype(dtype)


def extremes(dtype):
    """Scales whose squares overflow and underflow."""
    return [1e25, 1e-25] if np.finfo(dtype).bits == 32 else [1e200, 1e-200]


def invertible(dtype, shape):
    """Matrices, or stacks of them, by name."""
    values = np.geomspace(1, 1000 * epsilon(dtype), min(shape[-2:]))
    plain = normal(dtype, *shape)
    huge, tiny = extremes(dtype)
    return {
        "random": plain,
        "ill-conditioned": with_singular_values(dtype, shape, values),
        "huge": plain * huge,
        "tiny": plain * tiny,
    }


def with_outlier(dtype, shape):
    """The first row and column, but for their corner, are so small that their squares are
    subnormal. A Gaussian kernel's matrix is like that if one point lies far from the rest."""
    a = normal(dtype, *shape)
    small = (100 * float(np.finfo(dtype).smallest_subnormal)) ** 0.5
    a[..., :1, 1:] *= small
    a[..., 1:, :1] *= small
    return a


def nearly_dependent(dtype, shape):
    """The second column is a multiple of the first, but for such small elements."""
    a = with_outlier(dtype, shape)
    a[..., :1, 1:2] = 1
    a[..., 1:, 1:2] = a[..., 1:, :1]
    a[..., 1:, :1] = 0
    return a


def hard(dtype, shape):
    """Those, and degenerate ones."""
    return invertible(dtype, shape) | {
        "ones": np.ones(shape, dtype),
        "zero": np.zeros(shape, dtype),
        "isometric": with_singular_values(dtype, shape, 3),
        "outlier": with_outlier(dtype, shape),
        "nearly dependent": nearly_dependent(dtype, shape),
    }


def check_each(daemon, expression, groups, check, **operands):
    """Evaluates an expression of `a` for each named matrix, in one request for each group of one
    shape, and calls check(a, *results). An operand is a function of the shape. The failure names
    every case that failed."""
    program = f"tuple([result for a in matrices for result in [{expression}]])"
    failures = []
    for group in groups:
        matrices = np.stack(list(group.values()))
        shape = matrices.shape[1:]
        others = {name: make(shape) for name, make in operands.items()}
        try:
            outputs = daemon.eval(program, matrices=matrices, **others).outputs
        except ReplyError as error:
            failures.append(f"{shape}: {error}")
            continue
        count = len(outputs) // len(group)
        for index, (name, a) in enumerate(group.items()):
            try:
                check(a, *(outputs[str(index * count + i)] for i in range(count)))
            except AssertionError as error:
                line = traceback.extract_tb(error.__traceback__)[1].line
                failures.append(f"{name} {shape}: {line}: {error}")
    assert not failures, "\n".join(failures)


def assert_near(actual, expected, dtype, scale=None):
    """Within the rounding of a stable method: some epsilons of the largest element, or of `scale`,
    for each row or column."""
    assert actual.shape == expected.shape
    scale = np.abs(wide(expected)).max(initial=0) if scale is None else scale
    allowed = 20 * max((1, *actual.shape[-2:])) * epsilon(dtype) * scale
    error = np.abs(wide(actual) - expected).max(initial=0)
    assert error <= allowed, f"off by {error:.2g}, and {allowed:.2g} is allowed"


def assert_orthonormal(columns):
    products = adjoint(wide(columns)) @ wide(columns)
    identity = np.broadcast_to(np.eye(columns.shape[-1]), products.shape)
    assert_near(products, identity, columns.dtype, columns.shape[-2] ** 0.5)


def assert_same_form(ours, theirs):
    assert [(x.dtype, x.shape) for x in ours] == [(x.dtype, x.shape) for x in theirs]
