"""solve, inv, determinants and their kin, against NumPy."""

import numpy as np
import pytest
from hard_matrices import (
    SQUARES,
    TYPES,
    assert_near,
    check_each,
    extremes,
    invertible,
    normal,
    wide,
)

from harness import assert_exact, refused
from harness.programs import assert_all_like_numpy, assert_like_numpy, lines

SINGULAR = np.array([[1.0, 2.0], [2.0, 4.0]])


def largest(a):
    return float(np.abs(a).max())


@pytest.mark.parametrize("dtype", TYPES)
def test_residuals_are_small_however_hard_the_matrix(daemon, dtype):
    def targets(shape):
        return normal(dtype, *shape[:-1], 3)

    def check(a, x, inverse):
        assert x.dtype == inverse.dtype == dtype
        assert_near(wide(a) @ x, targets(a.shape), dtype, largest(a) * largest(x))
        identity = np.broadcast_to(np.eye(a.shape[-1]), a.shape)
        assert_near(wide(a) @ inverse, identity, dtype, largest(a) * largest(inverse))

    groups = [invertible(dtype, shape) for shape in [*SQUARES, (5, 33, 33)]]
    check_each(daemon, "np.linalg.solve(a, b), np.linalg.inv(a)", groups, check, b=targets)


@pytest.mark.parametrize(("dtype", "scale"), [(t, s) for t in TYPES for s in extremes(t)])
def test_one_huge_or_tiny_row_or_column_does_no_harm(daemon, dtype, scale):
    expression = """
        np.linalg.solve(a * s, a[..., :1]) * s[:, None], np.linalg.inv(a * s) * s[:, None],
        np.linalg.solve(a * s[:, None], a[..., :1] * s[:, None]), np.linalg.inv(a * s[:, None]) * s,
        np.linalg.slogdet(a * s).logabsdet, np.linalg.slogdet(a * s[:, None]).logabsdet"""

    def check(a, *results):
        """A scaled row makes for worse pivots, in NumPy too, and so for larger errors."""
        inverse = np.linalg.inv(a)
        for x, found in results[:2], results[2:4]:
            assert_near(x, inverse @ a[..., :1], dtype, a.shape[-1])
            assert_near(found, inverse, dtype, 1)
        for logarithm in results[4:]:
            assert_near(logarithm, np.linalg.slogdet(a).logabsdet + np.log(scale), dtype)

    def scales(shape):
        return np.where(np.arange(shape[-1]) == 1, scale, 1).astype(np.finfo(dtype).dtype)

    shapes = [(5, 5), (33, 33), (5, 33, 33)]
    groups = [{"dominant": normal(dtype, *s) + 30 * np.eye(s[-1], dtype=dtype)} for s in shapes]
    check_each(daemon, expression, groups, check, s=scales)


@pytest.mark.parametrize("dtype", [*TYPES, "int16", "bool"])
def test_shapes_and_types(daemon, dtype):
    expressions = lines("""
        np.linalg.solve(A[0, 0], B[0, :, 0])
        np.linalg.solve(A, B[0, :, 0])
        np.linalg.solve(A[0, 0], B)
        np.linalg.solve(A, B)
        np.linalg.solve(A[:, :1], B)
        np.linalg.solve(A[:1], B[:, None, None])
        np.linalg.solve(A[0, 0].T, B[0, ::-1])
        np.linalg.solve(A[0, 0], B[0].real.astype(np.float32))
        np.linalg.solve(A[0, 0], [1, 2, 3, 4])
        np.linalg.solve(A[:0], B)
        np.linalg.solve(A[0, 0], B[:0])
        np.linalg.solve(A, B[..., :0])
        np.linalg.solve(A[..., :0, :0], B[:, :0])
        np.linalg.inv(A)
        np.linalg.inv(A[:, :0])
        np.linalg.inv(A[0, 0, :0, :0])
        np.linalg.det(A)
        np.linalg.det(A[0, 0])
        np.linalg.det(A[..., :0, :0])
        np.linalg.det(A[:0])
        np.linalg.slogdet(A).sign
        np.linalg.slogdet(A[..., ::-1]).logabsdet
        np.linalg.matrix_power(A, -3)
        np.linalg.tensorinv(A[0, 0].reshape(2, 2, 4))
        np.linalg.tensorinv(A[0, 0].reshape(4, 2, 2), ind=1)
        np.linalg.tensorsolve(A[0, 0].reshape(2, 2, 4), B[0, :2])
        np.linalg.tensorsolve(A[0, 0].reshape(4, 2, 2), B[0, :2], axes=(0,))
    """)
    rows = (normal(np.result_type(dtype, np.float32), 2, 3, 4, 4) + 8 * np.eye(4))[..., ::-1, :]
    a = np.triu(rows.real > 0.5) | np.eye(4, dtype=bool) if dtype == "bool" else rows.astype(dtype)
    b = (3 * normal(np.result_type(dtype, np.float32), 3, 4, 2)).astype(dtype)
    assert_all_like_numpy(daemon, expressions, tolerance=64, A=a, B=b)


def test_results_are_new_arrays(daemon):
    program = """
x, y = np.linalg.solve(a, b), np.linalg.inv(a)
x.ravel()[0] = 7
y[0] += 1
x, y, a, b"""
    assert_like_numpy(daemon, program, a=SINGULAR + np.eye(2), b=normal("float64", 3, 2, 2))


def test_a_shared_matrix_is_not_copied_for_each_system(start_daemon):
    daemon = start_daemon("--gpu-memory=256M")
    program = "np.linalg.solve(2 * np.eye(300), np.ones((1000, 300, 1))).sum()"  # 720 MB of copies
    assert daemon.eval(program).array == 150_000


def test_determinants_at_the_ends_of_the_range(daemon):
    expressions = lines("""
        np.linalg.det(np.diag([1e300, 1e300, 1e-300, -1e-299]))
        np.linalg.det(np.diag([1e-300, 1e-300, 1e300, 1e299]))
        np.linalg.det(np.diag(np.float32([1e30, 1e30, 1e-30, 1e-29])))
        np.linalg.det(np.diag([1e300, -1e300]))
        np.linalg.slogdet(1e300 * np.eye(40)).logabsdet
        np.linalg.det(S)
        np.linalg.det(np.zeros((3, 2, 2), np.complex64))
        np.stack(np.linalg.slogdet(S))
        np.stack(np.linalg.slogdet(np.stack([S, -np.eye(2)[::-1]])))
    """)
    assert_all_like_numpy(daemon, expressions[2:3], S=SINGULAR)
    # The exponential magnifies the rounding of logarithms that are near 700.
    assert_all_like_numpy(daemon, expressions, tolerance=4000, S=SINGULAR)


def test_nan_spreads_through_its_own_matrix(daemon):
    a = np.stack([2 * np.eye(2), np.full((2, 2), np.nan)])
    for result in daemon.run("inv", a), daemon.run("solve", a, np.ones(2)), daemon.run("det", a):
        assert np.isfinite(result.array[0]).all() and np.isnan(result.array[1]).all()


@pytest.mark.parametrize("stacked", [False, True])
def test_one_nan_anywhere_reaches_the_determinant(daemon, stacked):
    a = np.tile([[4.0, 1, 2], [1, 5, 1], [2, 1, 6]], (9, 1, 1))
    a.reshape(9, 9)[np.arange(9), np.arange(9)] = np.nan
    program = "np.linalg.det(a)" if stacked else "np.stack([np.linalg.det(m) for m in a])"
    assert np.isnan(daemon.eval(program, a=a).array).all()


@pytest.mark.parametrize(
    "program",
    [
        "np.linalg.inv(a)",
        "np.linalg.inv(a)[0, 0, 0]",
        "np.linalg.inv(a[1].astype(np.complex64))",
        "np.linalg.solve(a, np.zeros(len(a[0])))[0]",
        "np.linalg.matrix_power(a, -1)",
        "np.linalg.tensorinv(a[1], 1)",
    ],
)
def test_one_singular_matrix_fails_the_job(daemon, program):
    for side in 2, 40:
        with refused(400, "bad_value", "singular"):
            daemon.eval(program, a=np.stack([np.eye(side), np.ones((side, side))]))


@pytest.mark.parametrize(
    ("program", "code", "words"),
    [
        ("inv(np.ones((2, 3)))", "bad_value", "must be square"),
        ("det(np.ones(2))", "bad_value", "must be a matrix"),
        ("matrix_power(np.ones((2, 3)), 2)", "bad_value", "must be square"),
        ("solve(np.eye(2), np.ones(3))", "shape_mismatch", "2 rows"),
        ("solve(np.eye(2), 1)", "shape_mismatch", "2 rows"),
        ("solve(np.ones((2, 1, 1)), np.ones((3, 1, 1)))", "shape_mismatch", "broadcast"),
        ("inv(np.eye(2, dtype=np.float16))", "type_mismatch", "astype"),
        ("tensorinv(np.ones((2, 2, 2)))", "bad_value", "not square"),
        ("tensorinv(np.eye(2), 0)", "bad_option", "at least 1"),
    ],
)
def test_refusals(daemon, program, code, words):
    with refused(400, code, words):
        daemon.eval(f"np.linalg.{program}")


def test_endpoints(daemon):
    assert daemon.run_json("solve", [[2, 0], [0, 4]], [2, 2]).array.tolist() == [1, 0.5]
    result = daemon.run("slogdet", -np.eye(3, dtype=np.float32))
    assert_exact(result["sign"], np.float32(-1))
    assert_exact(result["logabsdet"], np.float32(0))
