"""Finds the control behind a finding, and the bones that a control poses, by nudging the controls."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ...core.checks import CHECKS
from ...core.data.report import ClipReport, Finding
from ...core.math import quaternion, spans
from ...core.math.arrays import Floats, length
from ...core.math.rigid import Poses
from ...core.subject import Subject
from ..io.clips import Take
from ..sampling import stage, trimming
from . import probe_rig, probing, snapshot
from .channels import Channel
from .dependencies import Dependencies
from .goal_error import LEVER_CM

SAMPLES_READ = 7  # of a control's values, around a finding
STRIDE_S = 1.2  # a contact's control is the one that is busy over this time
SIDE_EFFECT_COST = 20.0  # a control that moves the rest of the body as much counts this many times less
IDLE_CM = 1e-4  # the motion that a control without any is given, so that its effect still ranks it
POSED_SHARE = 0.1  # of a control's greatest effect: a bone that changes less only follows


class _Prober:
    def __init__(
        self,
        subject: Subject,
        take: Take,
        dependencies: Dependencies,
        played: stage.Stage,
        probe: probe_rig.ProbeRig,
        order: list[int],
    ) -> None:
        self._subject, self._rig, self._dependencies = subject, take.rig, dependencies
        self._played, self._probe, self._order = played, probe, order
        self._members = list(subject.body.tree.members)
        self._known: dict[object, dict[Channel, tuple[Floats, Floats]]] = {}

    def candidates(self, bones: Collection[int]) -> list[Channel]:
        return probing.candidates(self._rig, self._dependencies, self._subject.clip.skeleton.names, bones)

    def effects(self, frame: float, tried: list[Channel]) -> dict[Channel, tuple[Floats, Floats]]:
        """For each channel, how far each bone moves per cm of it: in the world, and against the bone's parent."""
        switches = self._probe.settings_at(frame)
        state = frozenset((path, round(value, 1)) for path, value in switches.items() if isinstance(value, int | float))
        known = self._known.setdefault(state, {})
        if missing := [channel for channel in tried if channel not in known]:
            pose, now = self._probe.pose_at(frame), snapshot.take(self._played, np.array([frame]), self._order)
            for channel in missing:
                nudges = (
                    np.eye(3)[~np.array(channel.locks)]
                    * probing.NUDGE_CM
                    * probing.unit_of(channel, now, self._subject.body.scale)
                )
                values = self._probe.values(channel)
                moves = [
                    self._moves(pose, self._probe.tried({channel: channel.nudged(values, nudge[None])}))
                    for nudge in nudges
                ]
                world, local = np.max(moves, axis=0) / probing.NUDGE_CM
                known[channel] = world, local
        return {channel: known[channel] for channel in tried}

    def _moves(self, start: Poses, end: Poses) -> Floats:
        parents = np.array(self._subject.body.tree.parents)[self._members]
        shifts = (end[0] - start[0])[0] * self._subject.body.scale
        turns = quaternion.to_rotation_vector(quaternion.multiply(end[1], quaternion.inverse(start[1])))[0]
        arms = (start[0][0, self._members] - start[0][0, parents]) * self._subject.body.scale
        has_parent = (parents >= 0)[:, None]
        own_shifts = shifts[self._members] - np.where(has_parent, shifts[parents] + np.cross(turns[parents], arms), 0)
        own_turns = turns[self._members] - np.where(has_parent, turns[parents], 0)
        world = length(shifts[self._members]) + length(turns[self._members]) * LEVER_CM / 2
        return np.array([world, length(own_shifts) + length(own_turns) * LEVER_CM])

    def control(self, finding: Finding) -> str | None:
        subject, names = self._subject, self._subject.clip.skeleton.names
        bone = names.index(finding.control) if finding.control in names else self._members[0]
        if bone not in self._members or (
            self._dependencies.is_free(names[bone]) and names[bone] in self._dependencies.keyed_bones
        ):
            return names[bone]
        among = self.candidates([bone])
        among = [channel for channel in among if (channel.name, channel.property) in self._dependencies.keyed] or among
        is_contact = CHECKS[finding.check].group == "Contact"
        worst = subject.clip.span(finding.frame_worst, np.inf).start
        stride = subject.motion.samples(STRIDE_S / SAMPLES_READ) if is_contact else 1
        rows = spans.widened(slice(worst, worst + 1), stride * (SAMPLES_READ // 2))
        around = snapshot.take(self._played, subject.clip.frames[rows][::stride], self._order)
        shown = {names.index(name) for name in finding.bones} | {bone}
        is_other = np.array([shown.isdisjoint(subject.body.tree.lineage(member)) for member in self._members])
        scores, at = {}, self._members.index(bone)
        for channel, (world, local) in self.effects(finding.frame_worst, among).items():
            values = around.values(channel)
            values = values if channel.property == "location" else 2 * quaternion.continuous(channel.rotations(values))
            unit = probing.unit_of(channel, around, subject.body.scale)
            activity = length(np.diff(values, 1 if is_contact else 2, axis=0)).max(initial=0) / unit
            effect, side = (world[at], world[is_other].max(initial=0)) if is_contact else (local[at], 0)
            if effect > POSED_SHARE / 2:
                score = (activity + IDLE_CM) * effect**2 / (effect + SIDE_EFFECT_COST * side + IDLE_CM)
                scores[channel.name, channel.property] = score
        if any(scores.values()):
            return max(scores, key=scores.__getitem__)[0]
        # A joint that its IK holds straight answers no nudge, but the limb's root does.
        roots = [limb.root for limb in subject.body.limbs if limb.root != bone == limb.chain[limb.middle]]
        if roots and not self._dependencies.is_free(names[bone]):
            return self.control(replace(finding, control=names[roots[0]]))
        return finding.control


@contextmanager
def _prober(scene: bpy.types.Scene, take: Take, subject: Subject) -> Iterator[_Prober | None]:
    """Sets up a copy of the rig for probing. Yields None for a rig without constraints and drivers."""
    assert take.rig.pose
    if (dependencies := Dependencies(take.rig, take.tracks)).is_plain:
        yield None
        return
    order = [take.rig.pose.bones.find(name) for name in subject.clip.skeleton.names]
    staged = trimming.staged if trimming.is_possible(take.rig) else stage.staged
    with staged(scene, take.rig, take.track) as played, probe_rig.of(played, take.tracks, order) as probe:
        yield _Prober(subject, take, dependencies, played, probe, order)


def with_controls(scene: bpy.types.Scene, take: Take, subject: Subject, report: ClipReport) -> ClipReport:
    if not (report.findings or report.ignored) or report.body is None:
        return report
    with _prober(scene, take, subject) as prober:
        if prober is None:
            return report
        findings, ignored = (
            tuple(replace(finding, control=prober.control(finding)) for finding in group)
            for group in (report.findings, report.ignored)
        )
        return replace(report, findings=findings, ignored=ignored)


def posed_by(scene: bpy.types.Scene, take: Take, subject: Subject, controls: Collection[str], frame: float) -> set[str]:
    """The controls themselves, and the bones of the body that they pose at this frame."""
    found, members = set(controls), subject.body.tree.members
    with _prober(scene, take, subject) as prober:
        tried = [channel for channel in prober.candidates(members) if channel.name in controls] if prober else []
        for _, local in prober.effects(frame, tried).values() if prober else ():
            posed = np.flatnonzero(local > POSED_SHARE * max(local.max(), 0.5))
            found.update(subject.clip.skeleton.names[members[at]] for at in posed)
    return found
