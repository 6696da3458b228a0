"""A short NumPy program as text, which the daemon is sent and each library runs as a function."""

import ast
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .rows import count_text

SHORT_AXIS = 64  # one of up to this length is the same at every scale
LONG_AXIS = 2**16  # one that is longer shrinks as a matrix's size does, and not as its side


def random(
    *shape: int, seed: int = 1, distribution: str = "uniform", dtype: str = "float32"
) -> str:
    """The expression with which the daemon makes random floats."""
    return f"random(shape={shape}, seed={seed}, distribution='{distribution}', dtype='{dtype}')"


@dataclass(frozen=True)
class Operand:
    """Random numbers of a distribution, times `scale`, plus `offset`, and then cast to `dtype`."""

    shape: tuple[int, ...]
    dtype: str
    distribution: str
    scale: float
    offset: float

    def expr(self, seed: int) -> str:
        drawn_as = "float32" if self.dtype in ("float16", "float32") else "float64"
        drawn = random(*self.shape, seed=seed, distribution=self.distribution, dtype=drawn_as)
        return f"np.astype({drawn} * {self.scale} + {self.offset}, np.{self.dtype})"

    def shrunk(self, factor: int) -> "Operand":
        def shorten(length: int) -> int:
            shorter = length // (factor**2 if length > LONG_AXIS else factor)
            return max(shorter, min(length, SHORT_AXIS))

        return replace(self, shape=tuple(map(shorten, self.shape)))

    def __str__(self) -> str:
        if len(self.shape) == 1:
            return f"{count_text(self.shape[0])} {self.dtype}"
        return " x ".join(f"{length:,}" for length in self.shape) + f" {self.dtype}"


def uniform(*shape: int, low: float = 0, high: float = 1, dtype: str = "float32") -> Operand:
    """Integers are from `low` to `high` - 1."""
    return Operand(shape, dtype, "uniform", high - low, low)


def normal(*shape: int, mean: float = 0, std: float = 1, dtype: str = "float32") -> Operand:
    return Operand(shape, dtype, "normal", std, mean)


@dataclass(frozen=True)
class Formula:
    """The last line of each text is its result: an expression, or a tuple of new names.

    Every text can use `math`, and the first can import from `scipy.special`. PyTorch's can use
    `torch` and `F`, which is `torch.nn.functional`.
    """

    work: str  # {name} stands for an operand's shape and type
    text: str  # for arrayd, and for CuPy as `np`
    operands: dict[str, Operand]
    torch: str | None = ""  # if `text` will not do with PyTorch as `np`; None if it has no way
    torch_kernel: str = ""  # if PyTorch also has a function for the whole job
    cupy: str = ""  # if `text` will not do
    tolerance: float = 1e-5  # against CuPy's result from float64 copies; 0 for an exact one

    @property
    def title(self) -> str:
        return self.work.format(**self.operands)

    @property
    def program(self) -> str:
        return textwrap.dedent(self.text).strip()

    @property
    def outputs(self) -> list[str]:
        """The names under which the daemon stores the results."""
        match ast.parse(self.program).body[-1]:
            case ast.Expr(value=ast.Tuple(elts=names)):
                return list(map(ast.unparse, names))
        return ["result"]

    @property
    def expressions(self) -> dict[str, str]:
        """The expression that makes each operand."""
        return {name: each.expr(seed) for seed, (name, each) in enumerate(self.operands.items())}

    def shrunk(self, factor: int) -> "Formula":
        operands = {name: each.shrunk(factor) for name, each in self.operands.items()}
        return replace(self, operands=operands)

    def function(self, text: str, special: Any, **modules: Any) -> Callable[..., Any]:
        """One of the texts as a function of the operands."""
        *statements, last = textwrap.dedent(text).strip().splitlines()
        body = textwrap.indent("\n".join([*statements, f"return {last}"]), "    ")
        source = f"def formula({', '.join(self.operands)}):\n{body}"
        function: Callable[..., Any] = execute(source, special, **modules)["formula"]
        return function


def execute(source: str, special: Any, **names: Any) -> dict[str, Any]:
    """Runs Python with `special` in place of scipy.special, and returns its global names."""
    names |= {"__name__": __name__, "math": math}
    lines = []
    for line in source.splitlines():
        if (imported := line.partition("from scipy.special import ")[2]).strip():
            names |= {name: getattr(special, name) for name in imported.split(", ")}
        else:
            lines.append(line)
    exec("\n".join(lines), names)
    return names
