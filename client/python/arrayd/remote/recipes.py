"""Computes a kept result again, if the daemon has lost it.

A large result is kept as scratch, which a restart deletes. Reading an expression of durable arrays
must not make it any less durable, so its node remembers the request that would compute it. That
request names versions but holds none, so it keeps nothing alive on the daemon.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ..changes import SCRATCH_TTL, Keep, change_by_job, scratch_name
from ..errors import UnknownArray
from ..holds import NO_ORIGINS
from ..wire import Field
from .graph import Node, Stored
from .program import Program

if TYPE_CHECKING:
    from ..client import Client

T = TypeVar("T")

# A recipe stays in this process's memory, and a loop's would grow without end.
_MOST_BYTES = 128 << 10
_BYTES_OF_A_REQUEST = 1 << 10


class Recipe(NamedTuple):
    fields: Mapping[str, Field]
    inputs: Mapping[str, "Recipe"]  # for the fields that name scratch
    size: int  # in bytes, with its inputs'


def recipe_for(node: Node, program: Program) -> Recipe | None:
    """For one of a program's results. None if it needs scratch that has no recipe."""
    if not node.origins:
        return None
    fields, scratch_operands = program.excerpt(node)
    inputs = {}
    for name, operand in scratch_operands.items():
        if operand.recipe is None:
            return None
        inputs[name] = operand.recipe
    size = _BYTES_OF_A_REQUEST + sum(each.size for each in inputs.values())
    size += sum(len(each) if isinstance(each, str) else each.nbytes for each in fields.values())
    return Recipe(fields, inputs, size) if size <= _MOST_BYTES else None


def _follow(client: "Client", recipe: Recipe) -> Stored:
    inputs = {name: _follow(client, each) for name, each in recipe.inputs.items()}
    references = {name: each.hold.reference for name, each in inputs.items()}
    fields, name = {**recipe.fields, **references, "ttl": SCRATCH_TTL}, scratch_name()
    node = change_by_job(client, "eval", fields, [name], NO_ORIGINS, Keep.CACHE)[name]
    assert isinstance(node.source, Stored)
    return node.source


def restoring(client: "Client", inputs: Sequence[Node], send: Callable[[], T]) -> T:
    """Returns what `send` does. Whenever the daemon lacks one of the inputs that has a recipe, that
    is computed again, and `send` is called again."""
    while True:
        # Another thread may restore one meanwhile, so note what the request will ask for.
        restorable = [(node, node.source, node.recipe) for node in inputs if node.recipe]
        try:
            return send()
        except UnknownArray as error:
            for node, source, recipe in restorable:
                if isinstance(source, Stored) and source.hold.reference in str(error):
                    node.source = _follow(client, recipe)
                    break
            else:
                raise
