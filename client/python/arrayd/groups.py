"""Groups: several tensors that are stored under one name, as a model's are."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .changes import stored_node
from .holds import Hold
from .remote.remote_array import RemoteArray
from .wire import Array

if TYPE_CHECKING:
    from .client import Client


class RemoteGroup(Mapping[str, RemoteArray]):
    """A stored group as it was when this was made: a read-only dict of remote arrays."""

    # Mapping would compare the tensors.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, client: "Client", hold: Hold, tensors: Iterable[Mapping[str, Any]]) -> None:
        self.name = hold.name
        self.version = hold.version
        self._client = client
        self._hold = hold
        self._tensors = {tensor["name"]: tensor for tensor in tensors}

    def numpy(self) -> dict[str, Array]:
        """Brings every tensor here, in one request."""
        return self._client._fetch_group(self)

    def __getitem__(self, key: str) -> RemoteArray:
        return RemoteArray.of(self._client, stored_node(self._hold, self._tensors[key], str(key)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return f"<arrayd.RemoteGroup {self.name!r} of {len(self)} tensors>"
