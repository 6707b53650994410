"""Keeps the notes and done marks on show in step with those that are saved, through edits and undo."""

from __future__ import annotations

import bpy

from ...blender.storage import stored_marks, stored_review
from ...core.data.errors import InputError
from . import results, workspace


def just_ignored(context: bpy.types.Context) -> tuple[int, str] | None:
    """Returns the mark's index and reason if the selected finding was just ignored."""
    rig, result = workspace.active_rig(context), results.shown(context)
    if not rig or not result or result.finding or not (gone := result.gone):
        return None
    try:
        marks = [saved.mark for saved in stored_marks.saved(rig)]
    except InputError:  # the Review panel says so
        return None
    for at, mark in enumerate(marks):
        if (mark.check, mark.bone, mark.value) == (gone.check, gone.bone, gone.value):
            return at, mark.reason or ""
    return None


def refresh(rig: bpy.types.Object) -> bool:
    """Puts the saved review into the rig's result, without a new analysis. Returns whether that changed it."""
    result, texts = results.of(rig), tuple(stored_review.RECORD.texts(rig))
    if not result or result.review == texts:
        return False
    before, result.review = result.report, texts
    result.report = stored_review.applied(rig, None, before)
    return (before.findings, before.review_notes) != (result.report.findings, result.report.review_notes)
