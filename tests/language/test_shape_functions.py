"""The functions that create, convert, arrange and join arrays, against NumPy."""

import numpy as np
import pytest

from harness.arrays import sample
from harness.client import refused
from harness.programs import assert_all_like_numpy, assert_like_numpy, used_operands

OPERANDS = {
    "v": sample("float32", 7),
    "w": np.array([3, -1, 4, 1, 5], np.int16),
    "m": sample("int32", (3, 4)),
    "f": np.arange(12.0).reshape(3, 4) ** 1.5,
    "t": sample("float16", (2, 3, 4)),
    "b": np.array([True, False, True]),
    "z": np.zeros((0, 3), np.uint8),
}

CREATING = """
np.zeros(3); np.zeros((2, 0), int); np.ones((), bool); np.ones([2, 3], "f4", order="F")
np.empty(m.shape).shape; np.zeros(w[2:4]); np.full(3, 7); np.full((2, 2), 1.5, np.int8)
np.full(2, np.nan); np.full((2, 7), v); np.full(2, 2**62); np.full(2, 1e9, np.float16)
np.full(2, v[0]); np.full(2, 5, bool); np.full(2, 2**63); np.full_like(m, 2.7); np.zeros_like(t)
np.ones_like([1, 2]); np.ones_like(b, float, shape=(2, 2)); np.empty_like(z); np.zeros_like(v[0])
np.arange(5); np.arange(2, 9, 3); np.arange(1, 0, -0.25); np.arange(3, dtype="f4"); np.arange(w[0])
np.arange(0); np.arange(stop=3); np.arange(5, step=2); np.linspace(0, 1); np.linspace(2, 3, 1)
np.linspace(0, 1, 0); np.linspace(0, 5, 4, False); np.linspace(-3, 7, 4, dtype=int)
np.linspace(np.float32(0), 1, 5); np.linspace(w, 9, 3, axis=1)
np.linspace(0, 1, 5, retstep=True)[1]; np.linspace([0, 1], [0, 2], 3); np.logspace(0, 2, 5)
np.logspace(0, 3, 4, base=2, dtype=int); np.geomspace(1, 1000, 4); np.geomspace(-8, -1, 4)
np.geomspace([1, 2], 9, 3, False, axis=1); np.eye(3); np.eye(2, 4, 1, int); np.eye(3, k=-1)
np.eye(0); np.identity(2, bool); np.tri(3, 4, -1); np.tril(m); np.triu(t, 1); np.triu(v)
np.tril(z, -1); np.diag(w); np.diag(w, 2); np.diag(b, -1); np.diag(m, 1); np.diag(m, -5)
np.diagflat(m[:2, :2]); np.vander(w); np.vander(f[0], 3, True); np.meshgrid(w, [1, 2])
np.meshgrid(w, w[:2], w[:3], indexing="ij"); np.meshgrid(v, b)[1]; np.meshgrid(w, v, sparse=True)[0]
np.indices((2, 3)); np.indices((2, 3), sparse=True)[1]
np.fromfunction(lambda i, j: i * 10 + j, (2, 3), dtype=int)
np.fromiter((i for i in range(4)), "f4"); np.mgrid[:3]; np.mgrid[0:2, 1:2:0.5]; np.ogrid[:2, :3][0]
np.r_[1:4, 0, w]; np.r_[v, 1.5]; np.r_[1, 2]; np.c_[m, b]; np.c_[w, w]; m[np.s_[1:, ::2]]
"""

CONVERTING = """
np.array([1, 2.5]); np.array([[True], [False]]); np.array([v, v]); np.array([w[0], 1])
np.array([[v[0], 1], [2, 3]]); np.array(3, ndmin=2); np.array([]); np.array(range(3), float)
np.asarray(m, "f8"); np.array([w[i % 5] for i in range(300)]); np.ascontiguousarray(m.T)
np.ascontiguousarray(3); np.asfortranarray(m); np.astype(w, np.uint8); f.astype(int)
w[0].astype("f4"); np.shape([[1, 2]]); np.ndim(3); np.size(t, 1); np.isscalar(v[0])
np.isscalar(v[0, ...]); m.tolist(); z.T.tolist(); t[1].tolist(); m.item(5); m.item(1, 2)
w[1].item(); t.nbytes; t.itemsize; v.real; v.imag; t.mT; m.flatten("F"); m.T.flat[3]; m.flat[2:9:2]
np.array(m.T.flat); m.view(); np.from_dlpack(m); np.float32(3); np.double([1]); np.intp(2.5)
w.dtype.type(3); [x for x in m.flat]; np.pi; np.e; np.euler_gamma; v[:, np.newaxis]
np.dtype("i2").itemsize; m.dtype.kind == "i"; np.dtype(float).name == "float64"
np.zeros(1, np.result_type(v, 1.0, np.int8)); np.zeros(1, np.promote_types("u1", "i1"))
np.can_cast("i8", "f8"); np.can_cast("i4", "f4"); np.can_cast("f8", "f2", "same_kind")
np.can_cast("i1", "u8", "same_kind"); np.issubdtype(m.dtype, np.integer)
np.issubdtype(bool, np.number); np.issubdtype(v.dtype, float); np.issubdtype(np.floating, np.number)
np.isdtype(v.dtype, ("bool", "real floating")); np.isdtype(np.int8, "unsigned integer")
np.iinfo(np.int8).min; np.iinfo("u8").max; np.iinfo(int).bits; isinstance(m, np.ndarray)
isinstance(w[0], np.integer)
"""

ARRANGING = """
np.reshape(m, (2, -1)); m.reshape(4, 3, order="F"); t.reshape([-1]); np.reshape(3, (1, 1))
m.T.ravel(); np.ravel(m, "F"); np.ravel(m.T, "K"); np.ravel(2); np.copy(m); t.transpose(1, 0, 2)
t.transpose(); np.permute_dims(t, (2, 0, 1)); t.swapaxes(0, -1); np.moveaxis(t, 0, -1)
np.moveaxis(t, (0, 1), (2, 0)); np.matrix_transpose(t); np.expand_dims(m, (0, -1))
np.expand_dims(v[0], 0); m[None, :1].squeeze(); np.squeeze(m[None, :1], 1); np.atleast_1d(1)
np.atleast_2d(v); np.atleast_3d(v); np.atleast_3d(m); np.broadcast_to(b, (2, 3))
np.broadcast_to(1, 0); np.broadcast_shapes((2, 1), 3, ()); np.broadcast_arrays(m, m[:, :1])
np.flip(t); np.flip(t, (0, 2)); np.fliplr(m); np.flipud(m); np.rot90(m); np.rot90(m, 2)
np.rot90(t, -1, (2, 0)); np.roll(m, 5); np.roll(m, -1, 1); np.roll(z, 1, 0)
np.roll(t, (1, 2), (1, 2)); np.roll(m, (1, 2), 1); np.tile(w, 2); np.tile(w, (2, 1, 2))
np.tile(t, 2); np.tile(3, 2); np.tile(m, (0, 1)); np.repeat(m, 2); m.repeat(2, 0)
np.repeat(m, [1, 0, 3], 0); np.repeat(7, 3); np.repeat(z, 2, 1); np.repeat(b, b)
np.resize(w, (3, 4)); np.resize(z, 2); np.take(m, [1, -1]); m.take([[0], [2]], 1); np.take(w, 2)
np.take(w, [-7, 9], mode="wrap"); np.take(w, [-7, 9], mode="clip")
np.take_along_axis(f, np.argsort(-f, axis=1), 1); np.take_along_axis(m, np.array([[2, 0, 1, 1]]), 0)
np.take_along_axis(m, w, None); m.diagonal(); np.diagonal(t, 1, 2, 0); np.diagonal(t, -1, 1, 2)
np.lib.stride_tricks.sliding_window_view(v, 3)
np.lib.stride_tricks.sliding_window_view(t, (2, 2), (2, 1)); np.unravel_index([1, 11], (3, 4))
np.unravel_index(7, t.shape, "F"); np.diag_indices(2)
np.ravel_multi_index(([0, 2], [1, 3]), (3, 4)); np.ravel_multi_index((5, -1), (3, 4), "wrap", "F")
m[np.ix_(b, [3, 0])]; np.triu_indices(3, 1); np.tril_indices(2, 0, 3); np.triu_indices_from(m)
np.apply_along_axis(lambda x: x[0] - x[-1], 0, f); np.apply_along_axis(np.diag, 1, t)
np.vectorize(lambda x, y: x if x > y else y)(w, 2); np.vectorize(lambda x: x / 2, [int])(w)
list(np.ndindex(2, 2)); [x * i[1] for i, x in np.ndenumerate(f)]
"""

JOINING = """
np.concatenate([v, w]); np.concatenate((m, m), 1); np.concatenate([m, v], axis=None); np.concat(t)
np.concatenate([w, [1]]); np.concatenate([w, w], dtype="f4"); np.concatenate([w] * 300 + [v])
np.stack([m, f], -1); np.stack([1, 2]); np.vstack([m, m[0]]); np.vstack([z, b]); np.hstack([v, 1])
np.hstack([m, m]); np.dstack([m, m]); np.column_stack([b, m]); np.block([[m, m], [f, f]])
np.block([1, w]); np.append(v, 1.0); np.append(m, m, 0); np.append([], w); np.delete(w, -1)
np.delete(m, [0, 0, 2], 1); np.delete(m, np.s_[::2]); np.delete(w, slice(3, 1)); np.delete(m, b, 0)
np.delete(w, []); np.delete(w, w[3]); np.insert(w, 1, 9.5); np.insert(w, -1, [7, 8])
np.insert(w, [5, 0, 0, -2], [6, 7, 8, 9]); np.insert(m, 0, 1, axis=1); np.insert(m, 1, [7, 8, 9], 1)
np.insert(m, [1], [[7], [8], [9]], 1); np.insert(m, slice(0, 2), 0, 0); np.split(m, 2, 1)
np.split(v, [2, 9])[1]; np.array_split(v, 3)[1]; np.choose([1, 0, 1], [b, 7])
np.choose(w, [w, 1, 2], mode='clip'); np.hsplit(m, 4); np.vsplit(m, 3); np.dsplit(t, 2)
np.unstack(t, axis=1); np.pad(m, 1); np.pad(v, (2, 0), constant_values=np.nan); np.pad(z, 1)
np.pad(w, 0); np.pad(m, ((1, 0), (2, 1)), constant_values=((1, 2), (3, 4)))
np.pad(m, (2, 9), "edge"); np.pad(m, (7, 9), "wrap"); np.pad(m, (7, 9), "reflect")
np.pad(m, (1, 2), "wrap"); np.pad(m, (2, 1), "reflect"); np.pad(m, (1, 2), "symmetric")
np.pad(m, (7, 9), "symmetric"); np.pad(w[:1], 2, "reflect")
np.pad(f, 2, "linear_ramp", end_values=(1, 2)); np.pad(w, 3, "linear_ramp"); np.pad(m, 1, "maximum")
np.pad(w, 1, "mean", stat_length=(2, 3)); np.pad(f, 1, "minimum", stat_length=2)
"""

METHODS = """
b.all(); m.any(0); f.argmax(1); w.argmin(); w.argsort(); w.argpartition(1)[1]
(w % 2).choose([7, 8]); f[1, 0].is_integer()
w.cumprod(); m.cumsum(1); f.dot(f.T); t.max((0, 1)); f.mean(0, keepdims=True); w.min(); b.nonzero()
w.prod(); f.round(1); f[0].searchsorted(2); f.std(ddof=1); m.sum(1, np.int8); f.trace(); f.var()
w.clip(max=2); w.clip(0, 3); m.compress(b, 0); v.conj(); f.sum(0, out=np.zeros(4))
np.add.reduce(w, dtype="f4"); np.maximum.reduce(z, initial=3); np.pad(w, 1, "median")
"""

UFUNCS = """
np.add.reduce(m); np.multiply.reduce(f, 1, keepdims=True); np.maximum.reduce(t, (0, 2))
np.minimum.reduce([w, -w]); np.logical_and.reduce([b, b]); np.logical_or.reduce(m, None)
np.bitwise_or.reduce(m, 1); np.bitwise_xor.reduce(m, None); np.bitwise_and.reduce(z)
np.fmax.reduce(v); np.logical_xor.reduce(w); np.fmin.reduce(f, initial=2); np.add.accumulate(w)
np.add.accumulate(b); np.multiply.accumulate(f, 1); np.maximum.accumulate(v)
np.logical_and.accumulate(b); np.bitwise_xor.accumulate(m, 1); np.fmax.accumulate(v)
np.add.accumulate(w, dtype="i1"); np.subtract.outer(w, m); np.less.outer(w, 2)
np.add(w, 1, dtype="f4"); np.less(w, 2.5, dtype=bool); np.sqrt(f, dtype="f4")
np.divide(w, w - 1, out=np.zeros(5), where=w != 1); np.add(w, [1], np.ones(5))
np.multiply(f, 2, out=(np.zeros((2, 3, 4), "f4"),))
"""


@pytest.mark.parametrize(
    "table",
    [CREATING, CONVERTING, ARRANGING, JOINING, METHODS, UFUNCS],
    ids=["creating", "converting", "arranging", "joining", "methods", "ufuncs"],
)
def test_functions_match_numpy(daemon, table):
    expressions = [part for line in table.strip().splitlines() for part in line.split("; ")]
    assert_all_like_numpy(daemon, [f"np.asarray({e})" for e in expressions], **OPERANDS)


def test_limits_of_floats(daemon):
    fields = "eps epsneg max min tiny smallest_subnormal resolution bits precision nmant minexp"
    expressions = [f"np.finfo('f{n}').{field}" for n in (2, 4, 8) for field in fields.split()]
    assert_all_like_numpy(daemon, expressions, tolerance=0)


WRITES = [
    "m.fill(3); v.sort(); f.T.sort(axis=0); w.partition(2); m, v, f, w[2]",
    "m.put([0, -1, 5], [7, 8]); np.put(f.T, [1, 20], 0, mode='clip'); m, f",
    "m.flat[::5] = [1, 2]; f.T.flat[3] = -1; m, f",
    "x = np.arange(60).reshape(6, 10).T; x.flat[[7, -1]] = [1, 2]; x.flat[50:3:-9] = 0; "
    "x.flat[-2] = 3; x, x.flat[[[8], [-3]]], x.flat[::11], x.flat[5:2], x.item(-7)",
    "np.put_along_axis(f, np.array([[0], [3], [1]]), 9, 1); np.put_along_axis(m, w, 0, None); f, m",
    "np.copyto(f, m[0], where=f > 9); np.copyto(w, 3); f, w",
    "np.putmask(f, f > 9, [1, 2, 3]); np.place(m, f > 2, [1, 2]); f, m",
    "np.fill_diagonal(m, [1, 2]); np.fill_diagonal(f.T, 0); m, f",
    "x = np.zeros((7, 3)); np.fill_diagonal(x, 1, True); y = np.ones((2, 2, 2)); "
    "np.fill_diagonal(y, 5); x, y",
    "np.add.at(w, [0, 0, -1], 2); np.subtract.at(f, ([0, 0], [1, 1]), [1, 2]); w, f",
    "np.maximum.at(f, (slice(None), [0, 0]), [7, 9]); np.multiply.at(w, w > 1, w[0]); f, w",
    "np.add.at(w, slice(2), 1); np.logical_or.at(b, [1, 1], [True, False]); w, b",
    "x = np.zeros((40, 3)); np.add.at(x.T, (1, [5, 5, 9]), 1); x",
    "with np.errstate(divide='ignore'):\n  x = 1 / f\nnp.set_printoptions(precision=2)\nx",
]


@pytest.mark.parametrize("program", WRITES)
def test_functions_that_write(daemon, program):
    assert_like_numpy(daemon, program, **OPERANDS)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("concatenate(w[:1], w[1:2], axis=0)", np.int16([3, -1])),
        ("full(shape=2, value=3, dtype='int8')", np.int8([3, 3])),
        ("eye(n=1, dtype='float32')", np.float32([[1]])),
        ("arange(start=1, stop=4, step=2)", np.int64([1, 3])),
        ("reshape(w[:2], shape=(2, 1))", np.int16([[3], [-1]])),
        ("astype(take(w, 0), dtype='uint8')", np.uint8(3)),
    ],
)
def test_released_forms(daemon, program, expected):
    (result,) = daemon.eval(program, **used_operands(program, OPERANDS)).outputs.values()
    np.testing.assert_array_equal(result, expected, strict=True)


def test_a_requests_list_stays_exact(daemon):
    large = 2**62 + 1
    program = (
        "np.append(ids, new), np.vstack([ids, new]), np.stack([ids, new]), np.r_[ids, new], "
        "np.column_stack([ids, new]), np.insert(ids, 1, new), np.concatenate([ids] + [new] * 300), "
        "np.append(ids, np.tile(new, 2)), np.array(new, int), new.astype(int)"
    )
    result = daemon.run_json("eval", expr=program, ids=np.int64([1]), new=[large])
    for name, output in result.outputs.items():
        assert (output.dtype, output.flat[-1]) == (np.int64, large), name


def test_a_requests_whole_floats_serve_as_integers(daemon):
    program = "np.delete(w, i), np.repeat(w[:2], i), np.zeros(i), np.unravel_index(i, (2, 2))[0]"
    result = daemon.run_json("eval", expr=program, w=OPERANDS["w"], i=[2, 1])
    expected = [[3, 1, 5], [3, 3, -1], [[0], [0]], [1, 0]]
    assert [output.tolist() for output in result.outputs.values()] == expected


REFUSALS = [
    ("np.zeros(-1)", "bad_option", "negative"),
    ("np.zeros(3, 'U3')", "type_mismatch", "'U3'"),
    ("np.full(2, 300, np.int8)", "bad_value", "300"),
    ("np.array([v, w])", "shape_mismatch", "one shape"),
    ("np.asarray(m, float, copy=False)", "bad_value", "copy"),
    ("m.T.reshape(-1, copy=False)", "bad_value", "copy"),
    ("(m.T * 2).ravel('K')", "bad_option", "'C' or 'F'"),
    ("f.astype(int, casting='safe')", "type_mismatch", "casting"),
    ("m.view('f4')", "type_mismatch", "astype"),
    ("np.squeeze(m, 0)", "shape_mismatch", "length 1"),
    ("np.moveaxis(m, 2, 0)", "bad_option", "axis 2"),
    ("np.flip(m, (0, -2))", "bad_option", "repeated"),
    ("np.broadcast_to(m, (4,))", "shape_mismatch", "broadcast"),
    ("np.repeat(w, w)", "bad_value", "negative"),
    ("np.concatenate([v, v], dtype=int)", "type_mismatch", "astype"),
    ("np.stack(x for x in m)", "type_mismatch", "list"),
    ("np.split(w, 2)", "shape_mismatch", "array_split"),
    ("np.insert(w, 6, 0)", "bad_index", "range"),
    ("np.insert(w, [-6], 0)", "bad_index", "range"),
    ("np.delete(w, [5])", "bad_index", "range"),
    ("np.choose([-1], [1, 2])", "bad_index", "range"),
    ("np.unravel_index(-1, (2, 2))", "bad_index", "range"),
    ("np.pad(w, 1, 'edge', constant_values=1)", "bad_option", "edge"),
    ("np.geomspace(0, 1)", "bad_value", "0"),
    ("np.put([1, 2], 0, 1)", "type_mismatch", "must be an array"),
    ("np.copyto(w, 0.5)", "type_mismatch", "astype"),
    ("np.subtract.reduce(w)", "bad_expression", "sum"),
    ("np.add.at(w, [0], 0.5)", "type_mismatch", "astype"),
    ("np.power.at(w, [0])", "bad_expression", "values"),
    ("np.add(v, 1, dtype=int)", "type_mismatch", "astype"),
    ("np.divide(w, 2, dtype=int)", "type_mismatch", "astype"),
    ("np.seterr(all='raise')", "bad_option", "isfinite"),
    ("list(m.T.flat)", "type_mismatch", "ravel"),
]


@pytest.mark.parametrize(("program", "code", "word"), REFUSALS)
def test_refusals(daemon, program, code, word):
    with refused(400, code, word):
        daemon.eval(program, **used_operands(program, OPERANDS))
