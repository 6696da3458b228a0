"""Least squares, ranks, condition numbers, the norms of singular values, and polynomials."""

import numpy as np
import pytest
from hard_matrices import TYPES, assert_near, extremes, normal, with_singular_values

from harness import assert_exact, refused
from harness.daemon import WRAPPER
from harness.programs import assert_all_like_numpy, assert_like_numpy, lines


def of_rank_two(dtype, rows, columns):
    """Small whole numbers, so that the rank is exact in every type."""
    return np.round(3 * normal(dtype, rows, 2)) @ np.round(3 * normal(dtype, 2, columns))


@pytest.mark.parametrize("dtype", TYPES)
def test_lstsq_and_pinv(daemon, dtype):
    program = """
fits = [np.linalg.lstsq(a, part) for part in (b[:, 0], b[:, :2], b, b[:, :0])]
*[result for fit in fits for result in fit], np.linalg.pinv(a, 1e-13), np.linalg.matrix_rank(a)"""
    shapes = [(50, 4), (4, 50), (6, 6), (70, 33), (33, 70)]
    for rows, columns in shapes[:2] if WRAPPER else shapes:  # compute-sanitizer is slow
        plain = with_singular_values(dtype, (rows, columns), np.linspace(1, 3, min(rows, columns)))
        matrices = [plain, of_rank_two(dtype, rows, columns), np.zeros_like(plain)]
        for a in matrices + [plain * scale for scale in extremes(dtype)]:
            tolerance = 4 if np.finfo(dtype).bits == 32 else 1000  # float32 is only rounded to
            assert_like_numpy(daemon, program, tolerance=tolerance, a=a, b=normal(dtype, rows, 7))


def test_lstsq_of_empty_and_mixed_operands(daemon):
    for a, b in [
        (np.zeros((0, 3)), np.zeros(0)),
        (np.zeros((0, 0)), np.zeros((0, 2))),
        (np.array([[1, 0], [1, 1], [1, 2]]), np.array([True, False, True])),
        (normal("float32", 5, 2), normal("complex64", 5)),
    ]:
        assert_like_numpy(daemon, "np.linalg.lstsq(a, b)", tolerance=100, a=a, b=b)
    result = daemon.run("lstsq", np.zeros((2, 0)), np.array([3.0, 4.0]))
    assert result["x"].shape == (0,) and result["residuals"].tolist() == [25]


def test_lstsq_does_not_square_the_condition_number(daemon):
    a = with_singular_values("float64", (60, 8), np.geomspace(1, 1e-10, 8))
    result = daemon.run("lstsq", a, a @ np.ones(8))
    assert result["rank"] == 8 and result["x"] == pytest.approx(np.ones(8), abs=1e-4)


def test_nan_stays_in_its_own_column_of_b(daemon):
    a, b = normal("float64", 9, 3), normal("float64", 9, 2)
    x, residuals, *_ = np.linalg.lstsq(a, b[:, 1])
    b[4, 0] = np.nan
    result = daemon.run("lstsq", a, b)
    assert np.isnan(result["x"][:, 0]).all()
    assert_near(result["x"][:, 1], x, "float64")
    assert_near(result["residuals"][1:], residuals, "float64")


def test_a_tall_problem_takes_memory_in_proportion(start_daemon):
    program = """
t = np.linspace(0, 1, 100_000)
a = np.vander(t, 3)
np.linalg.lstsq(a, t).x, np.linalg.pinv(a) @ t, np.polyfit(t, t, 2)"""
    for fit in start_daemon("--gpu-memory=256M").eval(program).outputs.values():
        assert fit == pytest.approx([0, 1, 0], abs=1e-12)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_cutoffs(daemon, dtype):
    expressions = lines("""
        np.linalg.matrix_rank(A)
        np.linalg.matrix_rank(A, 0.05)
        np.linalg.matrix_rank(A, [0.05, 0.5])
        np.linalg.matrix_rank(A, rtol=[1e-3, 0.05])
        np.linalg.matrix_rank(H, 0.05, hermitian=True)
        np.linalg.matrix_rank(A[0, 0])
        np.linalg.matrix_rank(0 * A[0, 0])
        np.linalg.matrix_rank(A[:0])
        np.linalg.pinv(A, 0.05)
        np.linalg.pinv(A.mT, [0.05, 0.5])
        np.linalg.pinv(A, rtol=0.05)
        np.linalg.pinv(A[..., :2], rtol=None)
        np.linalg.pinv(H, 0.05, True)
        np.linalg.pinv(A[:, :0])
        np.linalg.lstsq(A[0], A[1, :, 0], 0.05)[0]
        np.linalg.lstsq(A[0, :, :2], A[1, :, 0], -1)[0]
        np.linalg.lstsq(A[0], A[1, :, 0], rcond=1e-4)[2]
    """)
    a = with_singular_values(dtype, (2, 6, 4), [1, 0.1, 0.01, 1e-10])
    q = np.linalg.qr(normal(dtype, 4, 4)).Q
    h = ((q * [1, -0.1, 0.01, 0]) @ q.conj().T).astype(dtype)
    assert_all_like_numpy(daemon, expressions, tolerance=200, A=a, H=h)


@pytest.mark.parametrize("dtype", [*TYPES, "int32"])
def test_norms_and_condition_numbers(daemon, dtype):
    orders = ["None", "2", "-2", "'nuc'", "'fro'", "1", "-1", "np.inf", "-np.inf"]
    expressions = [f"np.linalg.cond(A, {p})" for p in orders]
    for form in lines("""
        np.linalg.norm(A[0, :2], {})
        np.linalg.norm(A, {}, (2, 0), True)
        np.linalg.matrix_norm(A[..., :2], ord={})
    """):
        expressions += [form.format(order) for order in orders[1:4]]
    expressions += ["np.linalg.cond(A[0, :2])", "norm(A[0, 0], -2)", "norm(A, 2, 1)"]
    a = (3 * normal(np.result_type(dtype, np.float32), 2, 4, 4) + 15 * np.eye(4)).astype(dtype)
    assert_all_like_numpy(daemon, expressions, tolerance=100, names={"norm": np.linalg.norm}, A=a)


def test_the_condition_number_of_a_singular_matrix(daemon):
    a = np.stack([np.zeros((2, 2)), np.diag([1.0, 0]), np.eye(2)])
    orders = ["None", "-2", "1", "-1", "'fro'"]
    assert_all_like_numpy(daemon, [f"np.linalg.cond(a, {p})" for p in orders], a=a)
    assert np.isnan(daemon.run("cond", np.full((2, 2), np.nan), p=1).array)


def test_the_endpoint_of_norm_has_every_order(start_daemon):
    daemon, a = start_daemon(), np.diag([3.0, -4.0])
    daemon.store("nuc", a, ttl=60)
    for order, expected in [(2, 4), (-2, 3), ("nuc", 7), ("fro", 5), ("inf", 4), ("2.0", 4)]:
        for run in daemon.run, daemon.run_json:
            assert run("norm", "nuc", ord=order).array == pytest.approx(expected)
    assert daemon.run("matrix_norm", a, ord=2).array == pytest.approx(4)
    assert_exact(daemon.run("norm", np.zeros((0, 3)), ord=2).array, 0.0)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "complex128"])
def test_polynomials(daemon, dtype):
    expressions = lines("""
        np.polyfit(x, y[:, 0], 0)
        np.polyfit(x, y[:, 0], 3)
        np.polyfit(x, y, 2, w=abs(x) + 1)
        np.polyfit(x[:2], y[:2, 0], 3)
        np.polyfit(x, y, 3, rcond=0.1)
        np.polyfit(x.real, y[:, 0].real, 2, cov=True)[1]
        np.polyfit(x.real, y.real, 2, cov=True)[1]
        np.polyfit(x.real, y.real, 2, cov='unscaled')[1]
        np.polyder(x)
        np.polyder(x, 3)
        np.polyder(x[:2], 5)
        np.polyint(x)
        np.polyint(x, 2, [1, 2])
        np.polyint(x, 2, k=3)
        np.sort(np.roots([0, 1, -3, 2, 0]).real)
        np.sort(abs(np.roots(y[:5, 0])))
        np.roots([0, 0])
        np.roots([5, 0, 0])
    """)
    x = np.arange(-4, 8).astype(dtype)
    y = np.round(9 * normal(np.result_type(dtype, np.float32), 12, 2)).astype(dtype)
    assert_all_like_numpy(daemon, expressions, tolerance=1000, x=x, y=y)
    assert_like_numpy(daemon, "np.polyfit(x, y, 2, full=True)", tolerance=1000, x=x, y=y)


def test_polyfit_as_an_endpoint(daemon):
    x, y = [0, 1, 2, 3], [1, 3, 5, 8]
    assert daemon.run_json("polyfit", x, y, deg=1).array == pytest.approx(np.polyfit(x, y, 1))
    for run in daemon.run, daemon.run_json:
        for cov in True, "unscaled":
            result = run("polyfit", x, y, deg=1, cov=cov)
            assert result["1"] == pytest.approx(np.polyfit(x, y, 1, cov=cov)[1])
        assert list(run("polyfit", x, y, deg=1, cov=False).outputs) == ["result"]


@pytest.mark.parametrize(
    ("program", "code", "words"),
    [
        ("linalg.lstsq(np.eye(2), np.ones(3))", "bad_value", "as many rows"),
        ("linalg.lstsq([[1], [np.nan]], [1, 2])", "bad_value", "NaN"),
        ("linalg.pinv(np.eye(2), 0.1, rtol=0.1)", "bad_option", "not both"),
        ("linalg.matrix_rank(np.eye(2), 0.1, rtol=0.1)", "bad_option", "not both"),
        ("linalg.cond(np.ones((0, 0)))", "bad_value", "empty"),
        ("linalg.cond(np.ones((2, 3)), 1)", "bad_value", "must be square"),
        ("linalg.norm(np.ones((0, 2)), -2)", "shape_mismatch", "no singular values"),
        ("polyfit([1, 2], [1], 1)", "shape_mismatch", "for each"),
        ("polyfit([1, 2], [1, 2], -1)", "bad_option", "deg must not be negative"),
        ("polyfit([1, 2], [1, 2], 1, cov=True)", "bad_value", "more points"),
        ("polyfit([1j, 2, 3], [1, 2, 3], 1, cov=True)", "type_mismatch", "complex"),
        ("polyfit([1, 1, 1], [1, 2, 3], 1, cov=True)", "bad_value", "do not determine"),
    ],
)
def test_refusals(daemon, program, code, words):
    with refused(400, code, words):
        daemon.eval(f"np.{program}")
