"""What remote arrays send, compute, keep and free, with nobody managing it."""

import contextlib
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import arrayd
from arrayd.remote import effects, graph
from arrayd.remote.calls import apply, upload
from arrayd.wire import form_of
from harness import assert_exact, wait_until

pytestmark = pytest.mark.once

V = np.arange(2000.0)  # too large to be kept in the client


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(unix=True)


@pytest.fixture
def gpu(daemon):
    with arrayd.connect(daemon.url) as client:
        yield client


@contextlib.contextmanager
def requests_of(gpu):
    """A list of the path and the body of each job that is sent."""
    requests, send = [], gpu._transport.run_job

    def record(method, path, fields, *settings):
        requests.append((path, b"".join(map(bytes, form_of(fields).after(b"")))))
        return send(method, path, fields, *settings)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpu._transport, "run_job", record)
        yield requests


def count_in(requests, text):
    """How often a text was in the programs that were computed."""
    return sum(body.count(text) for _, body in requests if b"dry_run" not in body)


def stored_bytes(daemon):
    return daemon.get("/v1/arrays").json["bytes"]


def test_a_small_read_is_one_request_that_stores_nothing(daemon, gpu):
    x = gpu.put(V)
    float(x.sum())
    with requests_of(gpu) as requests:
        assert (x.sum().shape, float(x.sum())) == ((), V.sum())
    assert [path for path, _ in requests] == ["/v1/eval"]
    small_streams = daemon.get("/v1/info").json["streams"]["small"]  # which are numbered first
    assert int(gpu._thread.metadata["stream"]) < small_streams


def test_new_numbers_and_bounds_cost_no_requests(gpu):
    def eliminate(a, total):
        for i in range(len(a) - 1):
            a[i + 1 :, i:] -= np.outer(a[i + 1 :, i] / a[i, i], a[i, i:])
            a[i, i] = i + 100.5
            total = total + (a[i, : i + 1] * i).clip(0, i / 3).sum() + a[[i, 0], i:].max()
        return total

    a = np.random.default_rng(0).random((80, 80)) + 80 * np.eye(80)
    x = gpu.put(a)
    with requests_of(gpu) as requests:
        total = eliminate(x, 0)
    assert len(requests) < 60
    np.testing.assert_allclose(float(total), eliminate(a, 0))
    np.testing.assert_allclose(x.numpy(), a, atol=1e-12)


def test_a_list_s_length_is_not_taken_for_an_array_s(gpu):
    x = gpu.put(V)
    for function in [
        lambda a: a[:, None] + [1, 2, 3],
        lambda a: np.outer(a, (1, 2, 3)),
        lambda a: np.where(a[:, None] > 1, [1, 2, 3], 0),
    ]:
        for length in [3, 5]:
            assert function(x[:length]).shape == function(V[:length]).shape
    x[:3] = [x[0], x[1], x[2]]
    with pytest.raises(ValueError, match="broadcast"):
        x[:4] = [x[0], x[1], x[2]]


def test_the_memory_of_signatures_is_bounded(gpu, monkeypatch):
    monkeypatch.setattr(effects, "_MOST_REMEMBERED", 4)
    x = gpu.put(V)
    assert [x[: 2 * n].reshape(n, 2).shape[0] for n in range(20)] == list(range(20))
    assert len(gpu._effects._by_signature) <= 4 and len(gpu._effects.lone_arrays) <= 4


def test_a_long_loop_runs_in_flat_memory(gpu, daemon):
    def heat(u, history):
        for step in range(10_000):
            u[1:-1] += 0.25 * (u[2:] - u[1:-1])
            u = u * 0.999
            if step % 100 == 0:
                history.append((u * u).sum())
            if step % 1000 == 999:
                yield u

    expected, history = [], []
    for ours, theirs in zip(heat(gpu.put(V), history), heat(V.copy(), expected), strict=True):
        assert sum(isinstance(each, graph.Call) for each in gc.get_objects()) < 400
        assert sum(each["bytes"] for each in gpu.arrays()) <= 4 * V.nbytes
        assert_exact(ours.numpy(), theirs)
    np.testing.assert_allclose(gpu.fetch(*history), expected)


def test_a_loop_that_reads_at_every_step_sends_nothing_else(gpu):
    x = gpu.put(V)
    with requests_of(gpu) as requests:
        for _ in range(50):
            y = x
            for _ in range(10):
                y = y + 1
            assert float(y.sum()) == (V + 10).sum()
    assert sum(b"dry_run" not in body for _, body in requests) == 50


def test_a_loop_s_steps_have_one_text(gpu):
    x = gpu.put(V)
    with requests_of(gpu) as requests:
        for _ in range(3):
            x = x * 0.5
            assert float(x.sum()) > 0
    bodies = [body for _, body in requests if b"dry_run" not in body]
    assert len(bodies) == 3 and len({body.partition(b'name="expr"')[2] for body in bodies}) == 1


def test_an_output_is_stored_under_another_name(gpu):
    values, indices = gpu.topk(V, 1, store="values:best")
    assert (values.name, float(values[0]), indices.tolist()) == ("best", 1999, [1999])


def test_a_loop_does_not_keep_its_operands(gpu):
    batch, total = np.ones(2**20), 0
    for _ in range(24):
        total = total + gpu.put(batch).sum()
        assert len(gpu.arrays()) <= 10
    assert float(total) == 24 * batch.size


def test_a_checkpoint_stores_no_huge_temporary(gpu):
    x, total = gpu.put(V[:200]), 0
    with requests_of(gpu) as requests:
        for _ in range(300):
            total = total + abs(x[:, None] - x).sum()
    assert count_in(requests, b"abs(") > 250 and not any("store" in path for path, _ in requests)


def test_nothing_is_computed_or_sent_twice(gpu):
    def loss_and_gradient(a):
        shared = np.exp(a / 2000)
        return shared.sum(), shared * 2

    with requests_of(gpu) as requests:
        x = upload(V, gpu)
        root = np.sqrt(x)
        loss, gradient = loss_and_gradient(root + x)
        values, indices = gradient.topk(3)
        for each in [loss, gradient, root, root + x, values, indices, loss, root[5], gradient]:
            each.numpy()
        gpu["kept"] = cubed = x**3
        cubed.numpy()
    assert [count_in(requests, text) for text in [b"exp(", b"sqrt(", b"topk(", b"**"]] == [1] * 4
    assert count_in(requests, V.tobytes()) == 1


def test_a_shape_that_values_decide_takes_one_job(gpu):
    x = gpu.put(V % 700)
    with requests_of(gpu) as requests:
        values, counts = np.unique(x, return_counts=True)
        assert (values.shape, int(counts.sum()), float(values[-1])) == ((700,), 2000, 699)
    assert count_in(requests, b"unique(") == 1
    pieces = np.split(x, upload(np.arange(1, 100), gpu))
    pieces[50][:] = -1
    assert len(pieces) == 100 and float(x[50]) == -1
    assert [each.item() for each in np.nonzero(gpu.put(np.ones((1,) * 6)))] == [0] * 6


def test_random_values_never_change(gpu):
    for size in [5, 5000]:
        x = apply("numpy.random.normal", [], {"size": size}, client=gpu)
        doubled, other = x * 2, apply("numpy.random.normal", [], {"size": size}, client=gpu)
        gpu["doubled"] = doubled + 0
        assert_exact(gpu["doubled"].numpy(), 2 * x.numpy())
        assert not (x == other).any()


def test_printing_fetches_only_what_is_shown(gpu):
    x = apply("numpy.broadcast_to", [gpu.put(V), (2**30, 2000)])
    assert str(x) == str(np.broadcast_to(V, x.shape))


def test_hundreds_of_arrays(gpu, daemon):
    for size in [3, 600]:
        x = gpu.put(V[:size])
        arrays = [x + number for number in range(300)]
        expected = V[:size] + np.arange(300)[:, None]
        assert_exact(np.array(gpu.fetch(*arrays)), expected)
        assert_exact(np.stack(arrays).numpy(), expected)
        total = x + expected * 0
        np.stack(arrays, out=total)
        assert_exact(total.numpy(), expected)
        assert_exact(sum(arrays).numpy(), expected.sum(axis=0))
    rows = [row.copy() for row in np.unstack(gpu.put(expected) * 1)]
    assert_exact(np.concatenate(rows).numpy(), expected.ravel())
    del x, arrays, rows, total
    wait_until(lambda: stored_bytes(daemon) == 0)


def test_a_list_of_thousands_is_joined(gpu):
    expected = np.arange(12_000).reshape(6000, 2)
    rows = list(gpu.put(expected))
    assert_exact(np.stack(rows, 1).numpy(), expected.T)
    assert_exact(np.hstack(rows).numpy(), expected.ravel())
    assert_exact(apply("numpy.asarray", [rows, float]).numpy(), expected.astype(float))


def test_more_arrays_than_a_request_takes_are_joined_when_the_call_is_a_known_one(gpu):
    x = gpu.put(V)
    assert_exact(apply("numpy.concat", [[x + 0] * 200]).numpy(), np.tile(V, 200))
    parts = [x + number for number in range(200)]
    for start in range(0, 200, 50):
        gpu.fetch(*parts[start : start + 50])
    assert_exact(apply("numpy.concat", [parts]).numpy(), (V + np.arange(200)[:, None]).ravel())


def test_dropping_never_waits_for_the_daemon(gpu, daemon, monkeypatch):
    x, senders, send = gpu.put(V), [], gpu._transport.try_delete
    monkeypatch.setattr(
        gpu._transport,
        "try_delete",
        lambda deletions: senders.append(threading.current_thread()) or send(deletions),
    )
    del x
    wait_until(lambda: stored_bytes(daemon) == 0)
    assert senders and threading.current_thread() not in senders


def test_an_error_in_values_is_raised_where_they_are_read(gpu):
    x = gpu.put(V)
    shared = x + 1
    bad, good = shared[(x + 1).astype(int)], shared * 2
    del shared
    assert_exact(good.numpy(), 2 * V + 2)
    for _ in range(700):  # past two checkpoints
        good, bad = good + 1, bad + 1
    assert float(good[0]) == 702
    for _ in range(2):
        with pytest.raises(IndexError, match=r"^an array has an index that is out of range"):
            bad.numpy()


def test_a_full_store_only_stops_results_from_being_kept(start_daemon):
    gpu = arrayd.connect(start_daemon("--max-stored", "20K").url)
    x = gpu.put(V)
    doubled = x * 2
    assert float(doubled.sum()) == 2 * V.sum()
    for _ in range(400):
        doubled = doubled + 1
    assert_exact(doubled.numpy(), 2 * V + 400)
    assert_exact(x[x > 0].numpy(), V[1:])
    assert_exact(np.linalg.inv(np.diag(x[:40] * 0 + 2)).numpy(), np.eye(40) / 2)
    large = np.ones(2**18)
    assert float((x[0] + large).sum()) == large.size


def test_a_chain_that_is_too_much_for_one_job_is_split(start_daemon):
    gpu = arrayd.connect(start_daemon("--gpu-memory", "16M").url)
    names = [f"block{number}" for number in range(12)]
    for name in names:
        gpu[name] = np.ones(2**18)
    blocks = [gpu[name] for name in names]  # which do not fit on the device together
    assert float(sum(block.sum() for block in blocks)) == 12 * 2**18


def test_what_was_dropped_makes_room_at_once(start_daemon):
    gpu = arrayd.connect(start_daemon("--max-stored", "20K").url)
    assert all(gpu.put(V).shape == V.shape for _ in range(50))


def test_an_interrupted_job_loses_nothing_and_leaves_nothing(gpu, daemon):
    x, send = gpu.put(V), gpu._transport.run_job

    def interrupted(*arguments, **settings):
        send(*arguments, **settings)
        raise KeyboardInterrupt

    x += 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpu._transport, "run_job", interrupted)
        with pytest.raises(KeyboardInterrupt):
            x.numpy()
    wait_until(lambda: stored_bytes(daemon) == V.nbytes)
    assert_exact(x.numpy(), V + 1)


def test_a_proxy_s_timeout_leaves_nothing(gpu, daemon, monkeypatch):
    send = gpu._transport.run_job

    def timed_out(*arguments, **settings):
        send(*arguments, **settings)
        raise arrayd.DaemonError("HTTP 504 Gateway Timeout", "http_error", 504)

    monkeypatch.setattr(gpu._transport, "run_job", timed_out)
    with pytest.raises(arrayd.DaemonError, match="504"):
        gpu.put(V)
    wait_until(lambda: stored_bytes(daemon) == 0)


def test_a_conflict_is_seen_through_any_number_of_steps(gpu, daemon):
    gpu["w"] = V
    w = gpu["w"]
    for _ in range(700):
        w += 1
    arrayd.connect(daemon.url)["w"] = [5]
    with pytest.raises(arrayd.DaemonError, match="another client") as caught:
        gpu["w"] = w
    assert caught.value.status == 409
    assert sum(each["bytes"] for each in gpu.arrays()) == stored_bytes(daemon)  # no old version


def test_threads_share_uncomputed_arrays(gpu, daemon):
    shared = [gpu.put(V) * 2]

    def work(number):
        x = shared[0] + number
        for step in range(300):
            x += 1
            if step % 50 == number:
                assert float(x[1]) == 3 + number + step
        return x.numpy()

    with ThreadPoolExecutor(6) as pool:
        for number, result in enumerate(pool.map(work, range(6))):
            assert_exact(result, 2 * V + number + 300)
    shared.clear()
    wait_until(lambda: stored_bytes(daemon) == 0)


def test_threads_that_write_to_one_array_lose_nothing(gpu):
    x = gpu.put(np.zeros(1200))
    positions = gpu.put(np.arange(1200))

    def work(first):
        for i in range(first, 1200, 4):
            if i % 25:
                x[i] = 1
            else:
                x[positions == i] = [1]  # a job, during which the others go on

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert x.all()
