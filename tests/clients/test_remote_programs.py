"""Seeded random programs of views, writes and arithmetic, run on NumPy's arrays and remote ones."""

import random

import numpy as np
import pytest

import arrayd
from arrayd.remote import backlog
from arrayd.remote.calls import upload

pytestmark = pytest.mark.once

NAMES = "abcdef"

# Each makes a new array or a view of x, or changes x. A new array is made row-major in NumPy too,
# since a write through a later reshape of it could otherwise make a read fail.
STEPS = [
    "{to} = {x}[{basic}]",
    "{to} = {x}[{basic}]",
    "{to} = {x}.T",
    "{to} = {x}",
    "{to} = {x}.reshape(-1)",
    "{to} = {x}.reshape(2, -1)",
    "{to} = {x}.ravel()",
    "{to} = {x}.swapaxes(0, -1)",
    "{to} = {x}.squeeze()",
    "{to} = {x}.real",
    "{to} = {x}.imag if {x}.dtype.kind == 'c' or {x}.ndim < 2 else {x}",
    "{to} = {x}.diagonal()",
    "{to} = np.flip({x})",
    "{to} = np.broadcast_to({x}, (2, *{x}.shape))",
    "{to} = {x}.copy()",
    "{to} = {x}.flatten()",
    "{to} = {x}[{advanced}].copy()",
    "{to} = {x}[{x}.real > {n}].copy()",
    "{to} = ({x} + {y}).copy()",
    "{to} = ({n} - {x}).copy()",
    "{to} = {x}.sum(axis=0).copy()",
    "{x}[{basic}] = {n}",
    "{x}[{basic}] = {y}",
    "{x}[{basic}] += {n}",
    "{x}[{advanced}] = {n}",
    "{x}[{advanced}] -= {n}",
    "{x}[{x}.real % 3 == 0] = {n}",
    "{x}[{x}.real > {n}] *= -1",
    "{x}[1:] = {x}[:-1]",
    "{x}[::-1] -= {x}",
    "{x} += {y}",
    "{x} *= -1",
    "{x}.sort()",
    "{x}.fill({n})",
    "{x}.flat[::3] = {n}",
    "np.negative({x}, out={x})",
    "np.copyto({x}, {n})",
]


def basic_entry(rng, length):
    bound = [None, *range(-length - 1, length + 2)]
    return rng.choice(
        [
            repr(slice(rng.choice(bound), rng.choice(bound), rng.choice([None, 2, -1, -3]))),
            repr(slice(rng.randrange(2), None, rng.choice([None, -1]))),
            ":",
            str(rng.randrange(-length - 1, length + 1)),
        ]
    )


def array_entry(rng, length, shortest):
    """The positions are in range on any axis, since a remote one is checked only at a read."""
    positions = rng.sample(range(shortest), min(shortest, 2))
    mask = [rng.random() < 0.5 for _ in range(length)]
    return rng.choice([f"{positions}", f"computed({positions})", f"np.array({mask}, bool)", "-1"])


def index(rng, shape, *, is_advanced):
    entries = [basic_entry(rng, length) for length in shape[: rng.randint(1, 3)]]
    for axis in range(len(entries) if is_advanced else 0):
        if rng.random() < 0.6:
            entries[axis] = array_entry(rng, shape[axis], min(shape))
    if rng.random() < 0.3 or not entries:
        entries.insert(rng.randint(0, len(entries)), rng.choice(["None", "..."]))
    return ", ".join(entries)


def outcome(step, variables):
    try:
        exec(step, variables)
    except (ValueError, TypeError, IndexError) as error:
        return error
    return None


def first_arrays(rng):
    shapes = [(6,), (4, 6), (2, 4, 6), (4, 4), (30, 24), (24,)]  # one is too large to keep here
    dtypes = ["int64", "float64", "complex128"]
    arrays = [np.arange(np.prod(shape)).reshape(shape) % 17 for shape in shapes]
    return dict(zip(NAMES, [each.astype(rng.choice(dtypes)) for each in arrays], strict=True))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("seed", range(40))
def test_a_program_gives_what_numpy_gives(daemon, monkeypatch, seed):
    rng = random.Random(seed)
    if seed % 2:  # checkpoints then fall all over the program
        for count in ["_WATCH_FROM", "_DUE_FROM", "_OVERDUE_FROM"]:
            monkeypatch.setattr(backlog, count, 5)
    gpu = arrayd.connect(daemon.url)
    here = first_arrays(rng)
    there = {name: rng.choice([gpu.put, lambda a: upload(a, gpu)])(here[name]) for name in NAMES}
    here |= {"np": np, "computed": lambda positions: np.array(positions, int)}
    there |= {"np": np, "computed": lambda positions: upload(positions, gpu, int) + 0}
    steps = []

    def compare(name):
        np.testing.assert_array_equal(
            there[name].numpy(), here[name], "\n".join(steps), strict=True
        )

    for _ in range(80):
        x, y, to = (rng.choice(NAMES) for _ in range(3))
        if isinstance(here[x], np.generic) or (here[x].size < 2 and rng.random() < 0.8):
            steps.append(f"{x} = {y}")  # a remote scalar, unlike NumPy's, can be assigned to
        else:
            basic, advanced = (index(rng, here[x].shape, is_advanced=each) for each in (0, 1))
            words = {"x": x, "y": y, "to": to, "n": rng.randrange(-3, 12)}
            steps.append(rng.choice(STEPS).format(basic=basic, advanced=advanced, **words))
        expected, actual = outcome(steps[-1], here), outcome(steps[-1], there)
        assert (expected is None) == (actual is None), (expected, actual, steps[-1], here[x].shape)
        assert (there[to].shape, there[to].dtype) == (here[to].shape, here[to].dtype), steps[-1]
        if rng.random() < 0.1:
            compare(rng.choice(NAMES))
    for name in NAMES:
        compare(name)
