"""Requests as forms, groups as safetensors files, and replies as safetensors.

A form's files are .npy, which holds either order and either endianness, so most arrays are sent
from their own memory.
"""

import functools
import importlib
import json
import os
import re
import secrets
import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .buffers import BufferPool, Bytes
from .connection import Response
from .errors import Error

Array = NDArray[Any]
Field = str | Array
Reply = tuple[dict[str, Array], dict[str, str]]  # its arrays, and its metadata

SAFETENSORS = "application/x-safetensors"

# NumPy's name for each of the daemon's types, by its name in safetensors.
_DTYPE_NAMES = {
    "BOOL": "bool",
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
    "C64": "complex64",
    "C128": "complex128",
}
_SAFETENSORS_NAMES = {name: code for code, name in _DTYPE_NAMES.items()}
_ALIGNMENT = 64
_MAX_HEADER = 1 << 20
_JOINED_BYTES = 1 << 14  # up to here, a copy is cheaper than another system call
_GATHERED_BYTES = 1 << 18  # a strided array is sent in pieces that stay in the cache


# Without ml_dtypes, this is the dtype of a remote array of bfloat16, which cannot be fetched.
_BFLOAT16_STAND_IN = np.dtype([("bfloat16", np.uint16)])

# A form with no files cannot hold this by chance, and no reply or file ever shows it.
_TEXT_BOUNDARY = secrets.token_hex(16)

_decode_json = json.JSONDecoder().raw_decode  # json.loads, less its checks of what surrounds it


@functools.cache
def name_of(dtype: np.dtype[Any]) -> str:
    """The daemon's name for it."""
    name = "bfloat16" if dtype == _BFLOAT16_STAND_IN else dtype.name
    if name not in _SAFETENSORS_NAMES:
        raise TypeError(f"arrayd takes bools, integers, floats and complex numbers, not {dtype}")
    return name


def as_array(value: object, dtype: Any = None) -> Array:
    if type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray):
        raise TypeError("the mask of a masked array would be lost: call .filled() on it")
    array = np.asarray(value, dtype)
    name_of(array.dtype)
    return array


@functools.cache
def dtype_or_stand_in(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")
        except ImportError:
            return _BFLOAT16_STAND_IN
    return np.dtype(name)


def has_numpy_type(dtype: np.dtype[Any]) -> bool:
    return dtype is not _BFLOAT16_STAND_IN


def _goes_as_npy(array: Array) -> bool:
    """Any other array, such as one of bfloat16, is sent as safetensors."""
    return array.dtype.kind in "biufc"


def is_column_major(array: Array) -> bool:
    return array.flags.f_contiguous and not array.flags.c_contiguous


def _padded_head(magic: bytes, length_format: str, header: str, offset: int) -> bytes:
    """What comes before a file's data, padded so that the data is aligned in the body."""
    end = offset + len(magic) + struct.calcsize(length_format) + len(header) + 1
    header += " " * (-end % _ALIGNMENT) + "\n"
    return magic + struct.pack(length_format, len(header)) + header.encode()


def _gather(array: Array) -> Iterator[memoryview]:
    flags: Any = ["external_loop", "buffered"], ["readonly", "contig"]
    count = _GATHERED_BYTES // array.itemsize
    runs: Any = np.nditer(array, flags[0], flags[1], order="C", buffersize=count)
    return (run.data for run in runs)


def _entry(array: Array, start: int) -> dict[str, Any]:
    """A tensor's entry in a safetensors header."""
    code = _SAFETENSORS_NAMES[name_of(array.dtype)]
    return {"dtype": code, "shape": array.shape, "data_offsets": [start, start + array.nbytes]}


class SharedArray(NamedTuple):
    """A contiguous array in a region of shared memory that the daemon knows by this id."""

    array: Array
    region: str
    offset: int


class Body:
    """A request's body. It borrows its arrays, and can be sent more than once."""

    def __init__(self, content_type: str, start: bytes = b"") -> None:
        self.content_type = content_type
        self.size = len(start)
        self._pieces: list[bytearray | Array] = [bytearray(start)]

    def after(self, head: bytes) -> Iterator[bytes | memoryview]:
        """The pieces to send. A small request is a single one."""
        yield head + bytes(self._pieces[0])
        for piece in self._pieces[1:]:
            if isinstance(piece, bytearray):
                yield memoryview(piece)
            elif piece.flags.c_contiguous:
                yield piece.data
            else:
                yield from _gather(piece)

    def add_bytes(self, data: bytes) -> None:
        if isinstance(self._pieces[-1], bytearray):
            self._pieces[-1].extend(data)
        else:
            self._pieces.append(bytearray(data))
        self.size += len(data)

    def add_elements(self, array: Array) -> None:
        """Adds them in row-major order."""
        if array.nbytes <= _JOINED_BYTES:
            self.add_bytes(array.tobytes())
            return
        # Python's buffers cannot describe bfloat16.
        self._pieces.append(array if _goes_as_npy(array) else array.view(f"u{array.itemsize}"))
        self.size += array.nbytes

    def add_npy(self, array: Array) -> None:
        by_columns = is_column_major(array)
        header = repr({"descr": array.dtype.str, "fortran_order": by_columns, "shape": array.shape})
        self.add_bytes(_padded_head(b"\x93NUMPY\1\0", "<H", header, self.size))
        self.add_elements(array.T if by_columns else array)

    def add_safetensors(self, tensors: Mapping[str, Array]) -> None:
        entries, start = {}, 0
        for name, array in tensors.items():
            entries[name] = _entry(array, start)
            start += array.nbytes
        self.add_bytes(_padded_head(b"", "<Q", json.dumps(entries), self.size))
        for array in tensors.values():
            self.add_elements(array if array.dtype.isnative else array.astype(array.dtype.name))

    def add_shared(self, shared: SharedArray) -> None:
        """Adds a safetensors file that has no data, but says where it is."""
        order = "F" if is_column_major(shared.array) else "C"
        entry = _entry(shared.array, shared.offset) | {"region": shared.region, "order": order}
        self.add_bytes(_padded_head(b"", "<Q", json.dumps({"array": entry}), self.size))


@functools.lru_cache(maxsize=1024)
def _disposition(name: str) -> str:
    if not re.fullmatch(r"[\w.]+", name):
        raise ValueError(f"{name!r} is not the name of an operand or an option")
    return f'\r\nContent-Disposition: form-data; name="{name}"'


def form_of(fields: Mapping[str, Field | SharedArray]) -> Body:
    files = {name: value for name, value in fields.items() if not isinstance(value, str)}
    boundary = secrets.token_hex(16) if files else _TEXT_BOUNDARY
    # Text goes first, so that a proxy finds `store` without reading past the arrays.
    texts = [
        f"--{boundary}{_disposition(name)}\r\n\r\n{value}\r\n"
        for name, value in fields.items()
        if name not in files
    ]
    form = Body(f"multipart/form-data; boundary={boundary}", "".join(texts).encode())
    for name, array in files.items():
        form.add_bytes(f'--{boundary}{_disposition(name)}; filename="array"\r\n\r\n'.encode())
        if isinstance(array, SharedArray):
            form.add_shared(array)
        elif _goes_as_npy(array):
            form.add_npy(array)
        else:
            form.add_safetensors({"array": array})
        form.add_bytes(b"\r\n")
    form.add_bytes(f"--{boundary}--\r\n".encode())
    return form


def group_of(source: Mapping[str, Any] | os.PathLike[str]) -> tuple[Body, list[dict[str, Any]]]:
    """A safetensors file of these arrays, or the one at this path. Also each of its tensors' name,
    dtype and shape."""
    body = Body(SAFETENSORS)
    if isinstance(source, Mapping):
        if not all(isinstance(key, str) and key != "__metadata__" for key in source):
            raise TypeError("a group's keys are strings, other than '__metadata__'")
        arrays = {key: as_array(value) for key, value in source.items()}
        body.add_safetensors(arrays)
        return body, [
            {"name": key, "dtype": name_of(array.dtype), "shape": array.shape}
            for key, array in arrays.items()
        ]
    file = np.memmap(source, np.uint8, "r")
    length = int.from_bytes(file[:8].tobytes(), "little")
    if length > _MAX_HEADER or file[8:9].tobytes() != b"{":
        raise ValueError(f"{os.fspath(source)} is not a safetensors file")
    body.add_elements(file)
    header = json.loads(file[8 : 8 + length].tobytes())
    header.pop("__metadata__", None)
    # The daemon refuses an entry that lacks one of these.
    return body, [
        {"name": key, "dtype": _DTYPE_NAMES.get(entry.get("dtype")), "shape": entry.get("shape")}
        for key, entry in header.items()
    ]


@functools.cache
def _dtype_of(code: str) -> np.dtype[Any]:
    if code not in _DTYPE_NAMES:
        raise Error(f"this client does not know the dtype {code}")
    dtype = dtype_or_stand_in(_DTYPE_NAMES[code])
    if not has_numpy_type(dtype):
        raise Error("NumPy has no bfloat16: install ml_dtypes, or use astype")
    return dtype


def read_head(response: Response) -> tuple[dict[str, Any], dict[str, str]]:
    """The entries of a reply's tensors, and its metadata."""
    length = int.from_bytes(response.read(8), "little")
    if length > _MAX_HEADER:
        raise ValueError("it is not safetensors")
    header = _decode_json(response.read(length).decode())[0]
    return header, header.pop("__metadata__", {})


def receive(response: Response, buffers: BufferPool) -> Bytes:
    """The rest of a reply, received straight into its memory."""
    data = buffers.take(response.remaining)
    response.read_into(data.data)
    return data


def arrays_in(header: Mapping[str, Any], data: Bytes) -> dict[str, Array]:
    arrays = {}
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        if end > len(data):
            raise ValueError("it is shorter than its header says")
        arrays[name] = np.ndarray(entry["shape"], _dtype_of(entry["dtype"]), data, start)
    return arrays


def read_safetensors(response: Response, buffers: BufferPool) -> Reply:
    header, metadata = read_head(response)
    return arrays_in(header, receive(response, buffers)), metadata
