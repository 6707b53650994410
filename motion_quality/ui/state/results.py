"""The findings on show. They are kept outside Blender's data, so undo cannot take them away."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import bpy

from ...blender.animation import actions
from ...blender.animation.actions import Track
from ...blender.sampling import fingerprint
from ...blender.sampling.fingerprint import State
from ...core.analysis import matching
from ...core.analysis.matching import Place
from ...core.analysis.run import Analysis
from ...core.compare.compare import Compared
from ...core.cycles.options import LoopOptions
from ...core.data.errors import InputError
from ...core.data.report import ClipReport, Finding, LoopRange
from ...core.drawing.sketch import Figure
from ..operators import project
from . import workspace

KEPT_STATES = 16  # of one action; undoing back to one of them shows its findings as current again
KEPT_ANALYSES = 2  # before and after a fix, for Adjust Last Operation; a long one takes hundreds of megabytes

Key = tuple[int, int, int]  # the rig's and the action's session UIDs, and the slot's handle


@dataclass(eq=False)
class Result:
    report: ClipReport
    fingerprint: str
    analysis: Analysis | None = None  # saves making it again for a fix or a drawing
    drawings: dict[Hashable, Any] = field(default_factory=dict)  # see overlay/cache.py
    original: Figure | None = None  # the pose from before the fix that led here
    compared: Compared | None = None
    shared: str | None = None  # who else plays the action that the last fix changed
    loops: tuple[LoopOptions, tuple[LoopRange, ...]] | None = None  # what Find Loops was asked for, and found
    is_stale: bool = False
    review: tuple[bytes, ...] = ()  # the saved notes and done marks that the report was last given
    state: State | None = None  # of the scene when it was current, from which Live tells what was edited
    active: int | None = None  # index into the findings
    gone: Finding | None = None  # the one that was selected until a fix, an edit or Ignore took it away
    collapsed: set[str] = field(default_factory=set)  # titles of the list's closed groups
    expanded: set[int] = field(default_factory=set)  # the causes whose symptoms are listed

    @property
    def finding(self) -> Finding | None:
        return None if self.active is None else self.report.findings[self.active]

    @property
    def place(self) -> Finding | None:
        """Where the user is in the list: at the selected finding, or where that was."""
        return self.finding or self.gone

    def index_like(self, earlier: Finding) -> int | None:
        """Returns the place of the finding of the same check and bone that shares the most frames with this one."""
        return matching.closest(Place.of(earlier), map(Place.of, self.report.findings))

    def go_on_from(self, earlier: Result) -> None:
        """Takes over the user's place in the list."""
        if earlier.place and earlier is not self:
            self.active = self.index_like(earlier.place)
            self.gone = earlier.place if self.active is None else None


_states: dict[Key, list[Result]] = {}  # the last is on show
_scenes: dict[Key, State] = {}  # as last compared
cache = fingerprint.Cache()


def key_of(rig: bpy.types.Object, track: Track | None = None) -> Key:
    track = track or actions.active_track(rig)
    return rig.session_uid, *(track.key if track else (0, 0))


def of(rig: bpy.types.Object | None) -> Result | None:
    """The result for the action that the rig plays now, if there is one."""
    states = _states.get(key_of(rig)) if rig else None
    return states[-1] if states else None


def shown(context: bpy.types.Context) -> Result | None:
    return of(workspace.active_rig(context))


def required(context: bpy.types.Context) -> Result:
    """The result on show, for a caller whose `poll` has made sure that there is one."""
    result = shown(context)
    assert result
    return result


def why_none(context: bpy.types.Context) -> str | None:
    return None if shown(context) else "Analyze the action first"


def why_not_current(context: bpy.types.Context) -> str | None:
    result = shown(context)
    return None if result and not result.is_stale else "Analyze the action first"


def latest() -> dict[Key, Result]:
    return {key: states[-1] for key, states in _states.items()}


def remember(
    rig: bpy.types.Object, key: Key, report: ClipReport, digest: str, analysis: Analysis | None = None
) -> Result:
    result = Result(report, digest, analysis)
    for other_key, states in _states.items():
        for state in states[: 1 - KEPT_ANALYSES] if other_key == key else states:
            state.analysis = state.original = None
    earlier = [state for state in _states.get(key, ()) if state.fingerprint != digest]
    result.compared = next((old.compared for old in _states.get(key, ()) if old.fingerprint == digest), None)
    if key in _states:
        result.go_on_from(_states[key][-1])
    _states[key] = [*earlier, result][-KEPT_STATES:]
    return result


def recheck(scene: bpy.types.Scene, rig: bpy.types.Object) -> bool:
    """Shows the result that fits the scene, or else marks the last as out of date. Returns whether that changed."""
    if not (states := _states.get(key_of(rig))):
        return False
    before = states[-1], states[-1].is_stale
    try:
        now = _scenes[key_of(rig)] = fingerprint.state_of(scene, rig, project.settings(scene, rig), cache)
        digest = now.digest
    except InputError:  # the settings file is broken, which the next analysis says
        _scenes.pop(key_of(rig), None)
        digest = ""
    states.sort(key=lambda state: state.fingerprint == digest)
    states[-1].is_stale = states[-1].fingerprint != digest
    states[-1].go_on_from(before[0])
    if digest and not states[-1].is_stale:
        states[-1].state = now
    return before != (states[-1], states[-1].is_stale)


def scene_state(rig: bpy.types.Object) -> State | None:
    """What the last `recheck` of the rig saw."""
    return _scenes.get(key_of(rig))


def last_analyzed(rig: bpy.types.Object) -> Result | None:
    """The latest result that still has its poses, whether or not it is on show."""
    return next((result for result in reversed(_states.get(key_of(rig), ())) if result.analysis and result.state), None)


def fingerprint_now(scene: bpy.types.Scene, rig: bpy.types.Object) -> str:
    clear_cache()
    return fingerprint.state_of(scene, rig, project.settings(scene, rig), cache).digest


def clear_cache() -> None:
    """Forgets what was read of the scene, where Blender may have changed it without reporting an update."""
    for known in (cache.keys, cache.shapes, cache.poses):
        known.clear()


def forget_analyses() -> None:
    """Keeps the findings, but not the analyses behind them, whose checks may be gone."""
    for states in _states.values():
        for state in states:
            state.analysis = None


def forget_all() -> None:
    _states.clear()
    _scenes.clear()
    clear_cache()
