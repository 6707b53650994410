"""Keeps the notes and done marks on show in step with those that are saved, through edits and undo."""

from __future__ import annotations

import bpy

from ...blender.storage import stored_review
from . import results


def refresh(rig: bpy.types.Object) -> bool:
    """Puts the saved review into the rig's result, without a new analysis. Returns whether that changed it."""
    result, texts = results.of(rig), tuple(stored_review.RECORD.texts(rig))
    if not result or result.review == texts:
        return False
    before, result.review = result.report, texts
    result.report = stored_review.applied(rig, None, before)
    return (before.findings, before.review_notes) != (result.report.findings, result.report.review_notes)
