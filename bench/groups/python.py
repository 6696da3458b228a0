"""Remote arrays in Python: the cost of one small answer, and scikit-learn's fits on stored data.

A fit's time includes reading what it learnt, since a remote array is computed only when it is read.
"""

import importlib
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..formula import random
from ..measure import check, median_ms, wrk
from ..rig import Measurement, Rig
from ..rows import Row
from ..wire import Array, json_body


def connect(rig: Rig) -> Any:
    """It is the default daemon too, which gets the arrays that a library makes with no device."""
    os.environ["ARRAYD_URL"] = rig.daemon.address()
    return rig.own(importlib.import_module("arrayd").connect())


def requests_made(rig: Rig, work: Callable[[], object]) -> int:
    """As the daemon's metrics count them."""
    before = rig.metric("jobs_total")
    work()
    return round(rig.metric("jobs_total") - before)


def small_sum(rig: Rig) -> Iterator[Row]:
    rig.store("ten", "np.arange(10.0)")
    x = connect(rig)["ten"]

    def total() -> float:
        return float(x.sum())

    rig.warm_up(total)
    check(np.array(total()), np.array(45.0))
    ours = median_ms(total) * 1e3
    if not (requests := requests_made(rig, total)):
        raise RuntimeError("the client remembered the sum, so no round trip was timed")
    row = Row("", "`float(x.sum())` of 10 stored float64", "µs", ours, note=f"{requests} request")
    if rig.with_peers:
        same_job = wrk(f"{rig.daemon.address()}/v1/sum", json_body({"a": "ten"}), connections=1)
        row.peer, row.peer_figure, row.as_cost = "the same job from wrk", same_job.median_us, True
    yield row


@dataclass
class Model:
    module: str
    name: str
    options: dict[str, Any]  # with a solver that works on any Array API namespace
    learnt: str  # the attribute to read and check
    tolerance: float
    target: str = ""  # an expression of `signal`, which is a noisy linear function of the samples
    numpy_solver: str = ""  # if NumPy arrays have a faster one

    def fit(self, operands: list[Any], *, dispatch: bool = True) -> Array:
        options = self.options
        if self.numpy_solver and not dispatch:
            options = options | {"solver": self.numpy_solver}
        estimator = getattr(importlib.import_module(self.module), self.name)(**options)
        with importlib.import_module("sklearn").config_context(array_api_dispatch=dispatch):
            learnt = getattr(estimator.fit(*operands), self.learnt)
        return np.array(learnt.tolist())


PCA = Model(
    "sklearn.decomposition",
    "PCA",
    {"n_components": 4, "svd_solver": "covariance_eigh"},
    "components_",
    tolerance=1e-3,
)
RIDGE = Model(
    "sklearn.linear_model",
    "Ridge",
    {"solver": "svd"},
    "coef_",
    tolerance=1e-3,
    target="signal",
    numpy_solver="cholesky",
)
LOGISTIC_REGRESSION = Model(
    "sklearn.linear_model",
    "LogisticRegression",
    {"solver": "lbfgs"},
    "coef_",
    tolerance=1e-2,  # rounding can change the step at which it stops
    target="np.astype(signal > 0, np.int32)",
)


def problem(model: Model, rows: int, columns: int) -> dict[str, str]:
    """The expression that makes each operand. The first columns vary most, by clear margins."""
    normal = partial(random, distribution="normal")
    spread = f"(1 + 4 / np.arange(1, {columns + 1}, dtype=np.float32))"
    signal = f"samples @ {normal(columns, seed=2)} / {columns**0.5} + {normal(rows, seed=3)}"
    operands = {"samples": f"{normal(rows, columns)} * {spread}"}
    return operands | ({"targets": f"signal = {signal}; {model.target}"} if model.target else {})


def time_fit(model: Model, rig: Rig) -> Iterator[Row]:
    if importlib.util.find_spec("sklearn") is None:
        print(f"{model.name} is left out, since scikit-learn is not installed", file=sys.stderr)
        return
    os.environ["SCIPY_ARRAY_API"] = "1"  # without which scikit-learn refuses to dispatch
    rows, columns = rig.count(1_000_000), rig.side(256)
    expressions = problem(model, rows, columns)
    for name, expr in expressions.items():
        rig.store(name, expr)
    gpu = connect(rig)
    remotely = partial(model.fit, [gpu[name] for name in expressions])
    row = partial(Row, work=f"`{model.name}.fit` on {rows:,} x {columns} float32", unit="ms")
    rig.warm_up(remotely)
    if not rig.with_peers:
        yield row("", figure=median_ms(remotely))
        return

    mirrors = [rig.mirror(name, expr) for name, expr in expressions.items()]
    with_numpy = partial(model.fit, list(map(rig.device.copy_out, mirrors)), dispatch=False)
    started = time.perf_counter()
    expected = with_numpy()
    numpy_ms = (time.perf_counter() - started) * 1e3  # which is seconds, so once is enough
    check(remotely(), expected, model.tolerance)
    row = partial(row, figure=median_ms(remotely), note=f"{requests_made(rig, remotely)} requests")
    if rig.on_gpu:
        with_torch = partial(model.fit, list(map(rig.device.torch.from_dlpack, mirrors)))
        check(with_torch(), expected, model.tolerance)
        yield row("torch", peer="on PyTorch", peer_figure=median_ms(with_torch), as_cost=True)
    peer = f"on NumPy, by {model.numpy_solver}" if model.numpy_solver else "on NumPy"
    yield row("numpy", peer=peer, peer_figure=numpy_ms)


MEASUREMENTS: dict[str, Measurement] = {
    "small-sum": small_sum,
    "pca": partial(time_fit, PCA),
    "ridge": partial(time_fit, RIDGE),
    "logistic-regression": partial(time_fit, LOGISTIC_REGRESSION),
}
