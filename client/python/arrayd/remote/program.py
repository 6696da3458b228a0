"""Writes calls out as a program for the daemon's `eval`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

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
    argument_count = sum([len(call.arguments) for call in calls])
    size = sum([len(call.text) for call in calls]) + _TEXT_OF_AN_ARGUMENT * argument_count
    return size <= _MOST_TEXT and (
        argument_count <= MOST_OPERANDS or len(_operands_of(calls)) <= MOST_OPERANDS
    )


def _operands_of(calls: Sequence[Call]) -> set[Node]:
    members = set(calls)
    return {
        node
        for call in calls
        for node in call.inputs
        if not isinstance(node.source, Call) or node.source not in members
    }


def _view_text(base: str, whole: Layout, view: Layout) -> str:
    if view == whole:
        return base
    dtype = "" if view.dtype == whole.dtype else f", '{name_of(view.dtype)}'"
    return f"strided_view({base}, {view.shape}, {view.strides}, {view.offset}{dtype})"


def field_for(node: Node) -> Field:
    """What a request sends for a node that has been computed."""
    source = node.source
    assert not isinstance(source, (Call, DaemonError))
    return source.hold.reference if isinstance(source, Stored) else source


class Excerpt(NamedTuple):
    """A request for just one of a program's results."""

    fields: dict[str, Field]
    scratch_operands: dict[str, Node]  # by field


class Program:
    """Each call must come after those that it needs. Keep the program until its reply has come,
    since it keeps the holds on its operands alive."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._variables: dict[Call, str] = {}
        self._operands: dict[Node, tuple[str, str]] = {}  # the field, and the text that reads it
        self._scratch_operands: dict[str, Node] = {}
        self._stored: list[Stored] = []
        self._fields: dict[str, Field] = {}
        self._lines: dict[str, str] = {}  # of each call, by its variable
        self._needs: dict[str, list[str]] = {}  # the variables and fields that those lines read
        for call in calls:
            self._add(call)

    @property
    def operands(self) -> list[Node]:
        """The nodes of the fields a0, a1 and so on."""
        return list(self._operands)

    def fields(self, outputs: Mapping[str, Node]) -> dict[str, Field]:
        """The fields of a request with these outputs. A single output is unnamed."""
        if len(outputs) == 1:
            ending = [self._find(node)[1] for node in outputs.values()]
        else:
            ending = [f"{name} = {self._find(node)[1]}" for name, node in outputs.items()]
            ending.append(", ".join(outputs))
        return {**self._fields, "expr": with_imports("\n".join([*self._lines.values(), *ending]))}

    def excerpt(self, output: Node) -> Excerpt:
        name, text = self._find(output)
        needed, lines = {name}, [text]
        for variable in reversed(self._lines):
            if variable in needed:
                needed.update(self._needs[variable])
                lines.append(self._lines[variable])
        fields = {name: value for name, value in self._fields.items() if name in needed}
        fields["expr"] = with_imports("\n".join(reversed(lines)))
        scratch = {name: node for name, node in self._scratch_operands.items() if name in needed}
        return Excerpt(fields, scratch)

    def _add(self, call: Call) -> None:
        variable = self._variables[call] = f"v{len(self._variables)}"
        texts, needs, preamble = [], [], ""
        for position, argument in enumerate(call.arguments):
            if isinstance(argument, str):
                texts.append(argument)
                continue
            node, view = argument
            name, text = self._find(node)
            needs.append(name)
            if position in call.written:
                preamble += _written_view(call, position, variable, text, view)
                texts.append(f"{variable}_{position}_view")
            else:
                texts.append(text if view is node.layout else _view_text(text, node.layout, view))
        self._lines[variable] = preamble + call.text.format(*texts, v=variable)
        self._needs[variable] = needs

    def _find(self, node: Node) -> tuple[str, str]:
        """The variable or field that has a node's values, and the text that reads them."""
        source = node.source
        if isinstance(source, Call):
            variable = self._variables[source]
            return variable, variable + node.suffix
        if isinstance(source, DaemonError):
            raise without_position(source)
        if node not in self._operands:
            name = text = f"a{len(self._operands)}"
            if isinstance(source, Stored):
                self._stored.append(source)
                self._fields[name] = source.hold.reference
                if source.hold.owns_name:
                    self._scratch_operands[name] = node
                if source.key is not None:
                    text = f"{name}[{source.key!r}]"
            else:
                self._fields[name] = source
            self._operands[node] = name, text
        return self._operands[node]


def _written_view(call: Call, position: int, variable: str, base: str, view: Layout) -> str:
    """The lines that make an argument a view of a copy, so that the call can write to it."""
    node, suffix, lines = call.node_at(position), call.copy_suffix(position), ""
    if suffix == f"_{position}":
        # A copy costs the daemon nothing if the original is not read again.
        copy = f"{base}.copy()" if node.layout.shape else f"np.array({base})"
        lines = f"{variable}{suffix} = {copy}\n"
    view_text = _view_text(variable + suffix, node.layout, view)
    return f"{lines}{variable}_{position}_view = {view_text}\n"
