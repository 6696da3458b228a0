"""Clients that are never the bottleneck: they send from the caller's arrays and receive into one
buffer. What they return points into that buffer, so it lasts only until the next exchange."""

import io
import json
import re
import socket
import struct
import urllib.parse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pieces = Sequence[bytes | memoryview]

JSON = "application/json"
SAFETENSORS = "application/x-safetensors"
CODES = {
    "bool": "BOOL",
    "float16": "F16",
    "float32": "F32",
    "float64": "F64",
    "uint8": "U8",
    "int8": "I8",
    "int16": "I16",
    "int32": "I32",
    "int64": "I64",
    "complex64": "C64",
}
DTYPES = {code: dtype for dtype, code in CODES.items()}
TIMEOUT_SECONDS = 30  # an exchange fails after this much silence


@dataclass
class Body:
    content_type: str
    pieces: Pieces

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces))


def bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def json_body(document: object) -> Body:
    return Body(JSON, [json.dumps(document, separators=(",", ":")).encode()])


def safetensors_body(tensors: Mapping[str, Array], **metadata: str) -> Body:
    header: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    end = 0
    for name, array in tensors.items():
        start, end = end, end + array.nbytes
        code = CODES[array.dtype.name]
        header[name] = {"dtype": code, "shape": array.shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    head = struct.pack("<Q", len(text)) + text
    return Body(SAFETENSORS, [head, *map(bytes_of, tensors.values())])


def npy_body(array: Array) -> Body:
    head = io.BytesIO()
    np.lib.format.write_array_header_1_0(head, np.lib.format.header_data_from_array_1_0(array))
    return Body("application/x-npy", [head.getvalue(), bytes_of(array)])


def form_body(file: Body) -> Body:
    """A form that has `file` as operand a, with a boundary like curl's."""
    boundary = "------------------------5c1f0e9a7b3d2846"
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\n'
    pieces = [head.encode(), *file.pieces, f"\r\n--{boundary}--\r\n".encode()]
    return Body(f"multipart/form-data; boundary={boundary}", pieces)


def read_tensors(message: memoryview) -> dict[str, Array]:
    start = 8 + struct.unpack_from("<Q", message)[0]
    header = json.loads(bytes(message[8:start]))
    header.pop("__metadata__", None)
    return {name: _tensor(entry, message[start:]) for name, entry in header.items()}


def _tensor(entry: dict[str, Any], data: memoryview) -> Array:
    elements = np.frombuffer(data[slice(*entry["data_offsets"])], DTYPES[entry["dtype"]])
    return elements.reshape(entry["shape"])


@dataclass
class Reply:
    body: memoryview
    timings: dict[str, float]  # by phase, such as "compute_ms"; empty from a peer

    @property
    def array(self) -> Array:
        return read_tensors(self.body)["result"]

    @property
    def json(self) -> Any:
        return json.loads(bytes(self.body))


class Connection:
    """To unix:PATH, HOST:PORT or http://HOST:PORT."""

    def __init__(self, address: str) -> None:
        if address.startswith("unix:"):
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(address.removeprefix("unix:"))
        else:
            host, _, port = address.removeprefix("http://").partition(":")
            self.socket = socket.create_connection((host, int(port)))
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Not settimeout, with which Python would poll before every call.
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            self.socket.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", TIMEOUT_SECONDS, 0))
        self.buffer = np.empty(0, np.uint8).data

    def close(self) -> None:
        self.socket.close()

    def send(self, pieces: Pieces) -> None:
        for piece in [b"".join(pieces)] if sum(map(len, pieces)) < 1 << 16 else pieces:
            self.socket.sendall(piece)

    def receive(self, size: int, start: bytes = b"") -> memoryview:
        """Returns `size` bytes, of which `start` has come already."""
        if size > len(self.buffer):
            self.buffer = np.empty(size + size // 16, np.uint8).data
        message, filled = self.buffer[:size], len(start)
        message[:filled] = start
        while filled < size:
            count = self.socket.recv_into(message[filled:], 0, socket.MSG_WAITALL)
            if not count:
                raise ConnectionError("the server closed the connection")
            filled += count
        return message


class Http(Connection):
    def __init__(self, address: str, token: str | None = None) -> None:
        super().__init__(address)
        self._authorization = f"Authorization: Bearer {token}\r\n" if token else ""

    def request(self, method: str, path: str, body: Body | None = None, **query: object) -> Reply:
        self.send_request(method, path, body, **query)
        return self._read_reply()

    def send_request(self, method: str, path: str, body: Body | None, **query: object) -> None:
        body = body or Body(JSON, [])
        target = f"{path}?{urllib.parse.urlencode(query)}" if query else path
        head = (
            f"{method} {target} HTTP/1.1\r\nHost: localhost\r\n{self._authorization}"
            f"Content-Type: {body.content_type}\r\nContent-Length: {body.size}\r\n\r\n"
        )
        self.send([head.encode(), *body.pieces])

    def run(self, op: str, body: Body | None = None, **options: object) -> Reply:
        return self.request("POST", f"/v1/{op}", body, **options)

    def eval(self, expr: str, **options: object) -> Reply:
        return self.run("eval", json_body({"expr": expr, **options}))

    def _read_reply(self) -> Reply:
        received = b""
        while b"\r\n\r\n" not in received:
            if not (piece := self.socket.recv(4096)):
                raise ConnectionError("the server closed the connection")
            received += piece
        head, _, start = received.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)\ncontent-length: *(\d+)", head)
        body = self.receive(int(length[1]) if length else 0, start)
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{head[9:12].decode()} {bytes(body[:600]).decode().strip()}")
        phases = re.findall(r"(\w+);dur=([^,\s]+)", head.decode())
        return Reply(body, {f"{phase}_ms": float(duration) for phase, duration in phases})


class Binary(Connection):
    def call(self, message: Body) -> Reply:
        self.send(message.pieces)
        prefix = bytes(self.receive(8))
        head = bytes(self.receive(8 + struct.unpack("<Q", prefix)[0], prefix))
        header = json.loads(head[8:])
        metadata = header.pop("__metadata__")
        if "error" in metadata:
            raise RuntimeError(f"{metadata['status']} {metadata['error']}")
        size = max(entry["data_offsets"][1] for entry in header.values())
        return Reply(self.receive(len(head) + size, head), json.loads(metadata["timings"]))


class Raw(Connection):
    """To raw_socket.c, which takes the bytes and sends as many back as it is asked to."""

    def exchange(self, body: Body, reply_size: int) -> Reply:
        self.send([struct.pack("=QQ", body.size, reply_size), *body.pieces])
        return Reply(self.receive(reply_size), {})
