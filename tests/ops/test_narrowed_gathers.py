"""A few elements of a large elementwise result are computed from its operands' elements alone."""

import numpy as np

from harness import assert_exact, refused
from harness.programs import assert_like_numpy

START = """
x = (np.arange(1500.0)[:, None] - 700) / 300 * (np.arange(2000) / 999 - 1)
rows, columns = np.array([7, -1, 0, 1499, 7]), np.array([0, 1999, -2000, 3, 0])
"""

# Each is a formula, and what is picked from it.
PICKS = [
    ("np.exp(x - x.max(axis=1, keepdims=True)) / 3", "[rows, columns]"),
    ("np.tanh(x) * x[0] + x.sum()", "[rows]"),
    ("np.where(x > 0, x[::-1, ::-1], x[:, :1]) ** 3", "[:, columns]"),
    ("(x * 2).T + 1", "[columns, rows]"),
    ("(x + 1)[1:, ::2] * x[:-1, 1::2]", "[[3, 0], 10:20]"),
    ("x.reshape(1500, 50, 40) * x[0, :40] - x[:, :50, None]", "[:, [4]]"),
    ("x.reshape(30, 50, 2000).transpose(1, 0, 2) + 1", "[..., [[5], [-3]]]"),
    ("(x + 1j) * (x - 2j)", "[rows, 5]"),
    ("(x * 1j + 2).imag + 1", "[rows, columns]"),
    ("(x * 100).astype(int) % 7", "[rows, columns]"),
    ("np.full(x.shape, 2.5)", "[rows, columns]"),
]


def test_picked_elements_have_the_bits_of_the_whole_result(daemon):
    """A result that a sum reads as well is computed whole."""
    for formula, index in PICKS:
        program = f"{START}y = {formula}\ny{index}"
        whole = daemon.eval(program + ", y.sum()").outputs["0"]
        assert_exact(daemon.eval(program).array, whole)


def test_the_whole_result_takes_no_memory(daemon):
    """It would have 8 TB."""
    program = "a = np.arange(10**6)\n((a[:, None] * 3 - a % 1001) // 2)[i, j]"
    i, j = np.array([5, -1, 999]), np.array([0, 77, -5])
    picked = daemon.eval(program, i=i, j=j).array
    assert_exact(picked, (i % 10**6 * 3 - j % 10**6 % 1001) // 2)


def test_operands_are_read_as_they_were(daemon):
    program = """
x = np.arange(3_000_000) % 1009
x[5] = -1
y = x * 2 + 1
x[:100] = 0
z = y[i]
x[7] = z[0]
z, y[i + 1], x[i]
"""
    assert_like_numpy(daemon, program, i=np.array([5, 7, 200]))


def test_bad_data_is_reported_wherever_it_is(daemon):
    for formula in ["x + 1", "np.ones(x.shape)"]:
        with refused(400, "bad_index", "line 4", "length 1500"):
            daemon.eval(f"{START}({formula})[rows + 1]")
    with refused(400, "bad_value", "negative"):
        daemon.eval("(2 ** (np.arange(3_000_000) - 1))[[5, 6]]")
