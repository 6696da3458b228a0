"""NumPy arrays in and out of an arrayd daemon.

gpu = arrayd.connect()
c = gpu.matmul(a, b)
values, indices = gpu.fetch(*(gpu["docs"] @ q).topk(5))
"""

from .client import Client, connect
from .errors import ConnectionFailed, DaemonError, Error, UnknownArray
from .functions import SavedFunction
from .groups import RemoteGroup
from .remote.remote_array import RemoteArray
from .results import Appended, Report

__version__ = "0.1.0"

__all__ = [
    "Appended",
    "Client",
    "ConnectionFailed",
    "DaemonError",
    "Error",
    "RemoteArray",
    "RemoteGroup",
    "Report",
    "SavedFunction",
    "UnknownArray",
    "connect",
]
