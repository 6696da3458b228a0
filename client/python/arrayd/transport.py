"""HTTP requests over a pool of connections, retried unless that could repeat a change.

It takes no lock, so any thread may call it.
"""

import collections
import contextlib
import json
import random
import socket
import ssl
import time
import urllib.parse
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from . import shared
from .buffers import BufferPool
from .connection import Connection, Response
from .errors import ConnectionFailed, DaemonError, daemon_error
from .wire import SAFETENSORS, Body, Field, Reply, form_of, read_safetensors

T = TypeVar("T")

_CONNECT_SECONDS = 10.0
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0
_SEND_BUFFER = 4 << 20

# The replies to this many requests fit in a socket's buffer, so neither side blocks the other.
_MOST_PIPELINED = 64


class Deletion(NamedTuple):
    path: str
    hold_id: str | None  # of a hold that ends with the array


def _close_all(connections: collections.deque[Connection]) -> None:
    with contextlib.suppress(IndexError):
        while True:
            connections.pop().close()


class _RetryableError(Exception):
    """An attempt failed with `error`, and another may be made after at least `pause` seconds."""

    def __init__(self, error: Exception, pause: float = 0) -> None:
        self.error = error
        self.pause = pause


def _refusal(response: Response) -> DaemonError:
    body = response.read()
    try:
        document = json.loads(body)
        message, code = document["error"], document["code"]
    except (ValueError, KeyError, TypeError):  # a proxy's own page
        message, code = f"HTTP {response.status_text}", "http_error"
    return daemon_error(message, code, response.status)


class StartedJob:
    """A request that has been sent. Call `wait` once; dropping it instead hangs up."""

    def __init__(self, transport: "Transport", connection: Connection) -> None:
        self._transport = transport
        self._connection: Connection | None = connection

    def wait(self) -> Reply:
        connection, self._connection = self._connection, None
        assert connection
        try:
            return self._transport._receive(connection, self._transport.read_arrays, False)
        except _RetryableError as failure:
            raise failure.error from failure.__cause__

    def __del__(self) -> None:
        if self._connection:
            self._connection.close()


class Transport:
    def __init__(
        self, url: str, token: str | None, ca_file: str | None, retry_seconds: float
    ) -> None:
        self.url = url
        self.settings = url, token, ca_file, retry_seconds
        self._parts = urllib.parse.urlsplit(url)
        self._is_unix = self._parts.scheme == "unix"
        if not self._is_unix and not (
            self._parts.scheme in ("http", "https") and self._parts.hostname
        ):
            raise ValueError(f"{url!r} is not http://HOST:PORT, https://HOST:PORT or unix:PATH")
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be one line of ASCII")
        secure = self._parts.scheme == "https"
        self._tls = ssl.create_default_context(cafile=ca_file) if secure else None
        prefix = "" if self._is_unix else self._parts.path.rstrip("/")
        self._prefix = urllib.parse.quote(prefix, safe="/%")
        host = "localhost" if self._is_unix else self._parts.netloc
        self._headers = f"Host: {host if host.isascii() else host.encode('idna').decode()}\r\n"
        if token:
            self._headers += f"Authorization: Bearer {token}\r\n"
        self._retry_seconds = retry_seconds
        self._has_connected = False
        self._idle: collections.deque[Connection] = collections.deque()
        weakref.finalize(self, _close_all, self._idle)
        self._buffers = BufferPool()
        self.regions: shared.RegionPool | None = None
        if self._is_unix and shared.IS_SUPPORTED:
            self.regions = shared.RegionPool(shared.Daemon(url.removeprefix("unix:"), token))

    def close(self) -> None:
        _close_all(self._idle)
        self._buffers.clear()
        if self.regions:
            self.regions.clear()

    def read_arrays(self, response: Response) -> Reply:
        return read_safetensors(response, self._buffers)

    def run_job(
        self,
        method: str,
        path: str,
        fields: Mapping[str, Field],
        headers: Mapping[str, str],
        changes: bool,
    ) -> Reply:
        """As `request`, but large arrays go through shared memory where they can."""

        def attempt() -> Reply:
            try:
                if self.regions:
                    transfer = shared.Transfer(self.regions, self._buffers, path, fields)
                    return self._attempt_transfer(method, path, transfer, headers, changes)
            except DaemonError as error:
                if error.code != "unknown_region":  # it has only just expired, and nothing was done
                    raise
            body = form_of(fields) if fields else None
            return self._attempt(method, path, self.read_arrays, body, headers, changes)

        return self._with_retries(attempt)

    def start_job(
        self, path: str, fields: Mapping[str, Field], headers: Mapping[str, str]
    ) -> StartedJob:
        """Makes one attempt, and does not wait for the reply."""
        try:
            return StartedJob(self, self._send("POST", path, form_of(fields), headers, False))
        except _RetryableError as failure:
            raise failure.error from failure.__cause__

    def request(
        self,
        method: str,
        path: str,
        read: Callable[[Response], T],
        body: Body | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        changes: bool = False,
    ) -> T:
        """Returns what `read` makes of a successful reply. `changes`: it changes the store."""
        return self._with_retries(
            lambda: self._attempt(method, path, read, body, headers or {}, changes)
        )

    def _with_retries(self, attempt: Callable[[], T]) -> T:
        deadline, backoff = None, _FIRST_PAUSE
        while True:
            try:
                return attempt()
            except _RetryableError as failure:
                deadline = deadline or time.monotonic() + self._retry_seconds
                pause = failure.pause + backoff * random.uniform(0.5, 1)
                if time.monotonic() + pause > deadline:
                    raise failure.error from failure.__cause__
            time.sleep(pause)
            backoff = min(2 * backoff, _LONGEST_PAUSE)

    def try_delete(self, deletions: Sequence[Deletion]) -> list[bool]:
        """Whether each was answered, other than with "try again". It sends many before it reads
        their replies, makes one attempt, and does not wait long."""
        answered: list[bool] = []
        with contextlib.suppress(_RetryableError, OSError, ValueError):
            while len(answered) < len(deletions):
                self._delete_some(deletions[len(answered) :][:_MOST_PIPELINED], answered)
        return answered + [False] * (len(deletions) - len(answered))

    def _delete_some(self, deletions: Sequence[Deletion], answered: list[bool]) -> None:
        heads = [
            self._head("DELETE", path, None, {"Arrayd-Hold": hold_id} if hold_id else {})
            for path, hold_id in deletions
        ]
        connection = self._take()
        with contextlib.ExitStack() as unless_reusable:
            unless_reusable.callback(connection.close)
            connection.set_timeout(_CONNECT_SECONDS)
            connection.send([b"".join(heads)])
            for _ in heads:
                response = Response(connection)
                response.read()
                answered.append(response.status not in (502, 503))
                if not response.keeps_alive:
                    return
            unless_reusable.pop_all()
        self._idle.append(connection)

    def _attempt_transfer(
        self,
        method: str,
        path: str,
        transfer: shared.Transfer,
        headers: Mapping[str, str],
        changes: bool,
    ) -> Reply:
        body = form_of(transfer.fields) if transfer.fields else None
        try:
            reply = self._attempt(
                method, path, transfer.read, body, {**headers, **transfer.headers}, changes
            )
        except DaemonError:
            transfer.finish()
            raise
        except _RetryableError as failure:
            if isinstance(failure.error, DaemonError):
                transfer.finish()
            raise
        transfer.finish()
        return reply

    def _attempt(
        self,
        method: str,
        path: str,
        read: Callable[[Response], T],
        body: Body | None,
        headers: Mapping[str, str],
        changes: bool,
    ) -> T:
        return self._receive(self._send(method, path, body, headers, changes), read, changes)

    def _send(
        self, method: str, path: str, body: Body | None, headers: Mapping[str, str], changes: bool
    ) -> Connection:
        head = self._head(method, path, body, headers)
        connection = self._take()
        try:
            connection.set_timeout(None)
            connection.send(body.after(head) if body else [head])
        except (ConnectionError, ssl.SSLEOFError):
            pass  # the daemon refuses a huge body without reading it, so there may be a reply
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError):
                raise self._broken(error, changes) from error
            raise
        return connection

    def _receive(self, connection: Connection, read: Callable[[Response], T], changes: bool) -> T:
        try:
            response = Response(connection)
            if response.status != 200:
                raise _refusal(response)
            result = read(response)
        except BaseException as error:
            connection.close()
            if isinstance(error, DaemonError) and error.status == 503:
                wait = response.header(b"retry-after")
                raise _RetryableError(error, float(wait) if wait.isdigit() else 0) from None
            # 502 is how a proxy says that its own connection to the daemon broke.
            if isinstance(error, OSError) or (
                isinstance(error, DaemonError) and error.status == 502
            ):
                raise self._broken(error, changes) from error
            if isinstance(error, ValueError) and not isinstance(error, DaemonError):
                raise ConnectionFailed(f"cannot read the reply of {self.url}: {error}") from error
            raise
        if response.keeps_alive:
            self._idle.append(connection)
        else:
            connection.close()
        return result

    def _broken(self, cause: BaseException, changes: bool) -> Exception:
        message = f"lost the connection to {self.url}: {cause}"
        if changes:
            return ConnectionFailed(f"{message}; the change may or may not have been made")
        return _RetryableError(ConnectionFailed(message))

    def _head(self, method: str, path: str, body: Body | None, headers: Mapping[str, str]) -> bytes:
        head = f"{method} {self._prefix}{path} HTTP/1.1\r\n{self._headers}"
        for name, value in {"Accept": SAFETENSORS, **headers}.items():
            head += f"{name}: {value}\r\n"
        if body:
            head += f"Content-Type: {body.content_type}\r\nContent-Length: {body.size}\r\n"
        elif method in ("POST", "PUT"):
            head += "Content-Length: 0\r\n"
        return f"{head}\r\n".encode()

    def _take(self) -> Connection:
        try:
            while not (connection := self._idle.pop()).is_usable():
                connection.close()
        except IndexError:
            pass
        else:
            return connection
        try:
            connection = Connection(self._open_socket())
        except OSError as cause:
            error = ConnectionFailed(f"cannot reach arrayd at {self.url}: {cause}")
            # A daemon that was there before is probably restarting.
            if self._has_connected and not isinstance(cause, ssl.SSLCertVerificationError):
                raise _RetryableError(error) from cause
            raise error from cause
        self._has_connected = True
        return connection

    def _open_socket(self) -> socket.socket:
        with contextlib.ExitStack() as on_failure:
            if self._is_unix:
                opened = on_failure.enter_context(socket.socket(socket.AF_UNIX))
                opened.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
                opened.connect(self.url.removeprefix("unix:"))
            else:
                address = self._parts.hostname, self._parts.port or (443 if self._tls else 80)
                opened = on_failure.enter_context(
                    socket.create_connection(address, _CONNECT_SECONDS)
                )
                opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if self._tls:
                opened = self._tls.wrap_socket(opened, server_hostname=self._parts.hostname)
            on_failure.pop_all()
        return opened
