"""Writes calls out as a program for the daemon's `eval`."""

from collections.abc import Mapping, Sequence

from ..errors import DaemonError, without_position
from ..wire import Field, name_of
from .graph import Call, Node, Stored
from .layout import Layout

# The daemon's limits, less some room for options and for what is only estimated here.
MOST_OUTPUTS = 64
MOST_OPERANDS = 120
_MOST_TEXT = 1 << 17
_TEXT_OF_AN_ARGUMENT = 64


def with_imports(text: str) -> str:
    """With an import, no stored array can hide the module."""
    if "scipy." in text:
        text = "import scipy.special\n" + text
    return "import numpy as np\n" + text if "np." in text else text


def fits(calls: Sequence[Call], output_count: int) -> bool:
    """Whether one request can hold them."""
    if output_count > MOST_OUTPUTS:
        return False
    members = set(calls)
    operands = {
        node
        for call in calls
        for node in call.inputs
        if not isinstance(node.source, Call) or node.source not in members
    }
    size = sum(len(call.text) + _TEXT_OF_AN_ARGUMENT * len(call.arguments) for call in calls)
    return len(operands) <= MOST_OPERANDS and size <= _MOST_TEXT


def _view_text(base: str, whole: Layout, view: Layout) -> str:
    if view is whole or view == whole:
        return base
    dtype = "" if view.dtype == whole.dtype else f", '{name_of(view.dtype)}'"
    return f"strided_view({base}, {view.shape}, {view.strides}, {view.offset}{dtype})"


class Program:
    """Each call must come after those that it needs. Keep the program until its reply has come,
    since it keeps the holds on its operands alive."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.scratch_operands: dict[str, Node] = {}  # by field
        self._variables: dict[Call, str] = {}
        self._operands: dict[Node, str] = {}
        self._stored: list[Stored] = []
        self._fields: dict[str, Field] = {}
        self._lines: list[str] = []
        for call in calls:
            self._add(call)

    def fields(self, outputs: Mapping[str, Node]) -> dict[str, Field]:
        """The fields of a request with these outputs. A single output is unnamed."""
        if len(outputs) == 1:
            ending = [self._text_of(node) for node in outputs.values()]
        else:
            ending = [f"{name} = {self._text_of(node)}" for name, node in outputs.items()]
            ending.append(", ".join(outputs))
        return {**self._fields, "expr": with_imports("\n".join(self._lines + ending))}

    def _add(self, call: Call) -> None:
        variable = self._variables[call] = f"v{len(self._variables)}"
        texts = [
            each if isinstance(each, str) else self._argument(call, position, *each)
            for position, each in enumerate(call.arguments)
        ]
        self._lines.append(call.text.format(*texts, v=variable))

    def _argument(self, call: Call, position: int, node: Node, view: Layout) -> str:
        base = self._text_of(node)
        if position not in call.written:
            return _view_text(base, node.layout, view)
        # A copy costs the daemon nothing if the original is not read again.
        variable, suffix = self._variables[call], call.copy_suffix(position)
        if suffix == f"_{position}":
            copy = f"{base}.copy()" if node.layout.shape else f"np.array({base})"
            self._lines.append(f"{variable}{suffix} = {copy}")
        name = f"{variable}_{position}_view"
        self._lines.append(f"{name} = {_view_text(variable + suffix, node.layout, view)}")
        return name

    def _text_of(self, node: Node) -> str:
        source = node.source
        if isinstance(source, Call):
            return self._variables[source] + node.suffix
        if isinstance(source, DaemonError):
            raise without_position(source)
        if node not in self._operands:
            name = self._operands[node] = f"a{len(self._operands)}"
            if isinstance(source, Stored):
                self._stored.append(source)
                self._fields[name] = source.hold.reference
                if source.hold.owns_name:
                    self.scratch_operands[name] = node
                if source.key is not None:
                    self._operands[node] = f"{name}[{source.key!r}]"
            else:
                self._fields[name] = source
        return self._operands[node]
