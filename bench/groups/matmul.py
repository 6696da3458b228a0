"""Each way to multiply float32 matrices, against cuBLAS's SGEMM as PyTorch calls it."""

import operator
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..formula import random
from ..measure import check
from ..rig import TTL, Measurement, Rig
from ..rows import Row

REPEAT = 5
TOLERANCE = 1e-5


def product(option: dict[str, str], rig: Rig) -> Iterator[Row]:
    side = rig.side(8192)
    how = "".join(f", `{name}={value}`" for name, value in option.items())
    work = f"{side}² float32 matmul{how}"
    speed = partial(Row, "speed", work, "TFLOP/s", compute_only=True)

    def teraflops(ms: float) -> float:
        return 2 * side**3 / ms / 1e9

    def operands(data: str) -> dict[str, str]:
        """The expression that makes each stored array, by its name."""
        return {
            f"{name}_{data}": random(side, side, seed=ord(name), distribution=data) for name in "ab"
        }

    def run(data: str, **options: int) -> float:
        names = {"a": f"a_{data}", "b": f"b_{data}", "store": "product"}
        reply = rig.http().run("matmul", None, **names, **option, **options, ttl=TTL)
        return reply.timings["compute_ms"]

    if not rig.with_peers:
        for name, expr in operands("normal").items():
            rig.store(name, expr)
        run("normal")
        yield speed(teraflops(run("normal", repeat=REPEAT)))
        return

    for data in ("uniform", "normal"):
        a, b = (rig.mirror(name, expr) for name, expr in operands(data).items())
        expected = a.astype(np.float64) @ b.astype(np.float64)
        peer, multiply = rig.device.library, partial(operator.matmul, a, b)
        if torch := rig.device.torch:
            peer, multiply = "PyTorch", partial(operator.matmul, *map(torch.from_dlpack, (a, b)))
        theirs = check(rig.device.xp.asarray(multiply()), expected, TOLERANCE)

        run(data)
        ours = check(rig.fetch("product"), expected, TOLERANCE)
        title = f"{work}: relative error on {data} data"
        yield Row(f"error-{data}", title, "", ours, peer, theirs, as_cost=True)

    ours, theirs = run("normal", repeat=REPEAT), rig.device.time(multiply, REPEAT)
    yield speed(
        teraflops(ours), peer, teraflops(theirs), note=f"{ours:.3g} ms against {theirs:.3g}"
    )


MEASUREMENTS: dict[str, Measurement] = {
    "default": partial(product, {}),
    "split": partial(product, {"precision": "split"}),
    "tiled": partial(product, {"kernel": "tiled"}),
}
