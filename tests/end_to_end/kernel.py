"""Skips the tests that need the kernel's records where it withholds them."""

import ctypes
import os
import struct
from unittest import SkipTest

PERF_EVENT_OPEN = 298
SOFTWARE, DUMMY, EXCLUDE_KERNEL_AND_HYPERVISOR = 1, 9, 0x60


def need_perf_events() -> None:
    """Asks the kernel itself, so that no fault of Luge's turns into a skip."""
    attributes = struct.pack("IIQ24xQ16x", SOFTWARE, 64, DUMMY, EXCLUDE_KERNEL_AND_HYPERVISOR)
    descriptor = ctypes.CDLL(None).syscall(PERF_EVENT_OPEN, attributes, 0, -1, -1, 0)
    if descriptor < 0:
        raise SkipTest("this machine forbids perf_event_open")
    os.close(descriptor)
