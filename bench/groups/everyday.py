"""Short NumPy programs of many kinds, as people write them."""

import statistics
from collections.abc import Iterator

from ..race import Race
from ..rig import Measurement
from ..rows import Row
from . import held_out, tuned_on

MEASUREMENTS: dict[str, Measurement] = {
    name: Race(formula, whole_request=True)
    for name, formula in (tuned_on.FORMULAS | held_out.FORMULAS).items()
}


def summarise(name: str, words: str, rows: list[Row], count: int) -> Iterator[Row]:
    """Only if all `count` programs were measured: a mean of some could leave out the worst."""
    advantages = [row.advantage for row in rows if row.advantage]
    if len(advantages) != count:
        return
    for short, statistic, figure in [
        ("mean", "geometric mean", statistics.geometric_mean(advantages)),
        ("median", "median", statistics.median(advantages)),
        ("minimum", "minimum", min(advantages)),
    ]:
        yield Row(short + name, f"{statistic} of {words}", "times as fast", figure)


def summary(rows: list[Row]) -> Iterator[Row]:
    kernels = [row for row in rows if row.compute_only]
    requests = [row for row in rows if not row.compute_only]
    unseen = [row for row in kernels if row.name.partition("/")[2] in held_out.FORMULAS]
    count, unseen_count = len(MEASUREMENTS), len(held_out.FORMULAS)
    if len(kernels) != count:
        return
    yield from summarise("", f"all {count}: kernels", kernels, count)
    yield from summarise("/held-out", f"the last {unseen_count}: kernels", unseen, unseen_count)
    yield from summarise("/request", f"all {count}: whole request", requests, count)
