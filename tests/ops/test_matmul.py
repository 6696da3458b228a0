"""matmul: every type, layout and kernel, and what each precision promises."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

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
from harness.daemon import WRAPPER

# Each type with each kernel that takes it. None is the default.
KERNELS = [(dtype, None) for dtype in DTYPES] + [(dtype, "tiled") for dtype in FLOATS]
# One of each way to add up.
SOME_KERNELS = [("bool", None), ("int8", None), ("int64", None)] + [
    (dtype, kernel) for dtype in ["float16", "float32"] for kernel in [None, "tiled"]
]
both_kernels = pytest.mark.parametrize("kernel", ["cublas", "tiled"])

# The least (m, k, n) that a GPU splits into float16, and that it widens to float64.
SPLIT = (2048, 512, 1024)
WIDENED = (2048, 2048, 2048)


def wide(array):
    return array.astype(np.float64)


def assert_product(actual, a, b):
    """Integers are exact. Floats are within the usual error of a dot product, rounded once."""
    if a.dtype.name not in FLOATS:
        assert_exact(actual, a @ b)
        return
    epsilon = np.finfo(np.float64 if a.dtype == np.float64 else np.float32).eps
    with np.errstate(invalid="ignore"):
        allowed = 2 * np.sqrt(a.shape[-1]) * epsilon * (np.abs(wide(a)) @ np.abs(wide(b)))
        assert_close(actual, wide(a) @ wide(b), dtype=a.dtype, atol=allowed)


def operands(dtype, a_shape, b_shape, seed=0):
    """Integers over their whole range, normal floats, or bools whose product is half true."""
    if dtype == "bool":
        generator, density = np.random.default_rng(seed), np.sqrt(0.7 / max(a_shape[-1], 1))
        return generator.random(a_shape) < density, generator.random(b_shape) < density
    awkward = dtype in INTEGERS
    return (
        sample(dtype, a_shape, seed, awkward=awkward),
        sample(dtype, b_shape, seed + 1, awkward=awkward),
    )


def check_exactly(daemon, dtype, sides, transposed=False, **options):
    """With terms of -1, 0 and 1 every sum is exact, so one lost or doubled term shows."""
    m, k, n = sides
    generator = np.random.default_rng(k)
    a, b = (generator.integers(-1, 2, shape, np.int8) for shape in [(m, k), (k, n)])
    if dtype == "bool":
        a, b = operands(dtype, a.shape, b.shape)
    expected = (a.astype(np.float32) @ b.astype(np.float32)).astype(np.int32).astype(dtype)
    a, b = a.astype(dtype), b.astype(dtype)
    if transposed:
        keywords = "".join(f", {name}='{value}'" for name, value in options.items() if value)
        result = daemon.eval(f"matmul(a.T, b.T{keywords})", a=a.T, b=b.T)
    else:
        result = daemon.run("matmul", a, b, **options)
    assert_close(result.array, expected, ulps=0)


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@both_kernels
def test_constant_matrices_repeated(daemon, kernel):
    a, b = np.full((320, 320), 1, np.float32), np.full((320, 640), 0.1, np.float32)
    repeat = 300 if kernel == "cublas" and not WRAPPER else 2
    result = daemon.run("matmul", a, b, repeat=repeat, kernel=kernel)
    assert_close(result.array, wide(a) @ wide(b), dtype="float32", rtol=1e-5)
    flops = 2 * 320 * 320 * 640
    gflops = flops / result.timings["compute_ms"] / 1e6
    assert float(result.fields["gflops"]) == pytest.approx(gflops, rel=0.1)


@both_kernels
def test_random_matrices(daemon, kernel):
    generator = np.random.default_rng(1)
    a, b = generator.random((640, 480), np.float32), generator.random((480, 320), np.float32)
    assert_product(daemon.run("matmul", a, b, kernel=kernel).array, a, b)


def test_lists_in_json(daemon):
    result = daemon.run_json("matmul", [[1, 2], [3, 4]], [[5, 6], [7, 8]])
    assert_exact(result.array, np.array([[19.0, 22.0], [43.0, 50.0]]))


@pytest.mark.parametrize(("dtype", "kernel"), KERNELS)
@settings(max_examples=15)
@given(
    shapes=mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, max_side=4),
    sides=st.tuples(*[st.sampled_from([0, 1, 2, 5, 17, 33, 70])] * 3),
    seed=st.integers(0, 1000),
)
def test_vectors_matrices_and_batches(daemon, dtype, kernel, shapes, sides, seed):
    (a_shape, b_shape), (m, k, n) = shapes.input_shapes, sides
    a_shape = (*a_shape[:-2], m, k) if len(a_shape) > 1 else (k,)
    b_shape = (*b_shape[:-2], k, n) if len(b_shape) > 1 else (k,)
    a, b = operands(dtype, a_shape, b_shape, seed)
    assert_product(daemon.run("matmul", a, b, kernel=kernel).array, a, b)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_many_short_rows(daemon, dtype):
    for k, n in [(1, 1), (3, 1), (4, 1), (21, 1), (64, 1), (127, 1), (3, 3), (16, 4), (8, 7)]:
        check_exactly(daemon, dtype, (2**14 + 37, k, n))
    a, b = operands(dtype, (2**14 + 1, 9), (5, 9))
    assert_product(daemon.eval("a[:, 1:4] @ b[1:, 2:5].T", a=a, b=b).array, a[:, 1:4], b[1:, 2:5].T)


@pytest.mark.parametrize(
    "sides",
    [(128, 384, 384), (100, 100, 36), (8, 768, 52), (128, 1536, 384), (132, 68, 1000)],
    ids=str,
)
def test_small_results_in_every_layout(daemon, sides):
    m, k, n = sides
    a, b = (np.sign(each) for each in operands("float32", (m, k), (k, n)))
    arrays = {"a": a, "b": b, "at": a.T.copy(), "bt": b.T.copy()}
    for product in daemon.eval("a @ b, a @ bt.T, at.T @ b, at.T @ bt.T", **arrays).outputs.values():
        assert_close(product, a @ b, ulps=0)


def test_small_results_of_batches_and_slices(daemon):
    a, b = operands("float32", (3, 37, 72), (3, 72, 24))
    a[0, -1, -1] = np.inf
    for left, right in [
        ("a", "b"),
        ("a[0]", "b"),
        ("a[..., 4:]", "b[:, :68, 4:]"),
        ("a[..., 1:69]", "b[:, 4:]"),
    ]:
        assert_product(daemon.eval(f"{left} @ {right}", a=a, b=b).array, eval(left), eval(right))


@pytest.mark.parametrize(("dtype", "kernel"), KERNELS)
def test_views_are_multiplied_where_they_lie(daemon, dtype, kernel):
    a, b = operands(dtype, (40, 40), (40, 40))
    keyword = f", kernel='{kernel}'" if kernel else ""
    for left, right, x, y in [
        ("a.T", "b", a.T, b),
        ("a", "b.T", a, b.T),
        ("a[1:, 3:].T", "b[3:30, 1:].T", a[1:, 3:].T, b[3:30, 1:].T),
        ("a[1:20, 1:34]", "b[5:38, 3:]", a[1:20, 1:34], b[5:38, 3:]),
        ("a[:, 3]", "b.T", a[:, 3], b.T),
        ("a.T", "b[:, 1]", a.T, b[:, 1]),
        ("a[::2, ::-1]", "b[:, ::3]", a[::2, ::-1], b[:, ::3]),
    ]:
        assert_product(daemon.eval(f"matmul({left}, {right}{keyword})", a=a, b=b).array, x, y)


# (m, k, n) on both sides of each size at which the method changes.
THRESHOLDS = {
    "tiny": [(4, 4, 8), (3, 43, 1), (8, 16, 8), (5, 41, 5), (4, 100, 4), (17, 100, 1)],
    "thin": [(70, 40, 4), (70, 40, 5), (4, 40, 70), (5, 40, 70)],
    "cpu blocks": [(192, 192, 192), (193, 193, 193)],
    "cpu blas blocks": [(1024, 6, 6), (1025, 6, 6), (6, 6, 1025), (6, 1024, 6), (6, 1025, 6)],
    "gpu small result": [(16, 9, 16), (16, 9, 17)],
    "gpu lanes": [(3, 15, 3), (3, 16, 3), (3, 255, 3), (3, 256, 3), (1, 300, 31), (1, 300, 32)],
    "gpu slices": [(20, 1023, 20), (20, 1024, 20), (1, 8191, 1), (1, 8192, 1), (1, 140_001, 1)],
}
GPU_THRESHOLDS = {
    "large tiles": [(2304, 9, 1408), (2560, 9, 1280), (191, 9, 12800), (192, 9, 12800)],
    "long runs": [(2560, 4096, 1280), (2560, 4097, 1280), (1500, 4097, 1500)],
}


@pytest.mark.parametrize("name", THRESHOLDS)
@pytest.mark.parametrize(("dtype", "kernel"), SOME_KERNELS)
def test_both_sides_of_each_threshold(daemon, dtype, kernel, name):
    for sides in THRESHOLDS[name]:
        for transposed in [False, True]:
            check_exactly(daemon, dtype, sides, transposed, kernel=kernel)


@pytest.mark.big
@pytest.mark.parametrize(("dtype", "transposed"), [("float32", False), ("float64", True)])
def test_a_product_that_the_cpu_computes_in_parts(daemon, dtype, transposed):
    for sides in [(1701, 1600, 1600), (1600, 1701, 1600), (1600, 1600, 1701)]:
        check_exactly(daemon, dtype, sides, transposed)


@pytest.mark.gpu
@pytest.mark.big
@pytest.mark.parametrize("name", GPU_THRESHOLDS)
@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float64"])
def test_both_sides_of_each_large_threshold(daemon, dtype, name):
    for index, sides in enumerate(GPU_THRESHOLDS[name]):
        check_exactly(daemon, dtype, sides, index % 2, kernel="tiled")


@pytest.mark.gpu
@pytest.mark.big
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("precision", "sides"),
    [
        ("full", (2048, 2047, 2048)),
        ("full", WIDENED),
        ("full", (2049, 4097, 2050)),
        ("full", (8193, 2048, 2048)),
        ("full", (2048, 2048, 8193)),
        ("split", (2048, 511, 1024)),
        ("split", (2047, 512, 1024)),
        ("split", SPLIT),
        ("split", (2049, 8193, 1025)),
    ],
)
def test_panels_of_large_float32(daemon, precision, sides, transposed):
    check_exactly(daemon, "float32", sides, transposed, precision=precision)


@pytest.mark.parametrize("precision", ["split", "tf32"])
def test_a_precision_that_cannot_apply_is_noted_once(daemon, precision):
    a = np.eye(3, dtype=np.float32)
    product = f"matmul(a, a, precision='{precision}')"
    result = daemon.eval(f"{product} + {product}", a=a)
    assert_exact(result.array, 2 * a)
    assert result.notes.count(f"precision={precision} changed nothing") == 1
    assert daemon.run("matmul", a, a, precision="full").notes == ""


@pytest.mark.gpu
@pytest.mark.big
def test_split_notes_the_values_that_it_cannot_take(daemon):
    m, k, n = SPLIT
    a, b = operands("float32", (m, k), (k, n))
    if "changed nothing" in (notes := daemon.run("matmul", a, b, precision="split").notes):
        pytest.skip(notes)
    assert notes == ""
    assert "fell back" in daemon.run("matmul", *spoil(a.copy(), b.copy()), precision="split").notes
    for _ in range(20):  # on every stream
        assert daemon.run("matmul", a, b, precision="split").notes == ""


@pytest.mark.parametrize("precision", [None, "full"])
def test_no_tf32_unasked(daemon, precision):
    a = np.full((256, 256), 2049, np.float32)
    result = daemon.run("matmul", a, np.eye(256, dtype=np.float32), precision=precision)
    assert_exact(result.array, a)


@pytest.mark.gpu
def test_the_environment_cannot_ask_for_tf32(start_daemon):
    test_no_tf32_unasked(start_daemon(env={"NVIDIA_TF32_OVERRIDE": 1}), None)


@both_kernels
@pytest.mark.parametrize(("side", "k"), [(1, 3), (1, 30_000), (40, 3), (40, 6000)])
def test_partial_sums_of_float16_do_not_overflow(daemon, kernel, side, k):
    a = np.zeros((side, k), np.float16)
    a[:, [0, 1, -1]] = [6e4, 6e4, -6e4]
    result = daemon.run("matmul", a, np.ones((k, side), np.float16), kernel=kernel)
    assert_exact(result.array, np.full((side, side), 6e4, np.float16))


@both_kernels
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("side", [1, 20])
def test_sums_of_16_bit_floats_do_not_stall(daemon, kernel, dtype, side):
    ones = np.ones((side, 8192), dtype)
    result = daemon.run("matmul", ones, ones.T, kernel=kernel)
    assert_exact(result.array, np.full((side, side), 8192, dtype))


@pytest.mark.parametrize("side", [1, 70])
def test_integers_do_not_pass_through_floats(daemon, side):
    a = np.full((side, side), 2**53 + 1)
    assert_exact(daemon.run("matmul", a, np.eye(side, dtype=np.int64)).array, a)


@pytest.mark.parametrize("side", [1, 20])
@pytest.mark.parametrize("k", [256, 65536])
def test_a_count_of_true_terms_does_not_wrap(daemon, side, k):
    a = np.ones((side, k), bool)
    assert_same_bits(daemon.run("matmul", a, a.T).array, np.ones((side, side), bool))


@pytest.mark.parametrize(("dtype", "kernel"), SOME_KERNELS)
def test_more_matrices_than_a_grid_is_deep(daemon, dtype, kernel):
    a, b = (np.full((65536, 1, 1), value).astype(dtype) for value in [2, 3])
    expected = np.full((65536, 1, 1), 6).astype(dtype)
    assert_exact(daemon.run("matmul", a, b, kernel=kernel).array, expected)


@pytest.mark.gpu
@pytest.mark.big
@both_kernels
def test_more_whole_tiles_than_a_grid_is_deep(daemon, kernel):
    a, b = operands("float32", (65537, 17, 4), (65537, 4, 17))
    assert_product(daemon.run("matmul", a, b, kernel=kernel).array, a, b)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_empty_sum_is_zero(daemon, dtype):
    daemon.run("matmul", np.ones((2, 1), dtype), np.ones((1, 2), dtype))  # leaves stale ones
    result = daemon.run("matmul", np.ones((2, 0), dtype), np.ones((0, 2), dtype))
    assert_same_bits(result.array, np.zeros((2, 2), dtype))


@both_kernels
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("m", "n"), [(3, 3), (70, 1), (1, 70), (70, 70)])
def test_nan_and_infinity_reach_only_their_own_sums(daemon, kernel, dtype, m, n):
    a, b = operands(dtype, (m, 9), (9, n))
    a[0, 0], a[-1, 1], b[1, -1] = np.inf, 0, np.nan
    b[0, 0] = 0  # infinity times zero is not a term to skip
    assert_product(daemon.run("matmul", a, b, kernel=kernel).array, a, b)


@both_kernels
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("side", [2, 40])
def test_subnormals_are_kept(daemon, kernel, dtype, side):
    a = np.full((side, side), 3 * np.finfo(dtype).smallest_subnormal, dtype)
    assert_exact(daemon.run("matmul", a, np.eye(side, dtype=dtype), kernel=kernel).array, a)


@pytest.mark.parametrize(
    ("left", "right"),
    [("int8", "uint8"), ("bool", "int16"), ("int32", "float32"), ("uint64", "int64")],
)
def test_types_are_promoted(daemon, left, right):
    a, b = sample(left, (5, 7), awkward=False), sample(right, (7, 3), awkward=False)
    assert_close(daemon.run("matmul", a, b).array, a @ b, atol=1e-12)


@both_kernels
@pytest.mark.parametrize(("m", "k", "n"), [(150, 300, 100), (2, 30_000, 3), (20, 4000, 20)])
def test_the_same_bits_under_load(daemon, kernel, m, k, n):
    a, b = operands("float32", (m, k), (k, n))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: daemon.run("matmul", a, b, kernel=kernel), range(8)))
    for result in results[1:]:
        assert_same_bits(result.array, results[0].array)


@pytest.mark.parametrize(("precision", "allowed"), [("split", 1e-6), ("tf32", 1e-3)])
def test_lower_precisions_on_small_matrices(daemon, precision, allowed):
    a, b = operands("float32", (96, 128), (128, 64))
    result = daemon.run("matmul", a, b, precision=precision).array
    assert result.dtype == np.float32
    assert relative_error(result, wide(a) @ wide(b)) < allowed


@pytest.mark.gpu
@pytest.mark.big
@pytest.mark.parametrize("precision", ["full", "split"])
@pytest.mark.parametrize("distribution", ["standard_normal", "random"])
def test_tensor_cores_are_as_accurate_as_float32(daemon, precision, distribution):
    draw = getattr(np.random.default_rng(2), distribution)
    a, b = draw((2, 2048, 2048), np.float32), draw((2, 2048, 2048), np.float32)
    result = daemon.run("matmul", a, b, precision=precision).array[:, ::128]
    rows = a[:, ::128]
    term_by_term = sum(rows[:, :, k, None] * b[:, None, k] for k in range(2048))
    expected = wide(rows) @ wide(b)
    assert relative_error(result, expected) <= 1.05 * relative_error(term_by_term, expected)


def scale_lines(a, b):
    exponents = np.random.default_rng(3).integers(-50, 50, len(a))
    return np.ldexp(a, exponents[:, None]), np.ldexp(b, exponents[: b.shape[1]])


def scale_along_k(a, b):
    exponents = np.resize([40, -40], len(b))
    return np.ldexp(a, exponents), np.ldexp(b, -exponents[:, None])


def pick_out_a_tiny_element(a, b):
    a[-1, -1] *= 1e-12
    return a, np.eye(*b.shape, dtype=np.float32)


def spoil(a, b):
    a[3, -1], b[0, -1] = np.inf, np.nan
    return a, b


@pytest.mark.gpu
@pytest.mark.big
@pytest.mark.parametrize(
    "distort",
    [
        scale_lines,
        scale_along_k,
        pick_out_a_tiny_element,
        spoil,
        pytest.param(lambda a, b: (np.ldexp(a, -135), np.ldexp(b, 100)), id="subnormal"),
        pytest.param(lambda a, b: (np.maximum(a, 0), b * (b[0] > 0)), id="zeros"),
    ],
)
def test_split_is_right_at_any_range(daemon, distort):
    m, k, n = SPLIT
    a, b = distort(*operands("float32", (m, k), (k, n)))
    assert_product(daemon.run("matmul", a, b, precision="split").array, a, b)


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "words"),
    [
        ((2, 3), (2, 3), ["2x3", "columns (3)", "rows (2)"]),
        ((3,), (4,), ["(3)", "(4)"]),
        ((2, 2, 2), (3, 2, 2), ["broadcast"]),
        ((), (2, 2), ["scalar"]),
    ],
)
def test_shapes_that_do_not_fit(daemon, a_shape, b_shape, words):
    with refused(400, "shape_mismatch", *words):
        daemon.run("matmul", np.ones(a_shape), np.ones(b_shape))


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("int32", {"kernel": "cublas"}),
        ("float64", {"precision": "split"}),
        ("float16", {"precision": "tf32"}),
        ("float32", {"precision": "tf32", "kernel": "tiled"}),
    ],
)
def test_options_that_do_not_apply(daemon, dtype, options):
    with refused(400, "bad_option", *options):
        daemon.run("matmul", np.ones((2, 2), dtype), np.ones((2, 2), dtype), **options)
