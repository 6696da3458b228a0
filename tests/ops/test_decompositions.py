"""The primitives under numpy.linalg, on both sides of each size at which a GPU changes routines."""

import numpy as np
import pytest

from harness import refused

TYPES = ["float32", "float64", "complex64", "complex128"]

# The last has more matrices than one batched call takes.
STACKS = [((), 1), ((), 7), ((), 70), ((2, 3), 5), ((5,), 32), ((5,), 33), ((2,), 40)]
MANY = ((66000,), 2)


def matrices(dtype, stack, rows, columns=None):
    generator = np.random.default_rng(rows)
    shape = (*stack, rows, rows if columns is None else columns)
    values = generator.normal(size=shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * generator.normal(size=shape)
    return values.astype(dtype)


def adjoint(a):
    return a.conj().mT


def call(daemon, text, count, **operands):
    results = ", ".join(f"r[{index}]" for index in range(count))
    outputs = daemon.eval(f"r = {text}\n({results},)", **operands).outputs
    return [outputs[str(index)] for index in range(count)]


def assert_near(actual, expected, like):
    allowed = 50 * max(like.shape[-2:]) * np.finfo(like.dtype).eps
    expected = np.broadcast_to(expected, actual.shape)
    scale = max(np.abs(expected).max(initial=0), 1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=allowed * scale)


def assert_orthonormal(q):
    assert_near(adjoint(q) @ q, np.eye(q.shape[-1]), q)


@pytest.mark.parametrize("dtype", TYPES)
def test_lu(daemon, dtype):
    for stack, side in [*STACKS, MANY]:
        a = matrices(dtype, stack, side)
        lu, permutation, sign = call(daemon, "_lu(a)", 3, a=a)
        lower = np.tril(lu, -1) + np.eye(side, dtype=dtype)
        assert_near(lower @ np.triu(lu), np.take_along_axis(a, permutation[..., None], -2), a)
        assert np.array_equal(sign, np.linalg.det(np.eye(side)[permutation]))


@pytest.mark.parametrize("dtype", TYPES)
def test_small_systems(daemon, dtype):
    for stack, side, count in [
        ((), 1, 1),
        ((300,), 3, 1),
        ((5,), 8, 9),
        ((2,), 17, 300),
        ((3,), 32, 2),
    ]:
        a = matrices(dtype, stack, side) / side + 2 * np.eye(side, dtype=dtype)[::-1]
        b = matrices(dtype, stack, side, count)
        x, inverse = call(daemon, "_solve_small(a, b), _invert_small(a)", 2, a=a, b=b)
        assert_near(a @ x, b, a)
        assert_near(a @ inverse, np.eye(side), a)


@pytest.mark.parametrize("dtype", TYPES)
def test_triangular_solve_reads_one_triangle(daemon, dtype):
    for (stack, side), count in zip([*STACKS, ((), 70), MANY], [1, 3] * 5, strict=False):
        full = matrices(dtype, stack, side) / side + 2 * np.eye(side, dtype=dtype)
        b = matrices(dtype, stack, side, count)
        for lower, unit in [(True, True), (True, False), (False, False), (False, True)]:
            is_read = (np.tril if lower else np.triu)(
                np.ones((side, side), bool), (-1 if lower else 1) * unit
            )
            text = f"_solve_triangular(a, b, lower={lower}, unit_diagonal={unit})"
            x = daemon.eval(text, a=np.where(is_read, full, np.nan), b=b).array
            assert_near((full * is_read + unit * np.eye(side)) @ x, b, full)


@pytest.mark.parametrize("dtype", TYPES)
def test_cholesky_and_eigh_read_the_lower_triangle(daemon, dtype):
    for stack, side in [*STACKS, MANY]:
        root = matrices(dtype, stack, side)
        full = root @ adjoint(root) + np.eye(side, dtype=dtype)
        a = np.where(np.tri(side, dtype=bool), full, np.nan)
        factor = np.tril(daemon.eval("_cholesky(a)", a=a).array)
        assert_near(factor @ adjoint(factor), full, a)
        values, vectors = call(daemon, "_eigh(a)", 2, a=a)
        assert_orthonormal(vectors)
        assert_near(vectors * values[..., None, :] @ adjoint(vectors), full, a)
        alone, none = call(daemon, "_eigh(a, vectors=False)", 2, a=a)
        assert none.size == 0
        for found in values, alone:
            assert_near(found, np.linalg.eigvalsh(full), a)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("stack", [(), (2,), (12,)])
def test_qr(daemon, dtype, stack):
    for rows, columns in [(1, 1), (9, 4), (4, 9), (90, 40), (3, 0), (0, 3)]:
        a = matrices(dtype, stack, rows, columns)
        for wanted in {min(rows, columns), rows}:
            q, packed = call(daemon, f"_qr(a, q_columns={wanted})", 2, a=a)
            assert q.shape == (*stack, rows, wanted)
            assert_orthonormal(q)
            assert_near(q @ np.triu(packed)[..., :wanted, :], a, a)


@pytest.mark.parametrize("dtype", TYPES)
def test_svd(daemon, dtype):
    for stack, side in [*STACKS, MANY]:
        a = matrices(dtype, stack, side)
        s, u, vh = call(daemon, "_svd(a)", 3, a=a)
        assert_orthonormal(u)
        assert_orthonormal(vh)
        assert_near(u * s[..., None, :] @ vh, a, a)
        for found in s, daemon.eval("_svd(a, vectors=False)[0]", a=a).array:
            assert_near(found, np.linalg.svdvals(a), a)


def test_an_output_that_nothing_reads_still_has_memory(daemon):
    a = matrices("float64", (3,), 6)
    for text, count in [("_lu(a)", 3), ("_qr(a, 6)", 3), ("_eigh(a)", 2), ("_svd(a)", 3)]:
        for index, expected in enumerate(call(daemon, text, count, a=a)):
            assert np.array_equal(daemon.eval(f"{text}[{index}]", a=a).array, expected)


def test_empty_matrices_have_a_sign(daemon):
    assert daemon.eval("_lu(a)[2]", a=np.zeros((2, 0, 0))).array.tolist() == [1, 1]


@pytest.mark.parametrize(("stack", "side"), [((), 5), ((9,), 5), ((2,), 40)])
def test_one_bad_matrix_fails_the_job(daemon, stack, side):
    for text, bad, words in [
        ("_lu(a, check_singular=True)[0]", 0, "singular"),
        ("_cholesky(a)", -1, "not positive definite"),
        ("_cholesky(a)", np.inf, "infinity"),
        ("_eigh(a)[0]", np.nan, "NaN"),
        ("_svd(a)[0]", np.inf, "infinity"),
        ("_eig(a)[0]", np.nan, "NaN"),
    ]:
        a = np.tile(np.eye(side), (*stack, 1, 1))
        a.reshape(-1)[-1] = bad
        with refused(400, "bad_value", words):
            daemon.eval(text, a=a)


def test_wrong_operands_are_refused(daemon):
    square = np.eye(3)
    for text, code in [
        ("_lu(a[0])", "shape_mismatch"),
        ("_svd(a[:2])", "shape_mismatch"),
        ("_cholesky(a.astype(np.float16))", "type_mismatch"),
        ("_qr(a, q_columns=2)", "bad_option"),
        ("_invert_small(np.tile(a, (11, 11)))", "shape_mismatch"),
        ("_solve_small(a, a[:2])", "shape_mismatch"),
        ("_solve_triangular(a, a[:2])", "shape_mismatch"),
        ("_solve_triangular(a, a[None])", "shape_mismatch"),
        ("_solve_triangular(a, a.astype(np.float32))", "type_mismatch"),
    ]:
        with refused(400, code):
            daemon.eval(text, a=square)
