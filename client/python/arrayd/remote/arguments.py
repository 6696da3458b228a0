"""Writes a call's arguments as text, with a gap for each array and each number that is a value.

Two calls with the same text and operands of the same types and shapes have results of the same
types and shapes. So a number whose value may decide those, such as an axis, is part of the text.
"""

import contextlib
import functools
import math
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..wire import as_array, name_of
from .graph import View

Number = bool | int | float | complex | np.generic

_LONGEST_LITERAL = 32  # a longer list of numbers is sent as an array
# For each number of bits, the fewest that an integer type has for at least that many.
_ROUNDED_BITS = [min(n for n in (7, 8, 15, 16, 31, 32, 63, 64) if n >= bits) for bits in range(65)]
_EVERYWHERE = range(1 << 30)


class StoredName(str):
    """An operand that the daemon is to look up."""


class Traits(NamedTuple):
    """What the client knows about a function, so that one dry run can serve more calls."""

    # The positions of the arguments whose numbers are values, and decide no shape or type.
    values: Container[int] = ()
    # A dry run's answer holds for other lengths, if the same ones are 0, are 1 and are equal.
    ignores_lengths: bool = False
    # A fraction may decide its result's shape, as arange's step does. Elsewhere it is only a value.
    counts_by_floats: bool = False


ELEMENTWISE = Traits(_EVERYWHERE, ignores_lengths=True)

_IGNORING_LENGTHS = """
    sum prod min max amin amax mean std var all any argmin argmax count_nonzero ptp median
    nansum nanmean nanstd nanvar nanmin nanmax norm vector_norm softmax logsumexp
    cumsum cumprod sort argsort dot inner outer astype copy round
"""
_TRAITS = {
    **dict.fromkeys(["where", "clip", "isclose", "erf", "erfc", "expit", "fill"], ELEMENTWISE),
    **dict.fromkeys(_IGNORING_LENGTHS.split(), Traits(ignores_lengths=True)),
    **dict.fromkeys(["full", "full_like", "roll", "searchsorted", "copyto"], Traits(values={1})),
    **dict.fromkeys(["array", "asarray"], Traits(values={0})),
    "linspace": Traits(values={0, 1}),
    "arange": Traits(counts_by_floats=True),
}
_VALUE_KEYWORDS = {"fill_value", "min", "max", "a_min", "a_max", "shift", "initial"}


@functools.lru_cache(maxsize=1024)
def traits_of(function: str) -> Traits:
    module, _, name = function.rpartition(".")
    if module in ("", "numpy") and isinstance(vars(np).get(name), np.ufunc):
        return ELEMENTWISE
    return _TRAITS.get(name, Traits())


def holds_remote(value: Any) -> bool:
    """Whether it is a remote array, or a list that has one."""
    if isinstance(value, list | tuple):
        return any(holds_remote(item) for item in value if not isinstance(item, int | float))
    return isinstance(value, View)


def number_text(number: Number) -> str:
    if type(number) is int:
        return f"({number})"
    if isinstance(number, np.generic):
        return f"np.{name_of(as_array(number).dtype)}({number_text(number.item())})"
    if isinstance(number, complex):  # a literal is a sum, which would lose the sign of a zero
        return f"complex({number_text(number.real)}, {number_text(number.imag)})"
    if isinstance(number, float):
        text = float.__repr__(abs(number))
        return f"(-{text})" if math.copysign(1, number) < 0 else text
    return str(number) if isinstance(number, bool) else f"({int(number)})"


def number_class(number: Number) -> object:
    """What stands for a number in a signature. Numbers of one class give results of the same type,
    and an integer type that holds one of them holds them all."""
    if not isinstance(number, int) or isinstance(number, bool):
        return type(number)
    if number == 2:  # a power of 2 is a square, which has a type of its own for bools
        return "two"
    bits = (~number if number < 0 else number).bit_length()
    return number < 0, _ROUNDED_BITS[bits] if bits < len(_ROUNDED_BITS) else bits


def _literal(text: str) -> str:
    return repr(text).replace("{", "{{").replace("}", "}}")


class Arguments:
    """Gathers the operands that the gaps stand for: remote arrays, NumPy's arrays and numbers."""

    def __init__(self, traits: Traits = ELEMENTWISE) -> None:
        self.operands: list[Any] = []
        self._traits = traits
        # As in Traits, but False once the text has a list. The result may take that list's length,
        # which would be mistaken for an operand's if the two were equal.
        self.ignores_lengths = traits.ignores_lengths

    def call(self, function: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        """The text of a call. A function that starts with a dot is the first argument's method."""
        values = self._traits.values
        texts = [
            self._gap(value) if isinstance(value, View) else self.text(value, position in values)
            for position, value in enumerate(args)
        ]
        for name, value in kwargs.items():
            if not name.isidentifier():
                raise TypeError(f"{function} has no keyword {name!r}")
            ignored_lengths = self.ignores_lengths
            texts.append(f"{name}={self.text(value, name in _VALUE_KEYWORDS)}")
            if name == "axis":  # whose length is no array's
                self.ignores_lengths = ignored_lengths
        if function[0] == ".":
            return f"{texts[0]}{function}({', '.join(texts[1:])})"
        if function.startswith("numpy."):
            function = "np" + function.removeprefix("numpy")
        return f"{function}({', '.join(texts)})"

    def text(self, value: Any, is_value: bool = True) -> str:
        if isinstance(value, (View, StoredName)):
            return self._gap(value)
        if value is None or value is ...:
            return "None" if value is None else "..."
        if isinstance(value, str):
            return _literal(str(value))
        if isinstance(value, Number):
            return self._number(value, is_value)
        if isinstance(value, list | tuple | range):
            return self._sequence(value, is_value)
        if isinstance(value, np.dtype | type):
            return f"np.{name_of(np.dtype(value))}"
        if isinstance(value, slice):
            return f"slice{self.text((value.start, value.stop, value.step), False)}"
        if isinstance(value, Mapping):
            pairs = (f"{self.text(key, False)}: {self.text(value[key], False)}" for key in value)
            return "{{" + ", ".join(pairs) + "}}"
        if callable(value):
            raise TypeError(f"the daemon cannot call {value!r}; np.asarray(x) downloads the array")
        return self._gap(as_array(value))

    def _gap(self, operand: Any) -> str:
        self.operands.append(operand)
        return f"{{{len(self.operands) - 1}}}"

    def _number(self, number: Number, is_value: bool) -> str:
        is_fraction = isinstance(number, float | np.floating) and not float(number).is_integer()
        if is_value or (is_fraction and not self._traits.counts_by_floats):
            return self._gap(number)
        return number_text(number)

    def _sequence(self, items: Sequence[Any], is_value: bool) -> str:
        if _count_of_numbers(items) > _LONGEST_LITERAL and not holds_remote(items):
            with contextlib.suppress(ValueError):  # it is ragged
                return self._gap(as_array(items))
        if len(items) > 1:
            self.ignores_lengths = False
        texts = ", ".join([self.text(item, is_value) for item in items])
        if isinstance(items, tuple):
            return f"({texts},)" if items else "()"
        return f"[{texts}]"


def _count_of_numbers(value: Any) -> int:
    """In a nested list, going by the first item of each level."""
    if isinstance(value, list | tuple | range):
        return len(value) and len(value) * _count_of_numbers(value[0])
    return int(isinstance(value, Number))
