"""Formulas that a compiler should fuse, each at three shapes, and the first use of a new one."""

import statistics
import time
from collections.abc import Callable, Iterator

import numpy as np

from ..formula import Formula, normal, random, uniform
from ..measure import check
from ..race import Race
from ..rig import TTL, Measurement, Rig
from ..rows import Row, count_text


def softmax(*shape: int) -> Formula:
    return Formula(
        "softmax of {x}",
        """
        e = np.exp(x - np.amax(x, axis=-1, keepdims=True))
        e / e.sum(axis=-1, keepdims=True)
        """,
        {"x": normal(*shape)},
        torch_kernel="torch.softmax(x, -1)",
    )


def layer_norm(*shape: int) -> Formula:
    return Formula(
        "layer norm of {x}",
        """
        mean, variance = x.mean(axis=-1, keepdims=True), x.var(axis=-1, keepdims=True)
        (x - mean) / np.sqrt(variance + 1e-5) * gain + bias
        """,
        {"x": normal(*shape), "gain": uniform(shape[-1]), "bias": normal(shape[-1])},
        torch="""
        mean, variance = x.mean(-1, keepdim=True), x.var(-1, keepdim=True, correction=0)
        (x - mean) / torch.sqrt(variance + 1e-5) * gain + bias
        """,
        torch_kernel="F.layer_norm(x, gain.shape, gain, bias)",
    )


def unit_rows(*shape: int) -> Formula:
    text = "x / np.linalg.norm(x, axis=1, keepdims=True)"
    return Formula("rows of {x} scaled to length 1", text, {"x": normal(*shape)})


def standard_columns(*shape: int) -> Formula:
    return Formula(
        "columns of {x} standardised",
        "(x - x.mean(axis=0)) / x.std(axis=0)",
        {"x": normal(*shape, mean=1)},
        torch="(x - x.mean(0)) / x.std(0, correction=0)",
        torch_kernel="F.batch_norm(x, None, None, training=True, eps=1e-12)",
    )


def gelu(*shape: int) -> Formula:
    return Formula(
        "GELU of {x}",
        "0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))",
        {"x": normal(*shape, dtype="float16")},
        torch_kernel="F.gelu(x, approximate='tanh')",
        tolerance=2e-3,
    )


def distances(*shape: int) -> Formula:
    return Formula(
        "distances between all rows of {x}",
        "np.sqrt(np.sum((x[:, None] - x[None])**2, axis=-1))",
        {"x": normal(*shape)},
        torch_kernel="torch.cdist(x, x)",
    )


# The last shape of each is awkward: its axes are odd, so its rows are not aligned.
SHAPES: dict[str, tuple[Callable[..., Formula], list[tuple[int, ...]]]] = {
    "softmax": (softmax, [(16384, 4096), (32, 12, 512, 512), (1023, 50257)]),
    "layer-norm": (layer_norm, [(65536, 768), (8, 2048, 4096), (50001, 1001)]),
    "unit-rows": (unit_rows, [(1_000_000, 128), (50_000, 1536), (3_000_001, 19)]),
    "columns": (standard_columns, [(1_000_000, 64), (16384, 4096), (500_009, 101)]),
    "gelu": (gelu, [(2**27,), (32, 512, 3072), (10007, 5003)]),
    "distances": (distances, [(8192, 3), (12000, 3), (7001, 3)]),
}

TRANSPOSED = Formula(
    "`a + b.T` of {a}", "a + b.T", {"a": uniform(8192, 8192), "b": uniform(8192, 8192)}, tolerance=0
)

NEW_CHAINS = [
    "np.tanh(x * 2 + 1) * x",
    "np.exp(-x * x / 2) / 2.5",
    "np.where(x > 0.5, np.sqrt(x), x * x) + 1",
    "np.sum(np.abs(x - 0.25) * x)",
    "np.log(1 + x) - np.sin(x) / 3",
]


def first_use(rig: Rig) -> Iterator[Row]:
    """Each chain is sent once, to a new daemon that has no kernels on disk."""
    count = rig.count(2**22)
    http = rig.http(rig.own(rig.start_daemon(rig.backend, "--max-cache=0")))
    http.eval(random(count), store="x", ttl=TTL)
    x = http.eval("x", format="safetensors").array.astype(np.float64)
    times = []
    for chain in NEW_CHAINS:
        started = time.perf_counter()
        http.eval(chain, store="result", ttl=TTL)
        times.append((time.perf_counter() - started) * 1e3)
        result = http.eval("result", format="safetensors").array
        check(result, eval(chain, {"np": np, "x": x}), 1e-6)
    work = f"first use of a new chain on {count_text(count)} float32"
    note = ", ".join(f"{ms:.3g}" for ms in times)
    yield Row("median", f"{work}, median of {len(times)}", "ms", statistics.median(times))
    yield Row("slowest", f"{work}, slowest", "ms", max(times), note=note)


MEASUREMENTS: dict[str, Measurement] = {
    **{
        f"{name}-{number}": Race(build(*shape))
        for name, (build, shapes) in SHAPES.items()
        for number, shape in enumerate(shapes, 1)
    },
    "transposed": Race(TRANSPOSED, also_beside="PyTorch"),
    "first-use": first_use,
}
