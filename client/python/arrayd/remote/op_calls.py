"""Calls of the daemon's ops and functions by `Client.run`, where they need a program."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..ops import Op, as_option, is_number
from ..wire import Field, as_array
from .arguments import Arguments, StoredName, holds_remote, number_text
from .calls import apply
from .graph import View
from .program import with_imports

if TYPE_CHECKING:
    from ..client import Client

LookUp = Callable[[str], Any]  # gives the operand for a stored array's name


def _argument(look_up: LookUp, value: Any, kind: str) -> Any:
    """`kind` is an option's in /v1/ops, or "list" for several arrays."""
    if isinstance(value, list | tuple) and (kind == "list" or holds_remote(value)):
        return [_argument(look_up, item, "array") for item in value]
    if value is None or isinstance(value, View) or is_number(value):
        return value
    if kind in ("array", "list") or (kind == "any" and isinstance(value, np.ndarray)):
        return look_up(value) if isinstance(value, str) else as_array(value)
    return as_option(value)


def _function_call(
    look_up: LookUp, op: Op, operands: Sequence[Any], options: Mapping[str, Any]
) -> tuple[str, list[Any], dict[str, Any]]:
    """The name, the arguments and the keywords with which a program calls an op."""
    takes_any = op.function and op.function.any_keyword
    if not takes_any and (unknown := options.keys() - op.options):
        raise TypeError(
            f"{op.name} of remote arrays has no option {unknown.pop()!r} (it takes "
            f"{', '.join(op.options) or 'none'}); a job's options go to numpy(), fetch() or put()"
        )
    gathers_list = op.variadic or (op.function and op.function.gathers == "list")
    args = [
        _argument(look_up, operand, "list" if gathers_list and at == len(operands) - 1 else "array")
        for at, operand in enumerate(operands)
    ]
    kwargs = {
        name: _argument(look_up, value, op.library_kinds.get(name, "any"))
        for name, value in options.items()
        if value is not None or (op.is_library and name in op.defaulted)
    }
    module = f"{op.function.module}." if op.function else ""
    return module + op.name, args, kwargs


def on_remote(client: "Client", op: Op, operands: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """The op's results, as remote arrays. Several are always a tuple."""
    result = apply(*_function_call(client.__getitem__, op, operands, options), client=client)
    return tuple(result) if isinstance(result, list) else result


def eval_fields(op: Op, operands: Sequence[Any], options: Mapping[str, Any]) -> dict[str, Field]:
    """The fields of a request that calls the op on operands that are not remote. No array is
    copied."""
    arguments = Arguments()
    text = arguments.call(*_function_call(StoredName, op, operands, options))
    fields: dict[str, Field] = {}
    names = []
    for operand in arguments.operands:
        if isinstance(operand, StoredName | np.ndarray):
            names.append(f"x{len(fields)}")
            fields[names[-1]] = operand
        else:
            names.append(number_text(operand))
    return fields | {"expr": with_imports(text.format(*names))}
