"""What a call gives and does, as the daemon describes it in a dry run.

The daemon is asked once for each signature: a call's text, with its operands' types and shapes.
"""

import ast
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import DaemonError, without_position
from ..wire import Field, dtype_or_stand_in, name_of
from .arguments import number_class, number_text
from .graph import View
from .layout import Layout, row_major
from .program import MOST_OUTPUTS, with_imports

if TYPE_CHECKING:
    from ..client import Client

_MOST_REMEMBERED = 8192

# How many new arrays a call that needs values is taken to have, until it has been seen.
_USUAL_RESULT_COUNT = 4

Description = Mapping[str, Any]


class NewArray(NamedTuple):
    layout: Layout
    is_scalar: bool
    is_read_only: bool
    suffix: str  # which picks it out of the whole result
    number: int  # among the result's new arrays
    order_is_known: bool  # see graph.Buffer
    may_alias: list[int]  # positions of operands


class ViewOf(NamedTuple):
    position: int  # of an operand
    layout: Layout | None  # with an offset from that operand's; None for the operand itself
    is_read_only: bool


class Items(NamedTuple):
    is_list: bool
    items: list[Any]
    names: list[str]


class Effect(NamedTuple):
    result: Any  # one of the three above, or else a plain value such as None
    written: tuple[int, ...]  # positions of operands
    may_raise_linalg_error: bool
    new_count: int


def array_positions(operands: Sequence[Any]) -> list[int]:
    return [position for position, each in enumerate(operands) if isinstance(each, View)]


def _plain(kind: str, text: str) -> Any:
    if kind == "dtype":
        return dtype_or_stand_in(text)
    return {"float": float, "complex": complex}.get(kind, ast.literal_eval)(text)


def effect_of(
    description: Description, operands: Sequence[Any], may_reorder: bool = False
) -> Effect:
    """With `may_reorder`, no new array's order is known, whatever the description says."""
    positions = array_positions(operands)
    new_arrays = []

    def part(entry: Description, suffix: str) -> Any:
        if "items" in entry:
            items = [part(item, f"{suffix}[{index}]") for index, item in enumerate(entry["items"])]
            return Items(entry["kind"] == "list", items, entry["names"])
        if "text" in entry:
            return _plain(entry["kind"], entry["text"])
        dtype, shape = dtype_or_stand_in(entry["dtype"]), tuple(entry["shape"])
        if "new" in entry:
            flags = entry["is_scalar"], entry["is_read_only"]
            layout = row_major(dtype, shape)
            is_known = entry["order_is_known"] and not may_reorder
            aliases = [positions[index] for index in entry["may_alias"]]
            order = is_known or not layout.has_several_orders, aliases
            new_arrays.append(NewArray(layout, *flags, suffix, entry["new"], *order))
            return new_arrays[-1]
        position = positions[entry["view_of"]]
        layout = Layout(dtype, shape, tuple(entry["strides"]), entry["offset"])
        is_itself = entry["is_operand"]
        return ViewOf(position, None if is_itself else layout, entry["is_read_only"])

    result = part(description["result"], "")
    written = tuple(positions[index] for index in description["written"])
    return Effect(result, written, description["may_raise_linalg_error"], len(new_arrays))


def _dry_run(client: "Client", text: str, operands: Sequence[Any]) -> Description | None:
    """None if the call needs its operands' values."""
    positions = array_positions(operands)
    names = iter(["x"] if len(positions) == 1 else [f"x{n + 1}" for n in range(len(positions))])
    texts = [next(names) if isinstance(each, View) else number_text(each) for each in operands]
    arrays = f"[{', '.join(texts[position] for position in positions)}]"
    layouts = ", ".join(_stand_in_text(operands[position]) for position in positions)
    lines = [
        f"{arrays} = dry_run({layouts})" if positions else "dry_run()",
        "result = None",
        text.format(*texts, v="result"),
        f"describe_result(result, {arrays})[0]",
    ]
    fields: dict[str, Field] = {"expr": with_imports("\n".join(lines))}
    try:
        reply = client._transport.run_job("POST", "/v1/eval", fields, {}, False)[0]["result"]
    except DaemonError as error:
        hint = "; np.asarray(x) downloads the array" if error.code == "unknown_op" else ""
        raise type(error)(f"{without_position(error)}{hint}", error.code, error.status) from None
    return json.loads(reply.tobytes()) if reply.ndim else None


def _stand_in_text(view: View) -> str:
    layout, order_is_known = view._layout, view._buffer.order_is_known
    rest = () if layout.is_row_major and order_is_known else (layout.strides, order_is_known)
    return repr((name_of(layout.dtype), layout.shape, *rest))


def _pattern(operands: Sequence[Any]) -> tuple[tuple[object, ...], dict[int, int]]:
    """The operands' types and shapes, with each length above 1 replaced by a symbol for it. Also
    each length's symbol."""
    symbols = {0: 0, 1: 1}
    pattern = tuple(
        (
            each._layout.dtype,
            each._reorders_results(),
            *[symbols.setdefault(n, len(symbols)) for n in each._layout.shape],
        )
        if isinstance(each, View)
        else number_class(each)
        for each in operands
    )
    return pattern, symbols


def _renumbered(description: Description, lengths: Mapping[int, int]) -> Description | None:
    """The description with other lengths. None unless its result is None, an operand, or one new
    array whose lengths are all among the keys."""
    result = description["result"]
    if result["kind"] == "NoneType" or result.get("is_operand"):
        return description
    if "new" not in result or result["may_alias"] or not lengths.keys() >= set(result["shape"]):
        return None
    return {**description, "result": {**result, "shape": [lengths[n] for n in result["shape"]]}}


class Effects:
    """What one client has been told. When it has too much to remember, it starts afresh."""

    def __init__(self) -> None:
        self._by_signature: dict[object, Effect | None] = {}
        self.lone_arrays: dict[
            object, NewArray
        ] = {}  # for the signatures that have no other effect
        self._by_pattern: dict[object, Description | None] = {}
        self._result_counts: dict[object, int] = {}

    def result_count(self, text: str) -> int:
        """A guess at how many new arrays a call that needs values will give."""
        return self._result_counts.get(text, _USUAL_RESULT_COUNT)

    def remember_result_count(self, text: str, count: int) -> None:
        _remember(self._result_counts, text, min(count, MOST_OUTPUTS - 1))

    def of(
        self, client: "Client", text: str, operands: Sequence[Any], ignores_lengths: bool
    ) -> Effect | None:
        """None if the call needs its operands' values."""
        signature = (
            text,
            *[
                (each._layout[:3], each._buffer.order_is_known)
                if isinstance(each, View)
                else number_class(each)
                for each in operands
            ],
        )
        try:
            return self._by_signature[signature]
        except KeyError:
            pass
        description = self._describe(client, text, operands, ignores_lengths)
        effect = None if description is None else effect_of(description, operands)
        has_numbers = len(array_positions(operands)) < len(operands)
        # A plain result, such as a dtype, may depend on the numbers themselves.
        if not (has_numbers and description and _has_plain_value(description["result"])):
            _remember(self._by_signature, signature, effect)
            if effect and _is_lone_array(effect):
                _remember(self.lone_arrays, signature, effect.result)
        return effect

    def _describe(
        self, client: "Client", text: str, operands: Sequence[Any], ignores_lengths: bool
    ) -> Description | None:
        pattern, symbols = _pattern(operands)
        try:
            general = self._by_pattern[text, pattern]
        except KeyError:
            pass
        else:
            return general and _renumbered(general, dict(enumerate(symbols)))
        description = _dry_run(client, text, operands)
        if description is None:
            _remember(self._by_pattern, (text, pattern), None)
        elif ignores_lengths and (general := _renumbered(description, symbols)):
            _remember(self._by_pattern, (text, pattern), general)
        return description


def _is_lone_array(effect: Effect) -> bool:
    is_new = isinstance(effect.result, NewArray) and not effect.result.may_alias
    return is_new and not effect.written and not effect.may_raise_linalg_error


def _has_plain_value(entry: Description) -> bool:
    if "items" in entry:
        return any(map(_has_plain_value, entry["items"]))
    return entry["kind"] not in ("ndarray", "NoneType")


def _remember(memory: dict[object, Any], key: object, value: Any) -> None:
    if len(memory) >= _MOST_REMEMBERED:
        memory.clear()
    memory[key] = value
