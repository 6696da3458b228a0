"""A remote array as an object: its attributes, operators, errors, text and copies."""

import copy
import math
import operator
import pickle
import subprocess
import sys

import numpy as np
import pytest

import arrayd
from arrayd.remote.calls import apply, upload
from harness import ROOT, assert_exact, assert_same_bits

pytestmark = pytest.mark.once

A = np.arange(1, 13, dtype="int32").reshape(3, 4)


@pytest.fixture(scope="module")
def gpu(daemon):
    with arrayd.connect(daemon.url) as client:
        yield client


def test_attributes_are_numpys(gpu):
    x = gpu.put(A)
    for view in [lambda a: a, lambda a: a.T, lambda a: a[1:, ::-2], lambda a: a[None].mT[0]]:
        ours, theirs = view(x), view(A)
        for name in ["shape", "dtype", "ndim", "size", "itemsize", "nbytes", "strides"]:
            assert getattr(ours, name) == getattr(theirs, name), name
        for name in ["C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE"]:
            assert ours.flags[name] == theirs.flags[name], name
    assert x.device is gpu and x.to_device(gpu) is x
    assert x.__array_namespace__(api_version="2025.12").__name__ == "arrayd.array_api"
    with pytest.raises(ValueError, match="2020"):
        x.__array_namespace__(api_version="2020.10")
    assert not any(hasattr(x, name) for name in ["iloc", "toarray", "keys", "mask"])


def test_a_scalar_stays_a_scalar(gpu):
    for convert in [lambda s: s.astype(float), lambda s: s.copy(), lambda s: s.T]:
        total = first = convert(gpu.put(A).sum())
        total += 1
        assert (float(first), float(total)) == (78, 79)
    assert set(gpu.put(A)[0] // 2) == {0, 1, 2}
    with pytest.raises(TypeError, match="unhashable"):
        hash(gpu.put(A))


def test_none_is_compared_with_each_element(gpu):
    for compare in [operator.eq, operator.ne]:
        assert_exact(compare(gpu.put(A), None).numpy(), compare(A, None))


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.T + 1,
        lambda x: x.copy(order="F"),
        lambda x: copy.copy(x.T),
        lambda x: x[:, [0, 2]],
        lambda x: x[:, x[0] > 1],
        lambda x: upload(A.T, x.device),
    ],
)
def test_what_depends_on_numpys_order_in_memory_is_refused(gpu, make):
    x = gpu.put(A)
    assert (x + 1).ravel("K").shape == (12,)  # a remembered answer, which must not be reused
    with pytest.raises(ValueError, match="write 'C' or 'F'"):
        make(x).ravel("K")
    for flatten in [np.ravel, lambda a: a.T.reshape(-1)]:
        result = make(x)
        vector, earlier = flatten(result), result + 0
        assert_exact(vector.numpy(), flatten(result.numpy()))
        vector[0] = -1
        assert int(vector[0]) == -1 and int(earlier.min()) > 0
        with pytest.raises(ValueError, match="may share memory"):
            result.numpy()
        result[0] = -2
        with pytest.raises(ValueError, match="may share memory"):
            vector.numpy()
    result = make(x).copy()
    result.ravel()[0] = -1
    assert int(result[0, 0]) == -1


@pytest.mark.parametrize("name", ["and_", "or_", "xor", "lshift", "rshift", "sub", "mod", "pow"])
def test_an_operator_in_all_its_forms(gpu, name):
    plain, in_place = getattr(operator, name), getattr(operator, "i" + name.rstrip("_"))
    x = gpu.put(A)
    for other in [3, np.int16(3), [1, 2, 3, 4], A[0]]:
        assert_exact(plain(x, other).numpy(), plain(A, other))
        assert_exact(plain(other, x).numpy(), plain(other, A))
    alias, earlier = x[1:], x + 0
    assert in_place(x, 3) is x
    assert_exact(alias.numpy(), plain(A, 3)[1:])
    assert_exact(earlier.numpy(), A)


@pytest.mark.parametrize(
    "compute",
    [
        lambda x: divmod(x, 5)[1] + divmod(50, x)[0],
        lambda x: +x,
        lambda x: x * -0.0,
        lambda x: x * complex(-0.0, math.inf),
        lambda x: x + np.float32(0.1),
        lambda x: x / 2 + 10**40,
        lambda x: (x > 5) ** 2,
        lambda x: (x > 5) ** 3,
        lambda x: x.astype("uint64") + (2**64 - 1),
        lambda x: x[x[:, 0].argmax()],
        lambda x: x[x[:, 0].argmax(), x[0].argmin()],
        lambda x: x[: x[0, 1]],
        lambda x: x[True, 1],
        lambda x: x[[x[0, 0], x[0, 1]]],
        lambda x: x[range(2), ...],
        lambda x: x[[]],
        lambda x: x.flat[2:9:3],
        lambda x: x.transpose(1, 0).compress([0, 1, 1], axis=0),
        lambda x: (x * 1j).view("float64")[:, 1::2],
        lambda x: x.nonzero()[1],
        lambda x: x.clip(3, max=7).repeat(x[0], axis=1),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_an_expression_is_numpys(gpu, compute):
    remote, expected = compute(gpu.put(A)), np.asarray(compute(A))
    assert (remote.shape, remote.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(remote.numpy(), expected, strict=True)
    assert (np.signbit(remote.numpy().real) == np.signbit(expected.real))[expected == 0].all()


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        (lambda x: x + x[:2], ValueError),
        (lambda x: x @ x, ValueError),
        (lambda x: x.reshape(5), ValueError),
        (lambda x: x.sum(axis=2), np.exceptions.AxisError),
        (lambda x: x.sum(axes=0), TypeError),
        (lambda x: x.astype("int8") + 128, OverflowError),
        (lambda x: (x / 2) & 1, TypeError),
        (lambda x: operator.itruediv(x, 2), TypeError),
        (lambda x: operator.iadd(x[0], x), ValueError),
        (lambda x: x[3], IndexError),
        (lambda x: x[0, 0, 0], IndexError),
        (lambda x: x[..., ...], IndexError),
        (lambda x: x[1.0], IndexError),
        (lambda x: x[[0, 3]], IndexError),
        (lambda x: x[x[0] > 0], IndexError),
        (lambda x: operator.setitem(x, x > 3, [1, 2]), ValueError),
        (lambda x: np.broadcast_to(x, (2, 3, 4)).fill(0), ValueError),
        (np.linalg.inv, np.linalg.LinAlgError),
        (lambda x: np.linalg.inv(x[:, :3] * 0), np.linalg.LinAlgError),
        (lambda x: np.linalg.cholesky(-x[:, :3]), np.linalg.LinAlgError),
    ],
)
def test_a_mistake_raises_numpys_error_at_the_call(gpu, mistake, kind):
    with pytest.raises(kind):
        mistake(A.copy())
    x = gpu.put(A)
    with pytest.raises(kind) as caught:
        mistake(x)
    assert isinstance(caught.value, arrayd.DaemonError) and "expr" not in str(caught.value)
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)
    assert_exact(x.numpy(), A)


def test_a_number_that_fits_does_not_vouch_for_one_that_does_not(gpu):
    x = gpu.put(A).astype("uint8")
    for fits, too_far in [(255, 256), (0, -1)]:
        assert (x + fits).dtype == np.uint8
        with pytest.raises(OverflowError):
            x + too_far
    assert [apply("numpy.arange", [0, 1, step], client=gpu).size for step in (0.5, 0.25)] == [2, 4]


def test_a_write_to_a_numpy_array_is_refused_and_not_lost(gpu):
    with pytest.raises(TypeError, match="NumPy array"):
        apply("numpy.copyto", [A.copy(), gpu.put(A)])


def test_writes_change_no_stored_array(gpu):
    x = gpu.put(A, "remote_written", ttl=60)
    x[0] = 0
    x.sort(axis=0)
    assert x.name is None and not x[0].any()
    assert_exact(gpu["remote_written"].numpy(), A)


def test_a_scalar_is_a_value_and_not_a_view(gpu):
    x = gpu.put(A)
    first = total = x[0, 0]
    total += 0.5
    x[0, 0] = 7
    assert (float(first), float(total)) == (1, 1.5)
    row = x[x[:, 0].argmax()]  # but it is a basic index
    row[0] = -1
    assert int(x[2, 0]) == -1


def test_conversions(gpu):
    x = gpu.put(A)
    assert (complex(x[0, 1]), "abc"[x[0, 1]], round(x.mean()), f"{x.mean():.2f}") == (
        2,
        "c",
        6,
        "6.50",
    )
    assert (x.item(5), x.item(1, 2), x.tolist(), x.tobytes()) == (6, 7, A.tolist(), A.tobytes())
    assert 12 in x and 13 not in x and x != "auto"
    for convert in [float, operator.index, hash, lambda x: len(x.sum()), lambda x: iter(x.sum())]:
        with pytest.raises(TypeError):
            convert(x)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(x)
    small = x + 1
    np.asarray(small)[:] = 0  # which is a copy
    assert_exact(np.from_dlpack(small.T), A.T + 1)
    with pytest.raises(BufferError):
        small.__dlpack__(copy=False)


@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (2000,), (7, 300), (2, 40, 50)])
@pytest.mark.parametrize("dtype", ["float32", "int64", "bool"])
def test_text_is_numpys(gpu, shape, dtype):
    a = (np.arange(math.prod(shape)).reshape(shape) % 1999 / 4).astype(dtype)
    x = gpu.put(a)
    assert str(x) == str(a)
    numbers = np.array2string(np.asarray(a), separator=", ", prefix="RemoteArray(")
    assert repr(x).startswith(f"RemoteArray({numbers}")
    assert ("dtype=" in repr(x)) == ("dtype=" in repr(np.asarray(a)))


def test_copies_and_pickles(gpu, start_daemon):
    x = gpu.put(A)[::-1]
    copies = [copy.copy(x), copy.deepcopy({"x": x})["x"], pickle.loads(pickle.dumps(x))]
    copies.append(x.to_device(arrayd.connect(start_daemon().url)))
    x[:] = 0
    for each in copies:
        assert_exact(each.numpy(), A[::-1])
    assert [each.device == gpu for each in copies] == [True, True, True, False]
    with pytest.raises(ValueError, match="another client"):
        x + copies[-1]


def test_a_pickle_has_no_token(start_daemon):
    daemon = start_daemon(tokens={"alice": "a-token-that-is-long-enough"})
    x = arrayd.connect(daemon.url, token=daemon.token).put(A)
    assert daemon.token.encode() not in pickle.dumps(x)


def test_clients_of_one_daemon_are_one_device(gpu, daemon):
    other = arrayd.connect(daemon.url)
    assert other == gpu and len({other, gpu}) == 1
    assert_exact((gpu.put(A) + other.put(A)).numpy(), 2 * A)


def test_an_upload_has_the_values_of_that_moment(gpu):
    for size in [3, 3000, 300_000]:  # kept here, sent with the first job, and sent at once
        a = np.arange(size, dtype=">f8")[::-1]
        x = upload(a, gpu)
        expected, a[:] = a.astype(float), 0
        assert_same_bits(x.numpy(), expected)


def test_bfloat16_needs_no_package_until_it_is_fetched(daemon):
    script = f"""if True:
        import sys
        sys.modules["ml_dtypes"] = None
        import arrayd
        x = arrayd.connect({daemon.url!r}).put([1.5, 2]).astype("bfloat16")
        print(x[::-1] * 2, (x + x).astype("float32").tolist())
        x.numpy()
    """
    environment = {"PYTHONPATH": ":".join([str(ROOT / "client/python"), *sys.path])}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=False
    )
    assert done.stdout == "[4. 3.] [3.0, 4.0]\n" and "install ml_dtypes" in done.stderr
