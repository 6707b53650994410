"""Works out the channels that a rig has once its strips are joined. Blender itself blends the retimed strips."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.cycles import editing, joining
from ...core.cycles.joining import Source
from ...core.data.errors import CannotFix, InputError
from ...core.data.strip import Strip
from ...core.math import spans
from ...core.math.arrays import TINY, Floats
from ...core.measures import strip_joins
from ...core.posing.pose import Joining
from ...core.repair.steps import Steps, within
from ...core.subject import Subject
from ..animation import actions, strips
from ..animation.actions import Track
from ..io.clips import Take
from ..keys import baking, keys
from ..keys.baking import Channels
from ..sampling import curve_reading, stage
from . import movers, new_action

SLIDE_CM = 0.5  # a footfall in a blend that slides by less is left as it is


def of(scene: bpy.types.Scene, rig: bpy.types.Object, wanted: Joining) -> Steps[Channels]:
    """Returns the values on the clip's frames, without the fix layers. The scene stays as it is. Raises CannotFix."""
    subject, frames = wanted.subject, wanted.subject.clip.frames
    try:
        new_action.require_own_motion(Take(rig, None))
    except InputError as reason:
        raise CannotFix(str(reason)) from reason
    stack, shares = strips.replacing(rig, frames), strip_joins.shares(subject)
    sources = {
        at: Source(strip, _alone(scene, Take(rig, stack[at].track), subject, strip))
        for at, strip in enumerate(subject.clip.strips)
        if shares[:, at].any()
    }
    yield 0.2
    retimed = joining.in_step(subject, wanted.joins, sources)
    blends = spans.to_mask((join.span for join in wanted.joins if join.is_blend), len(frames))
    with ExitStack() as cleanup:
        copy = stage.stand_in(rig, None, cleanup, has_own_data=False)
        for strip in actions.fix_strips(copy):
            strip.mute = True
        # Two strips that both fade let the rest pose show through, unless the lower one plays in full.
        full = shares / np.maximum(np.cumsum(shares, axis=1), TINY)
        for at, layer in enumerate(strips.replacing(copy, frames)):
            if negated := subject.clip.strips[at].negated:
                actions.set_track(layer.strip or copy.animation_data, _with_other_signs(layer.track, negated, cleanup))
            if at in sources and layer.strip and sources[at].strip.pace:
                if retimed[at] is not sources[at]:
                    # Beyond its end, a strip holds its pose, whatever time it is given.
                    last = frames[(blends & (shares[:, at] > 0))].max(initial=layer.strip.frame_end)
                    layer.strip.frame_end = last
                    _key(layer.strip, "use_animated_time", "strip_time", frames, retimed[at].strip.times)
                influence = np.where(blends, full[:, at], layer.influence)
                _key(layer.strip, "use_animated_influence", "influence", frames, influence)
        channels = new_action.played(scene, Take(copy, None), frames)
    yield 0.4
    take = Take(rig, track := actions.new_track("Joined", rig.name))
    try:
        baking.write(track, rig, frames, channels)
        moves = joining.carrying(new_action.reposed(scene, take, subject, frames), wanted.joins, retimed)
        baking.write(track, rig, frames, movers.moved(scene, take, frames, movers.top_bones(take, subject), moves))
        joined = new_action.reposed(scene, take, subject, frames)
        # Feet in place hold on a ground whose speed is only known for one gait.
        is_in_place = joined.ground.velocity.any() or subject.cached(strip_joins.at_own_paces)
        if blends.any() and subject.body.legs and not is_in_place:
            planted = editing.planted(joined, None, SLIDE_CM, blends)
            yield from within(new_action.posed(scene, take, joined, replace(planted, strips=())), 0.6, 1)
        return new_action.played(scene, take, frames)
    finally:
        bpy.data.actions.remove(track.action)


def _alone(scene: bpy.types.Scene, take: Take, subject: Subject, strip: Strip) -> Subject:
    (first, last), step = strip.action_range, subject.clip.fps / subject.clip.sample_rate
    frames = np.linspace(first, max(last, first + step), max(round((last - first) / step), 1) + 1)
    alone = new_action.reposed(scene, take, subject, frames)
    return alone.edited(replace(alone.clip, strips=(), marks=(), looping=curve_reading.looping(take.rig, take.track)))


def _with_other_signs(track: Track, bones: frozenset[str], cleanup: ExitStack) -> Track:
    """Returns a passing copy of the action, with these bones' quaternions negated."""
    copy = track.in_copy(track.action.copy())
    cleanup.callback(bpy.data.actions.remove, copy.action)
    for curve in (curve for bone, four in strips.quaternion_curves(copy).items() if bone in bones for curve in four):
        negated = keys.read(curve)
        for name in keys.POINTS:
            negated[name][:, 1] *= -1
        keys.write(curve, negated)
    return copy


def _key(strip: Any, switch: str, name: str, frames: Floats, values: Floats) -> None:
    setattr(strip, switch, True)
    baking.fill(strip.fcurves.find(name), frames, values)
