"""Cholesky, QR, eigenvalues and the SVD: their residuals, and NumPy's order, shapes and types."""

import numpy as np
import pytest
from hard_matrices import (
    OBLONGS,
    SQUARES,
    TYPES,
    adjoint,
    assert_near,
    assert_orthonormal,
    assert_same_form,
    check_each,
    epsilon,
    extremes,
    hard,
    normal,
    wide,
    with_singular_values,
)

from harness import refused
from harness.daemon import WRAPPER
from harness.programs import assert_all_like_numpy, lines

EMPTY = [(0, 0), (0, 3), (3, 0), (0, 3, 2), (2, 0, 0)]


def hermitian(dtype, shape):
    return {name: a + adjoint(a) for name, a in hard(dtype, shape).items()}


def positive_definite(dtype, shape):
    q = np.linalg.qr(wide(normal(dtype, *shape))).Q
    graded = (q * np.geomspace(1, 1000 * epsilon(dtype), shape[-1])) @ adjoint(q)
    return {f"times {scale}": (graded * scale).astype(dtype) for scale in [1, *extremes(dtype)]}


def lower_triangle(shape):
    return np.tri(shape[-1], dtype=bool)


@pytest.mark.parametrize("dtype", TYPES)
def test_cholesky(daemon, dtype):
    def check(a, low, high):
        assert_same_form([low, high], [a, a])
        assert not np.triu(low, 1).any() and not np.tril(high, -1).any()
        assert (np.linalg.diagonal(low).real > 0).all()
        assert_near(wide(low) @ adjoint(low), a, dtype)
        assert_near(adjoint(wide(high)) @ high, a, dtype)

    expression = """
        np.linalg.cholesky(np.where(lower, a, np.nan)),
        np.linalg.cholesky(np.where(lower.T, a, np.nan), upper=True)"""
    groups = [positive_definite(dtype, shape) for shape in SQUARES]
    check_each(daemon, expression, groups, check, lower=lower_triangle)


@pytest.mark.parametrize("mode", ["reduced", "complete"])
@pytest.mark.parametrize("dtype", TYPES)
def test_qr(daemon, dtype, mode):
    def check(a, q, r, alone):
        assert_same_form([q, r, alone], [*np.linalg.qr(a, mode), np.linalg.qr(a, "r")])
        assert not np.tril(r, -1).any()
        assert_orthonormal(q)
        assert_near(wide(q) @ r, a, dtype)
        assert_near(alone, r[..., : min(a.shape[-2:]), :], dtype)

    groups = [hard(dtype, shape) for shape in SQUARES + OBLONGS + EMPTY]
    check_each(daemon, f"*np.linalg.qr(a, {mode!r}), np.linalg.qr(a, 'r')", groups, check)


@pytest.mark.big
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_qr_of_very_tall_matrices(daemon, dtype):
    """Some GPUs get these from products, unless the columns are nearly dependent."""

    def check(a, q, r):
        residuals = np.linalg.norm(wide(q) @ r - a, axis=-2) / np.linalg.norm(a, axis=-2)
        for errors in residuals, adjoint(wide(q)) @ q - np.eye(a.shape[-1]):
            assert_near(errors, np.zeros(errors.shape), dtype, 1)

    shape = (70_001, 17)
    plain = normal(dtype, *shape)
    with_empty_body = plain * ((np.arange(shape[0]) < 17)[:, None] | (np.arange(17) != 3))
    matrices = {"random": plain, "empty body": with_empty_body}
    for least in 1e-3, 1e-7:
        matrices[least] = with_singular_values(dtype, shape, np.geomspace(1, least, shape[1]))
    check_each(
        daemon, "*np.linalg.qr(a),", [matrices, {"stack": normal(dtype, 2, 2**16, 16)}], check
    )
    assert_near(daemon.run("qr", plain, mode="r").array, np.linalg.qr(plain, "r"), dtype)


def test_qr_keeps_a_tiny_column_beside_a_huge_one(daemon):
    scales = np.array([1e300, 1e-300, 1])
    a = normal("float64", 6, 3)
    result = daemon.run("qr", a * scales)
    assert_near(result["Q"] @ (result["R"] / scales), a, "float64")


@pytest.mark.parametrize("scale", [1, *extremes("float64")])
def test_raw_qr_has_the_reflectors(daemon, scale):
    a = normal("float64", 5, 3) * scale
    result = daemon.run("qr", a, mode="raw")
    packed, tau = result["0"].T, result["1"]
    product = np.triu(packed)
    for i in reversed(range(3)):
        v = np.tril(packed, -1)[:, i] + np.eye(5)[i]
        product -= tau[i] * np.outer(v, v @ product)
    assert_near(product, a, "float64")


@pytest.mark.parametrize("dtype", TYPES)
def test_eigh(daemon, dtype):
    def check(a, *results):
        expected = np.linalg.eigh(a)
        for values, vectors in results[:2], results[2:4]:
            assert_same_form([values, vectors], expected)
            assert_near(values, expected.eigenvalues, dtype)
            assert_orthonormal(vectors)
            assert_near((wide(vectors) * values[..., None, :]) @ adjoint(vectors), a, dtype)
        assert_near(results[4], expected.eigenvalues, dtype)

    expression = """
        *np.linalg.eigh(np.where(lower, a, np.nan)),
        *np.linalg.eigh(np.where(lower.T, a, np.nan), 'U'),
        np.linalg.eigvalsh(np.where(lower.T, a, np.nan), UPLO='U')"""
    groups = [hermitian(dtype, shape) for shape in [*SQUARES, (0, 0), (0, 2, 2)]]
    check_each(daemon, expression, groups, check, lower=lower_triangle)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_svd(daemon, dtype, full):
    def check(a, u, s, vh, alone):
        expected = np.linalg.svd(a, full)
        assert_same_form([u, s, vh, alone], [*expected, expected.S])
        assert_near(s, expected.S, dtype)
        assert_orthonormal(u)
        assert_orthonormal(adjoint(vh))
        k = s.shape[-1]
        assert_near((wide(u[..., :k]) * s[..., None, :]) @ vh[..., :k, :], a, dtype)
        assert_near(alone, expected.S, dtype)

    groups = [hard(dtype, shape) for shape in SQUARES + OBLONGS + EMPTY]
    check_each(daemon, f"*np.linalg.svd(a, {full}), np.linalg.svdvals(a)", groups, check)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_svd_of_hermitian_matrices(daemon, dtype):
    def check(a, u, s, vh, alone):
        assert_same_form([u, s, vh], np.linalg.svd(a))
        assert_near(np.stack([s, alone]), np.stack(2 * [np.linalg.svdvals(a)]), dtype)
        assert_orthonormal(vh)
        assert_near((wide(u) * s[..., None, :]) @ vh, a, dtype)

    expression = "*np.linalg.svd(a, hermitian=True), np.linalg.svd(a, True, False, True)"
    check_each(daemon, expression, [hermitian(dtype, (2, 6, 6))], check)


@pytest.mark.parametrize("dtype", TYPES)
def test_eig(daemon, dtype):
    def check(a, values, vectors, alone):
        assert values.dtype == vectors.dtype and np.finfo(values.dtype) == np.finfo(dtype)
        scale = np.abs(a).max() * a.shape[-1]
        assert_near(wide(a) @ vectors, wide(vectors) * values[..., None, :], dtype, scale)
        assert_near(np.linalg.norm(vectors, axis=-2), np.ones(a.shape[:-1]), dtype)
        assert_near(alone.sum(-1), np.linalg.trace(wide(a)), dtype, scale * a.shape[-1])

    def matrices(shape):
        defective = np.broadcast_to(np.eye(shape[-1], k=1) + np.eye(shape[-1]), shape)
        return hard(dtype, shape) | {"defective": defective.astype(dtype)}

    groups = map(matrices, [(6, 6)] if WRAPPER else [(1, 1), (6, 6), (33, 33), (3, 5, 5)])
    check_each(daemon, "*np.linalg.eig(a), np.linalg.eigvals(a)", groups, check)


def test_eig_is_complex_only_if_it_must_be(daemon):
    rotation = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 2]])
    values = daemon.run("eigvals", rotation).array
    assert sorted(values, key=np.imag) == pytest.approx([-1j, 2, 1j])
    result = daemon.run("eig", np.triu(rotation + np.diag([3, 4, 0])).astype(np.int8))
    assert result["eigenvalues"].dtype == result["eigenvectors"].dtype == np.float64
    assert sorted(result["eigenvalues"]) == pytest.approx([2, 3, 4])
    assert daemon.run("eig", np.zeros((2, 0, 0)))["eigenvalues"].shape == (2, 0)


def test_integers_and_bools_count_as_float64(daemon):
    expressions = lines("""
        np.linalg.cholesky(a)
        abs(np.linalg.qr(a).Q)
        np.linalg.eigvalsh(a)
        np.linalg.svd(a[:2], compute_uv=False)
    """)
    assert_all_like_numpy(daemon, expressions, a=np.array([[2, 1, 0], [1, 3, 1], [0, 1, 4]], "i1"))
    assert_all_like_numpy(daemon, expressions, a=np.eye(3, dtype=bool))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["cholesky", "eigh", "eigvalsh", "eig", "eigvals", "svd", "pinv"])
def test_a_value_that_is_not_finite_is_an_error(daemon, name, bad):
    oblongs = [(9, 3), (3, 9)] if name in ("svd", "pinv") else []
    for shape in [(3, 3), (2, 40, 40), *oblongs]:
        a = np.zeros(shape) + np.eye(*shape[-2:])
        a.flat[-2] = bad
        with refused(400, "bad_value"):
            daemon.run(name, a)


@pytest.mark.parametrize(
    ("program", "code", "words"),
    [
        ("cholesky([np.eye(2), [[1, 2], [2, 1]]])[0]", "bad_value", "positive definite"),
        ("cholesky(np.zeros((40, 40)))", "bad_value", "positive definite"),
        ("eigh(np.ones((2, 3)))", "bad_value", "must be square"),
        ("svd([1, 2])", "bad_value", "must be a matrix"),
        ("eigh(np.eye(2), 'X')", "bad_option", "UPLO"),
        ("qr(np.eye(2), 'economic')", "bad_option", "mode must be"),
    ],
)
def test_refusals(daemon, program, code, words):
    with refused(400, code, words):
        daemon.eval(f"np.linalg.{program}")


def test_endpoints_name_their_results_as_numpy_does(daemon):
    a = np.eye(2)
    for name in "qr", "svd", "eig", "eigh", "slogdet":
        assert tuple(daemon.run(name, a).outputs) == getattr(np.linalg, name)(a)._fields
    assert list(daemon.run("qr", a, mode="r").outputs) == ["result"]
    assert list(daemon.run("svd", a, compute_uv=False).outputs) == ["result"]
    assert daemon.run("svd", np.ones((5, 2)), full_matrices=False)["U"].shape == (5, 2)
