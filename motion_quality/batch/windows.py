"""What Windows needs for a worker, and Python does not offer."""

from __future__ import annotations

import ctypes
import struct
import sys

assert sys.platform == "win32"

import msvcrt  # noqa: E402
from ctypes import wintypes  # noqa: E402

_EXTENDED_LIMITS = 9  # JobObjectExtendedLimitInformation
_KILL_ON_CLOSE = struct.pack("<16xI124x", 0x2000)  # that structure, with JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
_RIGHTS = 0x100101  # SYNCHRONIZE, PROCESS_SET_QUOTA and PROCESS_TERMINATE
END_MS = 10_000  # a killed process holds its files until it is gone

_kernel = ctypes.WinDLL("kernel32")  # our own instance, since result types are set on it
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class Group:
    """Processes that end together, at the latest when this one does. Windows calls it a job object."""

    def __init__(self) -> None:
        self._job, self._members = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None)), list[wintypes.HANDLE]()
        _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, _KILL_ON_CLOSE, len(_KILL_ON_CLOSE))

    def add(self, pid: int) -> None:
        if handle := _kernel.OpenProcess(_RIGHTS, False, pid):
            self._members.append(wintypes.HANDLE(handle))
            _kernel.AssignProcessToJobObject(self._job, self._members[-1])

    def end(self) -> None:
        _kernel.TerminateJobObject(self._job, 1)
        for member in self._members:
            _kernel.TerminateProcess(member, 1)  # one that another job holds may have failed to join
            _kernel.WaitForSingleObject(member, END_MS)
            _kernel.CloseHandle(member)
        _kernel.CloseHandle(self._job)


def is_readable(pipe: int) -> bool:
    """Whether reading would return at once, with data or at the pipe's end."""
    handle, waiting = wintypes.HANDLE(msvcrt.get_osfhandle(pipe)), wintypes.DWORD()
    return not _kernel.PeekNamedPipe(handle, None, 0, None, ctypes.byref(waiting), None) or waiting.value > 0
