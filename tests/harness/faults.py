"""Controls arrayd-test, the daemon with fault injection. tests/faults/control.h has the fields."""

import contextlib
import ctypes
import mmap

from .daemon import wait_until

_FIELDS = [
    "failing_allocation",
    "failing_backend_call",
    "failing_disk_call",
    "failing_launch",
    "losing_launch",
    "skipped_launch",
    "failing_capture",
    "disk_errno",
    "disk_read_delay_ms",
    "failing_disk_read",
    "killing_disk_call",
    "disk_stays_broken",
    "tears_writes",
    "no_sock_diag",
    "no_proc_net",
    "compiler_is_broken",
    "hold_small_lane",
    "hold_large_lane",
    "hold_directory_sync",
    "hold_data_sync",
    "hold_large_read",
    "hold_planner",
    "hold_shutdown",
    "hold_large_write",
    "hold_later_lookups",
    "hold_accept",
    "hold_compiler",
    "blocked",
    "device_room",
    "launches",
    "generated_launches",
    "device_allocations",
]


class Faults(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in _FIELDS]

    @classmethod
    def create(cls, path):
        path.write_bytes(bytes(ctypes.sizeof(cls)))
        with path.open("r+b") as file:
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))

    @contextlib.contextmanager
    def holding(self, gate):
        """Pauses the daemon at a gate until the block ends. "large_lane" sets hold_large_lane."""
        setattr(self, f"hold_{gate}", 1)
        try:
            yield
        finally:
            setattr(self, f"hold_{gate}", 0)

    def wait_until_blocked(self, count=1):
        wait_until(lambda: self.blocked >= count)
