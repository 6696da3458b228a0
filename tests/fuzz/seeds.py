"""Writes a target's seeds and dictionary: seeds.py TARGET DIRECTORY. With no arguments, lists the
targets. The opening comment of each target's C file says how it reads an input."""

import json
import keyword
import re
import struct
import sys
import token
from pathlib import Path

ROOT = Path(__file__).parents[2]
DTYPES = 16  # with none


def npy(descr: str, shape: str, data: str = "", order: str = "False", version: int = 1) -> str:
    header = f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}    \n"
    length = struct.pack("<H" if version == 1 else "<I", len(header)).decode("latin-1")
    return f"\x93NUMPY{chr(version)}\0{length}{header}{data}"


def tensor(name: str, dtype: str, shape: list[int], start: int, end: int) -> str:
    return f'"{name}":{{"dtype":"{dtype}","shape":{shape},"data_offsets":[{start},{end}]}}'


def framed(header: str, data: str) -> str:
    return struct.pack("<Q", len(header)).decode("latin-1") + header + data


def form(*parts: tuple[str, str]) -> str:
    body = "".join(
        f"--B\r\nContent-Disposition: form-data; {headers}\r\n\r\n{content}\r\n"
        for headers, content in parts
    )
    return f"multipart/form-data; boundary=B\n{body}--B--\r\n"


def in_each_dtype(texts: list[str]) -> list[str]:
    return [chr(dtype) + text for dtype in range(DTYPES) for text in texts]


def quoted_words(*files: str) -> list[str]:
    """The short string literals of the parser's own source."""
    text = "".join((ROOT / file).read_text() for file in files)
    return re.findall(r'"([\w#/.!?*<>=-]{2,24})"', re.sub("#include.*", "", text))


NUMBERS = [
    *["255", "-128", "65504", "65520", "2147483648", "9007199254740993", "9223372036854775807"],
    *["-9223372036854775808", "18446744073709551615", "3.4028235e38", "1e308", "5e-324", "-0.0"],
    *["1.00048828125", "1e-9999", "72057594037927936", "nan", "inf"],
]
ONE_TENSOR = framed("{" + tensor("a", "U8", [2], 0, 2) + "}", "\1\2")

JSON = [
    "[[1, 0], [0, 1]]",
    '{"a": [1.5e0, -0, null, "NA", Infinity], "axis": [0, 1], "op": ["sum"], "k": {}}',
    '{"a": {"data": [1, 0, 1, 1], "shape": [2, 2], "dtype": "int8", "order": "F"}, "b": "x"}',
    '{"a": {"data": [[1, -0.0], ["NaN", 1e-46]], "dtype": "complex64", "shape": [2, 1]}}',
    '{"data": [1, 2], "dtype": "complex128"}',
    '{"a": "(1e-3-infj)", "b": "2i"}',
    '{"data": [[[], []]], "shape": [1, 2, 0]}',
    '\xef\xbb\xbf{"\\u00e9\\ud83d\\ude00\\n": [true, false], "b": 1e39}',
    "[0.1, 1.00048828125000001, 6.1e-5, 9007199254740993]",
    "-12345.678e-3",
]

SAFETENSORS = [
    ONE_TENSOR,
    '{"__metadata__":{"call":"add","id":"\\u00e9\\n"},' + tensor("a", "F32", [2, 3], 0, 24) + "}",
    "{" + tensor("a", "BOOL", [9], 8, 17) + "," + tensor("b", "I64", [], 0, 8) + "}  ",
    "{" + tensor("a", "C64", [2], 16, 32) + "," + tensor("b.c", "C128", [], 0, 16) + "}",
    "{" + tensor("a", "BF16", [0, 4], 0, 0) + ',"__metadata__":null}',
    "{" + tensor("a", "\\u0042OOL", [2], 0, 2) + "}",
    '{"a":{"dtype":"F32","shape":[2,3],"region":"1f","order":"F","data_offsets":[9,33]},'
    + tensor("b", "U8", [2], 0, 2)
    + "}",
    '{"__metadata__":{},"__metadata__":{"a":"b"}}',
]

NPY = [
    *(npy(f"'<{code}'", "(2, 3)") for code in ["i2", "i4", "i8", "u2", "u4", "f2", "f4", "f8"]),
    npy("'<c8'", "(2, 3)"),
    npy("'>c16'", "(2, 3)", order="True"),
    npy("'|b1'", "(9,)", "\0\1\2" * 3),
    npy("'>u8'", "(1L, 2L)", order="True", version=2),
    npy("'|i1'", "()", "\x80", version=3),
    npy("[('x', '<f4')]", "(0,)"),
]

TABLES = [
    "\n1,2\n3,4\n",
    "\nx,y\n1.5,NA\n,inf\n",
    'y,0\nPrices\n\nx;y\nkg;m\n1,5;"1.234,5"\n2;3\n',
    '\n,a,b\nr1,1,2\n"r\n2",3,4\nTotal,4,6\n',
    "\n# x y\n1 2\n 3  4e1\n% end\n",
    '\n"a"\t"b"\r\n"1"\t1\t2\r\n"2"\t3\t4\r\n',
    '\nweight\n1\n""\n2\n',
    "\nname|2019|2020|\na|1 000|\xe2\x88\x922|\n",
    "\n0,1,2\ntrue,false,true\n",
    "\nx\n1,5\n2,25\n",
    "\nz,x\n(1e-3+nanj),1\n1 - 2i,2\n",
    "\n,0,1\n5\n6\n",
    "1:,0@?,-9@.@.\n7,7\nx,y,z\n1,?,3\n-9.0,N/A,2.5D+01\nend\n",
    "\n,v,v,v\nc,p,q,All\ng,,,\na,1,2,3\nb,0.3,0.3,0.7\nAll,1.3,2.3,3.7\n",
    "\nk,v,w,note\na,1,2,\nb,2,3,5 kg\nc,3,4,x\n,6,9,\n",
]

FORMS = [
    form(('name="a"; filename="a.npy"', npy("'>i2'", "(2,)", "\0\1\0\2")), ("name=axis", "0")),
    form(("name=a; filename*=x", ONE_TENSOR), ('name="b"; filename=""', "x,y\n1,2\n")),
    form(('name="a\\"b"\r\nContent-Type: application/json', "[1, 2]")),
    "text/csv;q=0.5, application/x-npy;q=1\n1,2\n",
    "application/x-safetensors\n" + ONE_TENSOR,
    "\nPK\3\4.npy",
]

INFERENCES = [
    '{"id": "7", "inputs": [{"name": "a", "datatype": "FP32", "shape": [2, 1], "data": [1, 0.5]}],'
    ' "parameters": {"axis": 0, "timeout": 5, "b": [1]}, "outputs": [{"name": "a"}]}',
    '{"inputs": [{"name": "a", "datatype": "BOOL", "shape": [3], "parameters":'
    ' {"binary_data_size": 3}}, {"name": "b", "datatype": "INT8", "shape": [1, 1], "data": [[1]]}],'
    ' "outputs": [{"name": "b", "parameters": {"binary_data": true}}]}\0\0\1\2',
    '{"parameters": {"binary_data_output": true}, "inputs": [{"name": "a", "datatype": "BF16",'
    ' "shape": [], "parameters": {"binary_data_size": 2}}]}\0\x80\x3f',
]

EXPRESSIONS = [
    "sqrt(sum((m - v)**2, axis=1, keepdims=True)) / w",
    "x = m @ n; b, r = topk(x, k=2); z = std(x, ddof=1)\nb, r, z\tstore=b,z",
    "where((t > 0) & ~p | isnan(m), t // 2 % 3, -u)[::-1, None, 1:, -1].T",
    "concatenate((m, e, n[i], t[0]), axis=0)[:, i] * 2**-1  # joined",
    "reshape(transpose(t, axes=(2, 0, 1)), shape=(-1, t.shape[0])) + s",
    'cumsum(astype(a, dtype="uint8"), exclusive=True) <= arange(stop=3)\tbody=[1, 2, 3]',
    "k, x = sort_by_key(m, p, axis=0, descending=True); argsort(k) + x",
    "mean(random(shape=(3, 4)) * eye(n=4)[1:] + full(shape=4, value=1_0.5), axis=(0, 1))",
    "x = m * 2; y = -x; x[0] = 5; z = x * 3; x[:, i] += 1; x + y + z",
    "max(h[1:9:2, -3:] * h.T[:4, :3]) + sum(h * 2**62 // 2**61)",
    "replace(t @ n.T, nan, 1) ** i[:, None] == take(u, 1) + count(e, value=1)",
    "n[i // 2][:, i] * v[i - 1].sum() + m[()][i, i]",
]

PLANS = [
    *("eval\texpr=" + expression for expression in EXPRESSIONS),
    "add\tb=2\tbody=[[1, 2], [3, 4]]\tdtype=int8\tformat=npy\trepeat=2\ttimeout=1",
    'matmul\tbody={"a": {"data": [1, 2, 3, 4], "shape": [1, 4]}, "b": "n"}\tkernel=tiled',
    "reduce\ta=t\top=norm\tord=inf\taxis=0,2",
    'eval\tbody={"expr": "concatenate((i, sort(x)[::-1])) == x[0]", "x": [9007199254740993, 2]}',
    "eval\texpr=(t @ n) @ (m.T @ (m @ v))",
    "norm\ta=t\tord=-1\taxis=2,0",
    "vector_norm\ta=m\tord=3\tkeepdims=1",
    "scan\ta=m\top=max\taxis=0\tstore=x\tttl=5",
    "take\ta=t\tb=i\taxis=1",
    "sum\tbody=x,y\n1,2\n3,4\ta.columns=y\theader=true",
    "arange\tstart=5\tstop=-1.5\tstep=-0.5\tdtype=float16",
    "random\tshape=2,3\tseed=1\tdistribution=normal",
    "eval\texpr=3, 4\tbody=[1]",
    "put\tstore=x\tbody=[true]",
    "get\ta=m",
]

PROGRAMS = [
    *(expression.partition("\t")[0] for expression in EXPRESSIONS),
    "x = n * 1\nfor k in range(5):\n x[1:-1] = x[:-2] + x[2:]\n x[k % 4, 0] += 1\nx",
    "x = y = n\nfor _ in range(9):\n x, y = x * 2 + y, x - 1\n x[0] = 3\nx, y",
    "x, y = n * 1, n + 1\nfor _ in range(19):\n y[1:] = x[:-1] + 1\n x, y = y, x\nx, y",
    "a, b, c = m, m * 2, [m + 1]\nfor k in range(21):\n a, b, c[0] = b + a, c[0], a\na, b",
    "def f(x):\n for _ in range(2, 26, 3):\n  x = x[::-1] * 2 + s\n return x\nf(m)",
    "x = m + 1\nwhile x.sum() < 99:\n y = x\n x = x * 2\n y[0] = x[1]\nx, y",
    "x = t * 2\ny = x[::-1, 1]\nz = x + 1\ny[y > 1] = 7\nx[i - 1] *= 3\nx, y, z",
    "x = i + 0\nx[x] = x\ny = x.copy()\nx[:2] = x[1:]\ny[x] += 1\nx * y",
    "a, b = topk(m, k=2)\na[0] = b[1]\nb[:, 0] = a[:, 1]\nif a[0, 0]:\n b += 1\na, b",
    "def f(x, k=2):\n if k == 0:\n  return x\n return f(x @ n, k - 1) - x\nf(m), f(v)",
    "r = [m[k] * k for k in range(3) if p[k, 0] or k]\nconcatenate(r)[int(s) :]",
    "d = {'a': m, 'b': [1, 2.5]}\nfor k in d:\n d[k] = np.array(d[k]) * 2\nd['a'], d['b']",
    "def g(x):\n for row in x:\n  yield row + 1\na, *b = g(m)\nsum(b) + a",
    "q = f'{int(s)}x' + 'ab' * 2\nassert len(q) > 1, q\nnp.arange(len(q))[::-2]",
    "import numpy as np\nfrom math import pi\nf = lambda x: x * pi\nf(m[m > 0]) if s else -1",
    "k = 0\nwhile True:\n k += 1\n if 1 < k < 3:\n  continue\n if k >> 2:\n  break\nw * k",
    "x = y = m * 2\nfor k in range(3):\n if x[k, 0] > 1:\n  y = x + k\n x = y * 2\nx",
    "np.median(m, axis=0) + np.unique(t)[-1], np.histogram(n, bins=3)[0], np.roll(m, 1).cumsum()",
    "np.pad(m, 1)[i, i], np.einsum('ij,jk', m, n), np.interp(v, i.cumsum(), i), np.tile(w, 2)",
    "x = np.zeros((3, 4))\nnp.add(m, v, out=x)\nx.T[..., None][1] = 5\nx[p], np.sort(x, axis=0)",
]

TOKEN_FILES = ["alice one\nbob two # a comment\n", "\xef\xbb\xbf# names\r\n\r\na.b@c\tsecret\r"]

REPLIES = [
    '{"__metadata__":{"in-region":"true"},' + tensor("result", "BOOL", [9], 0, 9) + "}",
    '{"__metadata__":{"stored":"m","tensor_count":"2","text":"def f(): pass"}}',
    '{"__metadata__":{"stored":"d","dtype":"complex64","shape":"[3,2]","start":"2"}}',
    '{"error": "no \\"x\\"", "code": "unknown_array"}',
    '{"error": "", "code": ""}',
    *(
        f'{{"__metadata__":{json.dumps(metadata)},{tensor("a", "I16", [2], 0, 4)}}}'
        for metadata in [
            {"device": "cpu", "notes": '["one", "two"]', "timings": '{"queue_ms": 1.5}'},
            {"stored": "x", "dtype": "int8", "shape": "[2, 3]"},
            {
                "stored": "b",
                "start": '{"a": 1, "b": 0}',
                "dtype": '{"a": "int16", "b": "bool"}',
                "shape": '{"a": [2], "b": []}',
            },
            {"error": "full", "code": "busy", "status": "503"},
        ]
    ),
]


def language_words() -> list[str]:
    """Python's tokens, and the names of the library's public functions and their parameters."""
    library = "".join(path.read_text() for path in (ROOT / "ops/library").rglob("*.py"))
    return [
        *(f"{word} " for word in keyword.kwlist),
        *token.EXACT_TOKEN_TYPES,
        *(f"{name}(" for name in re.findall(r"^def ([a-z]\w*)", library, re.MULTILINE)),
        *(f", {name}=" for name in re.findall(r"(\w+): [\w |]+ = ", library)),
        *["np.", "math.", "\n ", "\n  ", "f'{", "[::-1]", ".T", ".shape", "\nx[0] = ", "[x > 0]"],
    ]


def targets() -> dict[str, tuple[list[str], list[str]]]:
    """Seeds and dictionary words, with a character for each byte."""
    ops = quoted_words("ops/registry/registry.c", "ops/registry/option_table.c", "base/dtype.c")
    ops += re.findall(r"X\([A-Z0-9_]+, (\w+), [A-Z]", (ROOT / "ops/scalar/functions.h").read_text())
    dtypes = re.findall(r"ROW\(\w+, (\w+\d), ", (ROOT / "base/dtype_list.h").read_text())
    return {
        "json": (
            in_each_dtype(JSON),
            [*quoted_words("proto/json/json.c", "proto/json/field.c"), *dtypes, "[]", "],[", "\\u"],
        ),
        "safetensors": (SAFETENSORS, [*quoted_words("proto/safetensors.c"), "\\u", "[]", "{}"]),
        "npy": (NPY, [*quoted_words("proto/npy.c"), "(0,)", ", 1"]),
        "table": (
            in_each_dtype(TABLES) + [chr(DTYPES * n) + table for n in (1, 2) for table in TABLES],
            [
                *quoted_words("proto/csv/syntax.c", "proto/csv/cell.c"),
                '""',
                "\r\n",
                "\xc2\xa0",
                "total",
                ",000",
            ],
        ),
        "form": (FORMS, [*quoted_words("proto/form.c", "proto/format.c"), "\r\n--B", "\r\n\r\n"]),
        "plan": (PLANS, [*ops, *dtypes, "**", "//", "None", ".T", ".shape", "[::-1]", ", axis="]),
        "program": (
            [length + program for length in "\0\1\4\17" for program in PROGRAMS],
            [*ops, *dtypes, *language_words()],
        ),
        "inference": (INFERENCES, [*quoted_words("proto/inference/read.c"), "\\u", "[]", "{}"]),
        "tokens": (TOKEN_FILES, ["\r\n", " #", "../"]),
        "reply": (
            [reply + " " * spaces for reply in REPLIES for spaces in range(4)],
            [*quoted_words("client/c/reply.c"), '\\"', "[]", "{}"],
        ),
    }


def write(target: str, directory: Path) -> None:
    seeds, words = targets()[target]
    (directory / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (directory / "corpus" / f"seed-{number}").write_bytes(seed.encode("latin-1"))
    escaped = ("".join(f"\\x{ord(byte):02x}" for byte in word) for word in {*words, *NUMBERS})
    (directory / "dictionary").write_text("".join(f'"{word}"\n' for word in sorted(escaped)))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*targets())
    else:
        write(sys.argv[1], Path(sys.argv[2]))
