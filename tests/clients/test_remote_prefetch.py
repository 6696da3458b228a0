"""A loop's next step is sent ahead once it repeats, and a wrong guess changes nothing."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import arrayd
from arrayd.remote import backlog
from arrayd.remote.calls import upload
from harness import assert_exact, wait_until

pytestmark = pytest.mark.once

X = np.arange(6000.0).reshape(2000, 3) % 7  # whole numbers, so that every sum is exact


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(unix=True)  # whose address outlasts a restart


@pytest.fixture
def gpu(daemon):
    with arrayd.connect(daemon.url) as client:
        yield client


@pytest.fixture
def sent(gpu, monkeypatch):
    """The name of the transport's method for each job: "start_job" for a guess."""
    names = []

    def watch(name, send):
        monkeypatch.setattr(gpu._transport, name, lambda *a: names.append(name) or send(*a))

    for name in ["run_job", "start_job"]:
        watch(name, getattr(gpu._transport, name))
    return names


def loss_and_gradient(x, w, scale=2):
    residual = x @ w - 1
    loss = float((residual * scale).sum())
    residual *= 2
    return loss, np.asarray(x.T @ residual), float(residual.sum()), residual


def step(x, number, scale=2, matrix=X):
    w = np.array([1.0, 2, number])
    results = loss_and_gradient(x, w, scale)
    expected = loss_and_gradient(matrix, w, scale)
    for ours, theirs in zip(results[:3], expected[:3], strict=True):
        assert_exact(np.asarray(ours), np.asarray(theirs))
    return results[3], expected[3]


def repeat(x, count=4):
    for number in range(count):
        step(x, number)


def test_a_step_that_repeats_is_one_request(gpu, daemon, sent):
    x = gpu.put(X)
    repeat(x, 2)
    sent.clear()
    residuals = [step(x, number) for number in range(5)]
    assert sent == ["start_job"] * 5
    for ours, theirs in residuals:
        assert_exact(ours.numpy(), theirs)
    del residuals, ours
    wait_until(lambda: daemon.get("/v1/arrays").json["bytes"] == X.nbytes)


def test_an_unread_array_brings_no_checkpoint_into_the_loop(gpu, sent, monkeypatch):
    monkeypatch.setattr(backlog, "_MOST_NEW_BYTES", 2 * X.nbytes)
    x = gpu.put(X)
    unread = upload(np.ones(1), gpu) + 1
    repeat(x, 3)
    sent.clear()
    repeat(x, 8)
    assert sent == ["start_job"] * 8 and float(unread[0]) == 2


def test_a_step_with_one_result(gpu, sent):
    x = gpu.put(X)
    assert [float((x @ np.full(3, n)).sum()) for n in range(5)] == [X.sum() * n for n in range(5)]
    assert sent[-3:] == ["start_job"] * 3


def test_a_wrong_guess_changes_nothing_and_leaves_nothing(gpu, daemon, sent):
    x, other = gpu.put(X), gpu.put(X + 1)

    def with_another_upload():
        first, second = upload(np.ones(3), gpu), upload(np.zeros(3), gpu)
        assert loss_and_gradient(x, second)[0] == -2 * len(X) and first.shape == (3,)

    def with_a_write_between_reads():
        residual = x @ np.ones(3) - 1
        float((residual * 2).sum())
        residual *= 3
        assert_exact(np.asarray(x.T @ residual), X.T @ (X.sum(1) - 1) * 3)

    for surprise in [
        lambda: step(x, 1, scale=3),
        lambda: step(other, 1, matrix=X + 1),
        with_another_upload,
        with_a_write_between_reads,
        lambda: upload(np.ones(3), gpu),
    ]:
        repeat(x)
        sent.clear()
        surprise()
        assert sent[0] == "start_job"
    assert float(x.sum()) == X.sum()
    wait_until(lambda: daemon.get("/v1/arrays").json["bytes"] == 2 * X.nbytes)


def test_an_error_is_raised_by_the_read_that_it_belongs_to(gpu, sent):
    x = gpu.put(X)

    def pick(row):
        rows = upload(np.array([row]), gpu)
        assert int((rows + 1).sum()) == row + 1
        return x[rows * 1]  # which only the daemon can check

    for row in range(3):
        assert_exact(pick(row).numpy(), X[[row]])
    picked = pick(len(X))
    with pytest.raises(IndexError):
        picked.numpy()
    assert sent.count("start_job") == 2


def test_a_loop_outlasts_a_restart(gpu, daemon):
    gpu["x"] = X
    x = gpu["x"]
    repeat(x)
    ours, theirs = step(x, 5)
    w = upload(np.ones(3), gpu)
    daemon.restart()
    assert loss_and_gradient(x, w)[2] == loss_and_gradient(X, np.ones(3))[2]
    assert_exact(ours.numpy(), theirs)


def test_threads_have_their_own_loops(gpu):
    x = gpu.put(X)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda scale: [step(x, n, scale) for n in range(6)], [1, 2, 3]))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_the_reply_to_its_parent(gpu, sent):
    x = gpu.put(X)
    repeat(x)
    w, expected = upload(np.ones(3), gpu), loss_and_gradient(X, np.ones(3))[0]
    if not (child := os.fork()):
        try:
            os._exit(loss_and_gradient(x, w)[0] != expected)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    sent.clear()
    assert loss_and_gradient(x, w)[0] == expected and not sent
