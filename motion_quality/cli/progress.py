"""A bar on a terminal, and plain lines in a log."""

from __future__ import annotations

import shutil
import time
from typing import TextIO

from ..batch import streams
from ..batch.run import Progress
from ..formats.reports.report_text import printable, tally

BAR_CHARACTERS = 24
REDRAW_S = 0.1


class Meter:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._is_terminal = stream, stream.isatty()
        self._started, self._drawn, self._width = time.monotonic(), 0.0, 0

    def __call__(self, step: Progress) -> None:
        now, report = time.monotonic(), step.report
        if step.share is None:  # the cache comes first, and says nothing of the time left
            self._started = now
        left = f", {_clock((now - self._started) * (1 / step.share - 1))} left" if step.share else ""
        if step.total < 2:
            return
        if not self._is_terminal:
            words = f"not inspected: {report.error}" if report.error else tally(report.clips)
            streams.write(self._stream, [printable(f"[{step.done}/{step.total}{left}] {report.path}: {words}"), "\n"])
        elif now - self._drawn > REDRAW_S:
            filled, self._drawn = round(BAR_CHARACTERS * (step.share or 0)), now
            self._draw(f"[{'#' * filled:-<{BAR_CHARACTERS}}] {step.done}/{step.total} files{left}")

    def close(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:<{self._width}}", end="\r", file=self._stream, flush=True)
        self._width = len(line)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removeprefix("0:")
