"""Keeps the daemon's resident memory near what it really uses. It acts on Linux alone."""

import ctypes
import mmap
import platform
import re
import sys
from pathlib import Path

_M_ARENA_MAX = -8  # From glibc's malloc.h.
ARENAS_MAX = 2
_LIBRARY_MAPPING = re.compile(
    rb"^(\w+)-(\w+) r-.p .*\.so[.\d]*\n(?:.*\n)*?Anonymous: +(\d+) kB", re.MULTILINE
)


def share_heaps() -> None:
    """glibc gives each of our dozen threads a heap of its own, and none shrinks. Call it first."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, ARENAS_MAX)


def unmap_start_up_code() -> None:
    """Much of the libraries' code and tables is read once, as they load. Let it go.

    The pages stay in the kernel's cache while there is room, and those in use map again.
    """
    if sys.platform != "linux":
        return
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    for start, end, written_kb in _LIBRARY_MAPPING.findall(Path("/proc/self/smaps").read_bytes()):
        if int(written_kb) == 0:  # So the file has the same bytes.
            madvise(int(start, 16), int(end, 16) - int(start, 16), mmap.MADV_DONTNEED)
