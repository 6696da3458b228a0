"""Makes random programs that index, alias and overwrite arrays.

Each statement is tried under NumPy as it is made, and dropped if NumPy refuses it. All values are
integers, or complex numbers with whole parts, so results must match exactly.
"""

import math
import random
import textwrap
import warnings

import numpy as np

FUNCTIONS = """
def bump(p, k):
    p += k
    return p
def rebind(p, k):
    p = p + k
    p[...] *= 2
    return p
"""

VIEWS = [
    "{a}",
    "{a}.T",
    "{a}.reshape(-1)",
    "{a}.ravel()",
    "{a}.ravel('F')",
    "{a}.reshape({shape})",
    "{a}.reshape({shape}, order='F')",
    "np.asarray({a})",
    "np.ascontiguousarray({a})",
    "np.asfortranarray({a})",
    "np.flip({a})",
    "np.squeeze({a})",
    "np.moveaxis({a}, 0, -1)",
    "np.array_split({a}, 2, -1)[1]",
    "np.diagonal({a})",
    "np.broadcast_to({a}, (2, *{a}.shape))",
    "{a}.astype({a}.dtype, copy=False)",
    "bump({a}, 1)",
]
COMPLEX_VIEWS = ["{a}.real", "{a}.imag", "np.imag({a}).T", "{a}.conj()", "{a} * 1j"] * 3
COPIES = [
    "{a} * 2",
    "+{a}",
    "{a} - np.flip({a})",
    "{a}.copy()",
    "{a}.copy('F')",
    "{a}.flatten()",
    "np.array({a})",
    "np.floor({a})",
    "np.ones_like({a})",
    "{a}.astype({a}.dtype)",
    "{a}.astype(np.int32)",
    "{a}.sum(axis=0)",
    "np.sort({a})",
    "np.roll({a}, 1, -1)",
    "np.tile({a}, 1)",
    "np.pad({a}, 0)",
    "np.take({a}, [0, 0], -1)",
    "np.delete({a}, [0], -1)",
    "np.concatenate([{a}])",
    "np.stack([{a}, {a}], -1)",
    "np.where({a} > 3, {a}, 1)",
    "rebind({a}, 1)",
]


class Program:
    """`lines` build on the operands x and y. `scope` has NumPy's values after them."""

    def __init__(self, seed, shapes=None, is_complex=False):
        self.random = random.Random(seed)
        values = np.random.default_rng(seed)
        shapes = shapes or [self.new_shape(), self.new_shape()]
        self.operands = {"xy"[i]: values.integers(-9, 10, shape) for i, shape in enumerate(shapes)}
        if is_complex:
            self.operands["x"] = self.operands["x"] + 1j * values.integers(-9, 10, shapes[0])
        self.views = VIEWS + COMPLEX_VIEWS * is_complex
        self.most_elements = max(4096, 2 * self.operands["x"].size)
        self.names, self.lines = list(self.operands), []
        self.replay()

    def replay(self):
        self.scope = {"np": np, **{name: a.copy() for name, a in self.operands.items()}}
        exec("\n".join([FUNCTIONS, *self.lines]), self.scope)

    def text(self, count):
        """The program, after it has been given so many statements."""
        while len(self.lines) < count:
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings():
                    warnings.simplefilter("error", np.exceptions.ComplexWarning)
                    line = self.statement()
                    exec(line, self.scope)
            except (IndexError, OverflowError, TypeError, ValueError, np.exceptions.ComplexWarning):
                with np.errstate(all="ignore"):
                    self.replay()  # it may have run in part
                continue
            self.lines.append(line)
            name = self.new_name()
            if name in self.scope and np.size(self.scope[name]) <= self.most_elements:
                self.names.append(name)
        # Leaving some out lets their memory be reused, and their kernels be fused.
        results = [name for name in self.names if self.random.random() < 0.6] or self.names
        return "\n".join([FUNCTIONS, *self.lines, ", ".join(results) + ","])

    def loop(self, count, turns):
        """As `text`, but all that follows the first few statements is in a loop, and it ends with
        two arrays changing places."""
        self.text(count)
        body = "\n".join([*self.lines[count // 3 :], "x, z = z + 1, x"])
        start = [FUNCTIONS, *self.lines[: count // 3], "z = x * 3", f"for _ in range({turns}):"]
        return "\n".join([*start, textwrap.indent(body, "  "), ", ".join(["z", *self.names])])

    def new_name(self):
        return f"v{len(self.names)}"

    def new_shape(self):
        choose = self.random.choice
        return tuple(choose([1, 2, 3, 4, 6, 17]) for _ in range(choose([1, 1, 2, 2, 3])))

    def position(self, length):
        number = self.random.randrange(-length, length)
        # The last is a scalar that only the device knows.
        return self.random.choice([number, number, f"np.int64({number})", f"y.sum() % {length}"])

    def slice(self, length):
        start, stop = (
            self.random.choice(["", "", self.random.randint(-length - 1, length + 1)])
            for _ in range(2)
        )
        return f"{start}:{stop}:{self.random.choice(['', '', '', -1, 2, -2, 3])}"

    def index_array(self, length):
        shape = self.random.choice([(2,), (2,), (1,), (2, 1), (2, 2), (0,), ()])
        numbers = [self.random.randrange(-length, length) for _ in range(math.prod(shape))]
        if len(shape) == 1 and self.random.random() < 0.5:
            return str(numbers)
        return f"np.array({numbers}, np.int32).reshape({shape})"

    def mask(self, shape):
        period = self.random.choice([2, 3, max(math.prod(shape) // 2, 1), 2**40])
        return f"np.arange({math.prod(shape)}).reshape({shape}) % {period} == 0"

    def index(self, name, is_basic):
        if not is_basic and self.random.random() < 0.1:
            return f"{name} % 3 == 0"
        shape, entries = list(np.shape(self.scope[name])), []
        while shape and (not entries or self.random.random() < 0.8):
            kind = self.random.randrange(7 if is_basic else 11)
            taken = 1
            if kind < 3 or shape[0] == 0:
                entries.append(self.slice(shape[0]))
            elif kind < 5:
                entries.append(self.position(shape[0]))
            elif kind == 5:
                taken = 0
                entries.append(self.random.choice(["None"] * 3 + ["True"] * (not is_basic)))
            elif kind == 6:
                taken = len(shape)
                entries += ["...", *self.rest(shape[self.random.randint(0, taken) :], is_basic)]
            elif kind == 10:
                taken = self.random.choice([1, 1, 2])
                entries.append(self.mask(tuple(shape[:taken])))
            else:
                entries.append(self.slice(shape[0]) if is_basic else self.index_array(shape[0]))
            del shape[:taken]
        return ", ".join(map(str, entries)) or "..."

    def rest(self, shape, is_basic):
        """An entry for each of the axes after an ellipsis."""
        ways = [self.slice, self.position] + [self.index_array] * (not is_basic)
        return [self.random.choice(ways)(length) for length in shape]

    def value(self, target, name):
        """Something to assign to the target. It may overlap it."""
        shape = np.shape(eval(target, self.scope))
        tail = shape[self.random.randint(0, len(shape)) :]
        other = self.random.choice([name, *self.names])
        return self.random.choice(
            [
                str(self.random.randint(-9, 9)),
                f"{other}.sum()",
                f"np.flip({target})",
                f"{target} * 3 + 1",
                f"np.arange({math.prod(tail)}).reshape({tail})",
                f"np.resize({other}, {tail})",
                f"np.flip({other}).flat[:{math.prod(shape)}].reshape({shape})",
            ]
        )

    def write(self, name):
        target = f"{name}[{self.index(name, self.random.random() < 0.5)}]"
        operator = self.random.choice(["=", "=", "=", "+=", "-=", "*=", "^="])
        return f"{target} {operator} {self.value(target, name)}"

    def statement(self):
        choose = self.random.choice
        name, new = choose(self.names + self.names[-2:]), self.new_name()
        array = self.scope[name]
        kind = self.random.randrange(20)
        if kind < 4:
            return f"{new} = {name}[{self.index(name, kind < 2)}]"
        if kind < 9:
            shape = choose([np.shape(array)[::-1], (-1, 2), (3, -1), (1, *np.shape(array))])
            template = choose(self.views if kind < 7 else COPIES)
            return f"{new} = " + template.format(a=name, shape=shape)
        if kind < 15:
            return self.write(name)
        if kind == 15:
            return f"if {choose(self.names)}.sum() % 2:\n  {self.write(name)}"
        if kind == 16:
            return f"for i in range({name}.sum() % 3):\n  {self.write(choose(self.names))}"
        if not np.ndim(array) or not array.flags.writeable:
            return f"{name} += 1"
        if kind == 17:
            index = self.index(name, False)
            if ":" not in index:
                ufunc = "add" if np.iscomplexobj(array) else choose(["add", "maximum"])
                return f"np.{ufunc}.at({name}, ({index},), 3)"
        return choose(
            [
                f"{name} += np.flip({name})",
                f"{name}[1:] = {name}[:-1]",
                f"{name}[:-1] -= {name}[1:]",
                f"{name}[0], {name}[-1] = {name}[-1], {name}[0]",
                f"for row in {name}[:3]:\n  row += 1",
                f"np.multiply({name}, 3, out=np.flip({name}))",
                f"{name}.sort()",
                f"{name}.flat[1::3] = [4, 5]",
            ]
        )
