"""Makes new actions that play other bodies' takes on a rig."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.analysis.run import Analysis
from ...core.config.settings import Settings
from ...core.data.clip import Clip
from ...core.data.errors import InputError
from ...core.data.report import ClipReport
from ...core.math.arrays import length
from ...core.repair.steps import Steps, finished, within
from ...core.retarget import retargeting
from ...core.subject import Subject
from .. import comparing, inspection
from ..animation import actions, playback
from ..cycles import new_action
from ..io.clips import Take, scene_of
from ..keys import baking
from ..storage import stored, stored_pairs
from . import keying, resting

MISSED_CM = 3.0  # a hand, foot or head that the controls leave further from its place gets a note


class Retargeter:
    """Puts takes on one rig, which it studies once."""

    def __init__(
        self, scene: bpy.types.Scene, rig: bpy.types.Object, given: Settings, pairs: Mapping[str, str] | None = None
    ) -> None:
        """`pairs` correct the pairing, on top of those that are saved with the rig. Raises InputError."""
        new_action.require_own_motion(Take(rig, None))
        self._scene, self._rig, self._given, self._pairs = scene, rig, given, dict(pairs or {})
        self._resting = resting.of(scene, rig, given)

    def pair(self, source: Subject) -> None:
        """Saves the pairing with the rig, where the user can correct it. Raises InputError."""
        target = self._resting.subject
        found = retargeting.named(retargeting.links_of(source, target, {}), source, target)
        bones = [target.clip.skeleton.names[bone] for bone in target.body.tree.members]
        corrections = self._corrections(source)
        with stored.readable():
            stored_pairs.store(self._rig, source.clip.skeleton, {b: found.get(b, "") for b in bones}, corrections)

    def _corrections(self, source: Subject) -> dict[str, str]:
        with stored.readable():
            return stored_pairs.corrections(self._rig, source.clip.skeleton) | self._pairs

    def retargeted(self, sources: Sequence[Subject]) -> Steps[tuple[Analysis, list[ClipReport]]]:
        """Makes an action for each take, plays the last, and returns its analysis.

        If this raises InputError or is closed, nothing was changed.
        """
        reports = []
        with ExitStack() as drafts:
            tracks = []
            for at, source in enumerate(sources):
                track = actions.new_track(source.clip.title or source.clip.action, self._rig.name)
                tracks.append(drafts.enter_context(new_action.drafted(track)))
                after, report = yield from within(
                    self._keyed(source, track), at / len(sources), (at + 1) / len(sources)
                )
                reports.append(report)
        for track in tracks:
            track.action.use_fake_user = True
        self.pair(sources[-1])
        notes = baking.play(self._rig, tracks[-1])
        return after, [*reports[:-1], replace(report, notes=(*report.notes, *notes))]

    def _keyed(self, source: Subject, track: actions.Track) -> Steps[tuple[Analysis, ClipReport]]:
        scene, rig, target, take = self._scene, self._rig, self._resting.subject, Take(self._rig, track)
        # The two are no partners, though they may stand in one place.
        before = Analysis(replace(source.clip, partners=()), source.settings)
        source = before.subject
        links = retargeting.links_of(source, target, self._corrections(source))
        controls = yield from within(keying.controls_for(scene, rig, track, self._resting, links), 0, 0.1)
        # A collarbone or a toe that the rig cannot turn must stay, or what hangs from it would miss its place.
        posable = {*target.body.main_bones, *(control.bone for control in controls)}
        links = {bone: link for bone, link in links.items() if bone in posable}
        posing = retargeting.retargeting(source, target, links, self._resting.floor, self._resting.free)
        wanted = yield from within(posing, 0.1, 0.3)
        yield from within(keying.keyed(scene, rig, track, self._resting, controls, wanted), 0.3, 0.7)
        if source.clip.looping:
            action: Any = track.action
            action.frame_range, action.use_cyclic = wanted.frames[[0, -1]].tolist(), True
        settings = replace(inspection.settings_for(scene, take, self._given)[0], profile=source.profile.id)
        after = yield from within(inspection.analyzing(lambda: (scene, rig), take, settings), 0.7, 1)
        report = inspection.reported(scene, take, after)
        report = retargeting.attributed(report, before, after, retargeting.named(links, source, target))
        return after, replace(report, notes=(*report.notes, *_missed(target, wanted, after.subject.clip)))


def retarget_take(take: Take, rig: bpy.types.Object, given: Settings, pairs: Mapping[str, str] | None) -> ClipReport:
    source = source_of(take, rig, given)
    return finished(Retargeter(scene_of(rig), rig, given, pairs).retargeted([source]))[1][0]


def source_of(take: Take, rig: bpy.types.Object, given: Settings) -> Subject:
    """Samples the take that is to go on the rig. Raises InputError."""
    if take.rig == rig:
        raise InputError("The source and the character are the same armature")
    if not take.track and playback.why_not_animated(take.rig):
        raise InputError(f"The source '{take.rig.name}' plays no action")
    return comparing.subject_of(scene_of(take.rig), take, given)


def _missed(target: Subject, wanted: Clip, played: Clip) -> list[str]:
    body = target.body
    ends = [body.spine[0], body.spine[-1], *(limb.end_bone for limb in body.limbs)]
    rows = np.interp(wanted.frames, played.frames, np.arange(len(played.frames))).round().astype(int)
    misses = length(played.positions[:, ends][rows] - wanted.positions[:, ends]).max(axis=0) * body.scale
    if misses.max() < MISSED_CM:
        return []
    name = wanted.skeleton.names[ends[np.argmax(misses)]]
    return [f"The rig's controls leave '{name}' up to {misses.max():.0f} cm from its place"]
