"""The top k of a product that is too large for the daemon's memory, which is done in stripes."""

import re

import numpy as np
import pytest

from harness import ReplyError, refused

pytestmark = [pytest.mark.big, pytest.mark.once]

# 576 MB of float64 scores. Their few distinct values make many ties, and every sum is exact.
QUERIES, DOCUMENTS, DISTINCT = 600, 120_001, 6
MEMORY = "500M"


@pytest.fixture
def operands():
    generator = np.random.default_rng(0)
    queries = generator.integers(-9, 10, (DISTINCT, 3)).astype(float)
    return {
        "q": np.tile(queries, (QUERIES // DISTINCT, 1)),
        "docs": generator.integers(-20, 21, (DOCUMENTS, 3)).astype(float),
        "kind": generator.integers(0, 4, DOCUMENTS),
    }


def assert_top(result, distinct_scores, k, *, descending=True, turned=False):
    order = np.argsort(-distinct_scores if descending else distinct_scores, kind="stable")[:, :k]
    expected = {"indices": order, "values": np.take_along_axis(distinct_scores, order, 1)}
    for name, rows in expected.items():
        actual = result.outputs[name].T if turned else result.outputs[name]
        assert np.array_equal(actual, np.tile(rows, (QUERIES // DISTINCT, 1))), name


def test_the_scores_are_never_held_whole(start_daemon, operands):
    daemon = start_daemon("--gpu-memory", MEMORY)
    q, docs, kind = operands.values()
    scores = q[:DISTINCT] @ docs.T
    with refused(413, "too_large"):
        daemon.eval("np.cumsum(q @ docs.T, axis=1)[:, -1]", q=q, docs=docs)

    assert_top(daemon.eval("topk(q @ docs.T, k=10)", q=q, docs=docs), scores, 10)
    result = daemon.eval("topk(docs @ q.T, k=3, axis=0)", q=q, docs=docs.astype(np.float32))
    assert_top(result, scores, 3, turned=True)

    program = """
s = q @ docs.T
distances = (q**2).sum(1, keepdims=True) - 2 * s + (docs**2).sum(1)
topk(np.where(kind == 2, distances, np.inf), k=5, descending=False)
"""
    distances = ((q[:DISTINCT, None] - docs) ** 2).sum(-1)
    result = daemon.eval(program, q=q, docs=docs, kind=kind)
    assert_top(result, np.where(kind == 2, distances, np.inf), 5, descending=False)


def test_many_rows_are_taken_some_at_a_time(start_daemon, operands):
    daemon = start_daemon("--gpu-memory", MEMORY)
    q, docs, _ = operands.values()
    scores = docs @ q[:DISTINCT].T
    outputs = daemon.eval("topk(docs @ q.T, k=2)", q=q, docs=docs).outputs
    # Each query comes a hundred times, so the best two are among the first two copies.
    order = np.argsort(-np.tile(scores, 2), kind="stable")[:, :2]
    assert np.array_equal(outputs["indices"], order)
    assert np.array_equal(outputs["values"], np.repeat(scores.max(1, keepdims=True), 2, 1))


def test_scores_that_were_written_to_are_not_computed_again(daemon, operands):
    q, docs, _ = operands.values()
    scores = q[:DISTINCT] @ docs[:60_000].T
    scores[:, 7] = 1e6
    assert_top(
        daemon.eval("s = q @ docs.T\ns[:, 7] = 1e6\ntopk(s, k=2)", q=q, docs=docs[:60_000]),
        scores,
        2,
    )


@pytest.mark.parametrize(("query_type", "step"), [("f4", ""), ("f8", ""), ("f4", "* 2")])
def test_ten_thousand_queries_in_a_million_rows_need_under_2_gib(start_daemon, query_type, step):
    """The refusal of a daemon with no room tells what the job would need."""
    daemon = start_daemon("--gpu-memory", "64M")
    product = f"np.ones((10**4, 384), '{query_type}') @ np.ones((10**6, 384), 'f4').T"
    with pytest.raises(ReplyError) as caught:
        daemon.eval(f"topk({product} {step}, k=10)")
    needed = float(re.search(r"needs ([\d.]+) GiB", str(caught.value))[1]) * 2**30
    assert needed - 10**6 * 384 * 4 < 2 * 2**30
