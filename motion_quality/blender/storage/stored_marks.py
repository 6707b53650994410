"""The artist's marks, which change what the analysis finds: ignored findings and edited contacts."""

from __future__ import annotations

from ...core.data.annotations import Mark
from .stored_ranges import Record

FORMAT = 1
RECORD = Record("marks", FORMAT, "marks", Mark)

saved, in_scene, add, change, remove = RECORD.saved, RECORD.in_scene, RECORD.add, RECORD.change, RECORD.remove
