"""How many workers fit this machine's cores and memory."""

from __future__ import annotations

import ctypes
import math
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

WORKER_BYTES = 1.5 * 2**30  # Blender with a game character, or ten minutes of capture


def workers() -> int:
    return max(int(min(_cores(), _memory() / WORKER_BYTES)), 1)


def _numbers(path: str, after: str = "") -> list[float]:
    """The numbers after a label in a Linux system file, such as a container's limits; none on other systems."""
    with suppress(OSError):
        if found := re.search(rf"^{after}\s*([\d ]+)", Path(path).read_text(), re.MULTILINE):
            return [float(word) for word in found[1].split()]
    return []


def _cores() -> float:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _numbers("/sys/fs/cgroup/cpu.max")
    return min(cores, math.ceil(quota[0] / quota[1])) if len(quota) == 2 else cores


def _memory() -> float:
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which starts with its own size
        return float(status[2]) if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else math.inf
    free = [1024 * kilobytes for kilobytes in _numbers("/proc/meminfo", "MemAvailable:")]
    limits = _numbers("/sys/fs/cgroup/memory.max") + _numbers("/sys/fs/cgroup/memory/memory.limit_in_bytes")
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *free, *limits])
