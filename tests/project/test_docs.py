"""The docs' examples work as they are written, and their links lead somewhere."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from harness import DAEMON, ROOT, pack
from harness.docs import code_blocks

pytestmark = pytest.mark.once

PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ["*.md", "docs/*.md", "examples/*.md", "proto/*.md"]
    for path in sorted(ROOT.glob(pattern))
]

# Stands in for curl, so that any reply but a 2xx fails an example.
STRICT_CURL = 'curl() { command curl --silent --show-error --fail-with-body "$@"; }\n'


def pages_with(language, start):
    """The tutorial downloads a model, so tests/deploy/test_tutorial.py runs that."""
    pages = [page for page in PAGES if page != "docs/tutorial.md"]
    return [page for page in pages if any(b.startswith(start) for b in code_blocks(page, language))]


@pytest.fixture
def run(start_daemon, tmp_path):
    """Runs a program on an example, beside the files that examples name and a new daemon."""
    daemon = start_daemon("--listen-binary", "127.0.0.1:0")
    np.save(tmp_path / "a.npy", np.ones((2, 2)))
    np.save(tmp_path / "docs.npy", np.arange(30, dtype="float32").reshape(10, 3))
    model = {"encoder.weight": np.eye(8), "encoder.bias": np.ones(8)}
    (tmp_path / "model.safetensors").write_bytes(pack(model))
    for name in ["b", "prices", "cars", "table"]:
        (tmp_path / f"{name}.csv").write_text("size,weight\n1,2\n3,4\n")
    binary_port = daemon.binary_addresses[0].rpartition(":")[2]
    environment = os.environ | {"ARRAYD_URL": daemon.url, "PYTHONPATH": str(ROOT / "client/python")}

    def run(program, text, check=True):
        ports = {"8742": str(daemon.port), "8743": binary_port}
        # In one pass, since a real port such as 38743 may contain one of these.
        text = re.sub("|".join(ports), lambda port: ports[port[0]], text)
        command = [*program, text]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True, check=check
        ).stdout

    return run


@pytest.mark.parametrize("page", pages_with("console", "$ curl"))
def test_transcripts(run, page):
    """In what a command is shown to print, ... stands for any text."""
    transcript = "".join(
        block for block in code_blocks(page, "console") if block.startswith("$ curl")
    )
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", transcript, re.M):
        printed = run(["bash", "-c"], STRICT_CURL + command, check='"error"' not in shown)
        assert re.fullmatch(re.escape(shown).replace(r"\.\.\.", ".*"), printed), (command, printed)


@pytest.mark.parametrize("page", pages_with("sh", "curl"))
def test_curl_commands(run, page):
    for block in code_blocks(page, "sh"):
        if block.startswith("curl"):
            assert run(["bash", "-ec"], STRICT_CURL + block + "echo finished").endswith(
                "finished\n"
            )


def test_the_limits_of_programs_are_as_stated(daemon):
    page = (ROOT / "docs/expressions.md").read_text()
    for row, limit, program in [
        ("Text | 256 KiB", 256 << 10, "1".ljust),
        ("number | 128 characters", 128, lambda n: "x" * n + " = 1; 1"),
        ("each other | 200 levels", 200, lambda n: "(" * n + "1" + ")" * n),
        ("in a row | 4,096", 4096, lambda n: "+".join("1" * n)),
        ("each other | 1,000", 1000, lambda n: f"def f(n): return n == 1 or f(n - 1)\nf({n})"),
        ("integer | below 2^127", 126, lambda n: f"2**{n} > 0"),
        ("Axes | 16", 16, lambda n: f"np.ones((1,) * {n})"),
        ("Outputs | 64", 64, lambda n: f"tuple(range({n}))"),
    ]:
        assert f"{row} |" in page
        daemon.post("/v1/eval", json={"expr": program(limit)}).ok()
        daemon.post("/v1/eval", json={"expr": program(limit + 1)}).assert_error(400)


def test_the_binary_socket_client(run):
    (program,) = code_blocks("proto/README.md", "python")
    assert run([sys.executable, "-c"], program) == "(11, 12, 13)\n"


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(run, page, tmp_path):
    given = (
        "import pathlib, arrayd, numpy as np\n"
        "a = b = scores = embeddings = queries = rows = np.eye(8)\n"
        "q = query = new = arrayd.connect()['ids'] = a[0]\n"
    )
    program = "\n".join([given, *code_blocks(page, "python"), "print(len(gpu.arrays()))"])
    (tmp_path / "example.py").write_text(program)  # save_function reads a function's source file
    assert int(run([sys.executable], "example.py").split()[-1]) > 0


def test_arrayctl_commands(run, tmp_path):
    np.save(tmp_path / "embeddings.npy", np.eye(8))
    np.save(tmp_path / "query.npy", np.ones(8))
    np.save(tmp_path / "ids.npy", np.arange(8))
    (tmp_path / "search.py").write_text("def search(q, k=5): return topk(docs @ q, k=k)")
    (commands,) = (b for b in code_blocks("docs/clients.md", "sh") if b.startswith("arrayctl"))
    run(["bash", "-eo", "pipefail", "-c"], f"PATH={DAEMON.parent / 'client'}:$PATH\n{commands}")
    assert np.load(tmp_path / "c.npy").tolist() == [[4, 6], [4, 6]]


@pytest.mark.extra
def test_the_triton_example(run):
    (program,) = code_blocks("docs/inference.md", "python")
    assert run([sys.executable, "-c"], program) == program.rpartition("# ")[2]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    prose = re.sub(r"^```.*?^```|`[^`]*`", "", (ROOT / page).read_text(), flags=re.M | re.S)
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        name, _, anchor = target.partition("#")
        path = (ROOT / page).parent / name if name else ROOT / page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target
