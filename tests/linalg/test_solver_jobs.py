"""Factorisations and transforms as jobs: their bits, their memory and their time."""

import re
import threading

import pytest
from hard_matrices import normal

from harness import assert_same_bits, refused
from harness.daemon import WRAPPER

EVERYTHING = """
la = np.linalg
(
    la.solve(a, a[0]), la.inv(stack), la.det(stack), la.cholesky(a @ a.T), *la.qr(a), *la.eigh(a),
    *la.eigh(stack), *la.svd(a), *la.svd(stack[:, :5]), la.lstsq(a[:, :9], a[0]).x,
    la.eigvals(stack[0]), np.fft.rfft2(a), np.fft.ifft(stack, 97),
)"""


def test_the_bits_repeat_under_load(start_daemon, background):
    daemon = start_daemon("--streams", "4")
    daemon.store("a", normal("float64", 70, 70), ttl=600)
    daemon.store("stack", normal("float64", 20, 8, 8), ttl=600)
    alone = daemon.eval(EVERYTHING).outputs
    barrier = threading.Barrier(4)

    def repeat():
        barrier.wait()
        for _ in range(1 if WRAPPER else 8):
            for name, result in daemon.eval(EVERYTHING).outputs.items():
                assert_same_bits(result, alone[name])

    for client in [background(repeat) for _ in range(barrier.parties)]:
        client.result()


def test_the_estimate_grows_faster_than_the_matrix(start_daemon):
    """The budget is large so that it is the time that is refused. Nothing runs."""
    daemon = start_daemon("--backend=cpu", "--gpu-memory=100000G", "--max-job-seconds=1")

    def seconds(name, side):
        program = f"np.linalg.{name}(np.broadcast_to(np.eye({side}), (1000, {side}, {side}))).sum()"
        reply = daemon.post("/v1/eval", json={"expr": program})
        reply.assert_error(413, "too_large", "--max-job-seconds")
        return float(re.search(r"(\S+) seconds", reply.text)[1])

    for name in "inv", "det", "cholesky", "eigvalsh", "svdvals", "eigvals", "pinv":
        assert seconds(name, 20_000) > 20 * seconds(name, 5000), name


@pytest.mark.big
@pytest.mark.parametrize(
    ("fits", "needs_more"),
    [
        ("np.linalg.cholesky(np.eye(1000))", "np.linalg.eigh(np.eye(1000)).eigenvectors"),
        ("np.fft.rfft(np.ones(2**19))", "np.fft.rfft(np.ones(2**19 - 1))"),  # a prime
    ],
)
def test_workspace_counts_in_the_budget(start_daemon, fits, needs_more):
    """The two have operands and results of the same size."""
    daemon = start_daemon("--backend=cpu", "--gpu-memory=28M")
    assert daemon.eval(f"{fits}.sum()").array.real > 0
    with refused(413, "too_large", "--gpu-memory"):
        daemon.eval(f"{needs_more}.sum()")
