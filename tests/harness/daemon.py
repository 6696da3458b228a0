"""A daemon as a child process, in a temporary directory of its own.

TEST_DAEMON is the program, TEST_BACKEND the backend that it must come up on (auto, cpu or cuda),
and TEST_WRAPPER a command to run it under.
"""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from .client import Client, open_socket

ROOT = Path(__file__).resolve().parents[2]
DAEMON = Path(os.environ.get("TEST_DAEMON", ROOT / "build/arrayd")).resolve()
FAULTY_DAEMON = DAEMON.with_name("arrayd-test")  # the same, with fault injection
BACKEND = os.environ.get("TEST_BACKEND", "auto")
WRAPPER = shlex.split(os.environ.get("TEST_WRAPPER", ""))
TOKENS = {"alice": "first-secret", "bob": "second-secret"}  # for Daemon's `tokens`

# A test of a chain on large arrays means to run its fused kernel, so daemons wait for the compiler.
# They all share one folder of kernels, so each kernel is compiled once.
_SETTINGS = {"ARRAYD_COMPILE": "wait", "ARRAYD_CACHE_DIR": str(DAEMON.with_name("test-cache"))}

_DEVICES = {"auto": r"cpu|cuda:\d+", "cpu": "cpu", "cuda": r"cuda:\d+"}
_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:|ERROR SUMMARY: [1-9]")
# compute-sanitizer prints each finding at once, but its summary only at the end.
_GPU_FINDING = re.compile(
    r"^=+ (Invalid|Uninitialized|Program hit|Error: Race|Barrier error)", re.M
)
_START_STOP_SECONDS = 120  # both are slow under compute-sanitizer


class StartError(Exception):
    """The daemon exited before it was ready."""

    def __init__(self, status, log):
        super().__init__(f"the daemon exited with status {status}:\n{log}")
        self.status = status
        self.log = log


def early_status(status):
    """The status to expect of an exit before the first CUDA call: compute-sanitizer gives 0."""
    return 0 if WRAPPER else status


def wait_until(condition, seconds=30):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} seconds"
        time.sleep(0.005)
    return value


class Daemon(Client):
    """A daemon, and a client of its first listener with its first token.

    It gets --listen, --backend and --state-dir unless `flags` or `env` set them, or `defaults` is
    false. "{dir}" in a flag stands for its directory. `unix` puts HTTP on a Unix socket, `tls`
    makes a certificate, `trusting` names the authority of one that the flags give, and `tokens`
    maps names to tokens. `popen` goes to subprocess.Popen.
    """

    def __init__(
        self,
        *flags,
        env=(),
        program=DAEMON,
        unix=False,
        tls=False,
        trusting=None,
        tokens=(),
        defaults=True,
        **popen,
    ):
        super().__init__(url=None, certificate=trusting)
        # Not pytest's tmp_path, which can be too long for a Unix socket's address.
        self.directory = Path(tempfile.mkdtemp(prefix="arrayd-"))
        self.state_dir = self.directory / "state"
        self.program = Path(program)
        self.flags = [str(flag).replace("{dir}", str(self.directory)) for flag in flags]
        self.env = {name: str(value) for name, value in dict(env).items()}
        self.tokens = dict(tokens)
        self.process = None
        self._popen = popen
        self._running = False
        self._checked_size = 0  # of the log
        if tls:
            self._make_certificate()
        if tokens:
            self._write_tokens()
        if defaults:
            self._default("--listen", f"unix:{self.directory}/http" if unix else "127.0.0.1:0")
            self._default("--backend", BACKEND)
            self._default("--state-dir", self.state_dir)

    @property
    def log(self):
        """What it has written to stdout and stderr since it last started."""
        return (self.directory / "log").read_text(errors="replace")

    @property
    def status(self):
        """Its exit status, negative for a signal; None while it runs."""
        return self.process.poll()

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    def client(self, url=None, *, token):
        """A client of another listener, or with another token or None."""
        return Client(url or self.url, token, self.certificate)

    def binary_socket(self):
        """A connection to its first --listen-binary address."""
        return open_socket(self.binary_addresses[0])

    def start(self):
        """Starts it and waits until it is ready, or raises StartError."""
        inherited = {name: value for name, value in os.environ.items() if "ARRAYD_" not in name}
        with (self.directory / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [*WRAPPER, self.program, *self.flags],
                env=inherited | _SETTINGS | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._popen,
            )
        self._running = True
        self._checked_size = 0
        wait_until(lambda: self._is_ready() or self.status is not None, _START_STOP_SECONDS)
        if not self._is_ready():
            raise StartError(self.wait(), self.log)
        self.urls = re.findall(r"^listening on (.+)", self.log, re.MULTILINE)
        self.binary_addresses = re.findall(r"^listening for binary on (.+)", self.log, re.MULTILINE)
        self.url = self.urls[0]
        self.device = self.info()["device"]
        backend = self._setting("--backend") or "auto"
        assert re.fullmatch(_DEVICES[backend], self.device), f"{self.device} is not {backend}"
        return self

    @property
    def pid(self):
        """The daemon's own process, which may be a descendant of the wrapper's."""
        family = [self.process.pid]
        for pid in family if WRAPPER else ():
            if Path(f"/proc/{pid}/exe").resolve() == self.program.resolve():
                return pid
            family.extend(_children(pid))
        return self.process.pid

    def signal(self, number):
        os.kill(self.pid, number)

    def wait(self):
        """Waits for it to exit and returns its status. No sanitizer may have complained."""
        status = self.process.wait(_START_STOP_SECONDS)
        self._running = False
        assert not _SANITIZER_REPORT.search(self.log), self.log
        return status

    def check_log(self):
        """No sanitizer may have complained since the last check."""
        with (self.directory / "log").open("rb") as log:
            log.seek(self._checked_size)
            added = log.read().decode(errors="replace")
            self._checked_size = log.tell()
        assert not (_SANITIZER_REPORT.search(added) or _GPU_FINDING.search(added)), added

    def stop(self):
        """Sends SIGTERM, after which it must exit with status 0."""
        if self.status is None:
            self.signal(signal.SIGTERM)
        status = self.wait()
        assert status == 0, f"the daemon exited with status {status}:\n{self.log[-8000:]}"
        assert "didn't terminate successfully" not in self.log  # compute-sanitizer may exit with 0

    def kill(self):
        self.signal(signal.SIGKILL)
        self.wait()

    def restart(self):
        """Stops it if it is running, and starts it on the same state. Its port may change."""
        if self._running:
            self.stop()
        return self.start()

    def close(self):
        """Stops it, unless the test has seen it exit, and removes its directory."""
        try:
            if self._running:
                self.stop()
        finally:
            if self._running:
                self.kill()
            shutil.rmtree(self.directory)

    def _is_ready(self):
        return re.search(r"^ready", self.log, re.MULTILINE)

    def _setting(self, flag):
        words = [word for given in self.flags for word in given.split("=", 1)]
        if flag in words[:-1]:
            return words[words.index(flag) + 1]
        return self.env.get("ARRAYD_" + flag[2:].upper().replace("-", "_"))

    def _default(self, flag, value):
        if self._setting(flag) is None:
            self.flags[:0] = [flag, str(value)]

    def _write_tokens(self):
        path = self.directory / "tokens"
        path.touch(0o600)
        path.write_text("".join(f"{name} {token}\n" for name, token in self.tokens.items()))
        self.token = next(iter(self.tokens.values()))
        self._default("--token-file", path)

    def _make_certificate(self):
        self.certificate, key = self.directory / "certificate.pem", self.directory / "key.pem"
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            " -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
        )
        files = ["-out", self.certificate, "-keyout", key]
        subprocess.run([*command.split(), *files], check=True, capture_output=True)
        self._default("--tls-cert", self.certificate)
        self._default("--tls-key", key)


def _children(parent):
    for path in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):  # the process may have gone
            if f"\nPPid:\t{parent}\n" in path.read_text():
                yield int(path.parent.name)
