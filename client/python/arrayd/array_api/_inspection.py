"""The inspection API: what the namespace can do, and its devices and types."""

from ..remote.calls import default_client
from . import _dtypes
from ._common import Device, DType

_MOST_AXES = 16
_STANDARD_DTYPES = (
    _dtypes.bool,
    *(_dtypes.int8, _dtypes.int16, _dtypes.int32, _dtypes.int64),
    *(_dtypes.uint8, _dtypes.uint16, _dtypes.uint32, _dtypes.uint64),
    *(_dtypes.float32, _dtypes.float64, _dtypes.complex64, _dtypes.complex128),
)


class Info:
    """Every daemon has the same types, so `device` changes none of these answers."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional parts of the standard, which are all there, and the limit on axes."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MOST_AXES,
        }

    def default_device(self) -> Device:
        """The client of the daemon that arrayd.connect() finds."""
        return default_client()

    def devices(self) -> tuple[Device, ...]:
        """The default device. Any other client is a device too, but cannot be found from here."""
        return (default_client(),)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        """The types that arrays get when none is given."""
        return {
            "real floating": _dtypes.float64,
            "complex floating": _dtypes.complex128,
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(
        self, *, device: Device | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's types by name, or those of them that are of this kind."""
        chosen = [each for each in _STANDARD_DTYPES if kind is None or _dtypes.isdtype(each, kind)]
        return {dtype.name: dtype for dtype in chosen}


def __array_namespace_info__() -> Info:  # noqa: N807
    """The object that answers questions about this namespace."""
    return Info()
