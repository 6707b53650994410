"""One file's work. A job crosses to another process as JSON."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from ..core.analysis import analyze
from ..core.errors import InputError
from ..core.report import ClipReport, FileReport
from ..core.selection import Selection
from ..core.settings import Settings, unknown_name
from ..formats import bvh

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    path: str
    selection: Selection
    settings: Settings

    @property
    def needs_blender(self) -> bool:
        return not self.path.lower().endswith(".bvh")

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda value: value.tolist())  # numpy values in settings

    @classmethod
    def from_json(cls, text: str) -> Job:
        data = json.loads(text)
        return cls(data["path"], Selection(**data["selection"]), Settings(**data["settings"]))

    def run(self) -> FileReport:
        """In this process. A job that needs Blender replaces the open scene."""
        return guarded(self.path, self._clips)

    def _clips(self) -> list[ClipReport]:
        if self.needs_blender:
            from ..blender import inspection

            return inspection.check_file(Path(self.path), self.selection, self.settings)
        clip = bvh.read(Path(self.path))
        for kind, name in (("armature", clip.armature), ("action", clip.action)):
            if (wanted := getattr(self.selection, kind)) not in (None, name):
                raise unknown_name(kind, wanted, [name])
        return [analyze(clip, self.settings)]


def guarded(path: str, work: Callable[[], Iterable[ClipReport]]) -> FileReport:
    """Whatever goes wrong with one file becomes its error, so that the others still run."""
    try:
        return FileReport(path=path, clips=tuple(work()))
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"The file cannot be read: {error.strerror or error}"
    except MemoryError:
        cause = "The file needs more memory than there is"
    except Exception as error:
        log.debug("Reading %s crashed", path, exc_info=True)
        cause = f"Reading the file crashed ({type(error).__name__}: {error}); --verbose shows where"
    return FileReport(path=path, error=" ".join(cause.split("\n")))
