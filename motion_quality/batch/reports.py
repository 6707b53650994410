"""The reports of a run, packed, so that a library takes less memory than its JSON does on disk."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Sequence
from typing import Any

from ..core.data.report import FileReport


class Reports(Sequence[FileReport]):
    """The reports sorted by path. They are pickled, which is safe since only this process writes them."""

    def __init__(self) -> None:
        self._packed: dict[str, bytes] = {}
        self._order: list[str] = []

    def add(self, report: FileReport) -> None:
        self._packed[report.path], self._order = zlib.compress(pickle.dumps(report), 1), []

    def has(self, path: str) -> bool:
        return path in self._packed

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, at: Any) -> Any:
        """Returns the report at this index, in path order."""
        self._order = self._order or sorted(self._packed)
        return pickle.loads(zlib.decompress(self._packed[self._order[at]]))
