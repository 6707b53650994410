"""A subprocess with a line-based protocol. It needs no thread, since threads are unsafe in Blender."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

if sys.platform == "win32":
    from . import windows

CHUNK_BYTES = 1 << 16
WAIT_S = 0.05  # how late a time limit may be noticed
POLL_S = 0.002  # Windows cannot wait on pipes, so there they are looked at this often


class Child:
    """A process group, since a launcher may be a script that starts Blender. Raises OSError."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str], verbose: bool) -> None:
        self._unread, self.has_ended = bytearray(), False
        is_windows = sys.platform == "win32"
        self._process = subprocess.Popen(
            # cmd.exe runs a launcher's script, and would take a bare & in a path for the end of the command.
            " ".join(f'"{word}"' for word in command) if is_windows else command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if verbose else subprocess.DEVNULL,
            env=os.environ | variables,
            # Ctrl+C is for the parent, which then cleans up.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        if sys.platform == "win32":
            self._group = windows.Group()
            self._group.add(self._process.pid)

    def adopt(self, pid: int) -> None:
        """Adds a process that the launcher started to the group. On Windows it may have started before the group."""
        if sys.platform == "win32":
            self._group.add(pid)

    def fileno(self) -> int:
        assert self._process.stdout
        return self._process.stdout.fileno()

    def send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(OSError):  # a dead process shows in `has_ended`
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()

    def lines(self) -> list[str]:
        """The whole lines that have arrived since the last call. It never waits."""
        is_whole = False
        while not self.has_ended and _is_readable(self):
            chunk = os.read(self.fileno(), CHUNK_BYTES)
            self._unread += chunk
            self.has_ended, is_whole = not chunk, is_whole or b"\n" in chunk
        if not is_whole:
            return []
        *whole, self._unread = self._unread.split(b"\n")
        return [line.decode(errors="replace") for line in whole]

    def kill(self) -> None:
        if sys.platform == "win32":
            self._group.end()
        else:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(OSError), self._process:  # which closes the pipes and waits
            self._process.kill()
        self._process.wait()


def wait(children: Iterable[Child]) -> None:
    """Returns as soon as one of them has something to read, and else after a moment."""
    if sys.platform == "win32":
        time.sleep(0 if any(map(_is_readable, children)) else POLL_S)
    else:
        _poll(children, WAIT_S)


def _is_readable(child: Child) -> bool:
    if sys.platform == "win32":
        return windows.is_readable(child.fileno())
    else:
        return _poll([child], 0)


def _poll(children: Iterable[Child], seconds: float) -> bool:
    pipes = select.poll()
    for child in children:
        pipes.register(child, select.POLLIN)
    return bool(pipes.poll(1000 * seconds))
