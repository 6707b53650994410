"""What making a loop and converting root motion share: a new action that plays a clip that was worked out."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.data.clip import Clip
from ...core.data.errors import CannotFix, InputError
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats, length
from ...core.posing.pose import Goals
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ..animation import actions, carriers, repeats
from ..animation.actions import Track
from ..io.clips import Take
from ..keys import baking
from ..keys.baking import Channels
from ..keys.curves import Address
from ..rig import completeness, snapshot
from ..rig.dependencies import Dependencies
from ..sampling import siblings, stage
from ..scene_draft import NEAR_CM, REACHED_CM, SceneDraft
from ..storage import stored

UNMOVED = 1e-5  # of a channel's value; less is rounding


def require_own_motion(take: Take) -> None:
    """Raises InputError if the rig's motion is not all in its own actions, so that no one action can hold it."""
    rig = take.rig
    if rig.library:
        raise InputError(f"'{rig.name}' is linked from another file; give it a library override")
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        raise InputError("Leave the NLA's Tweak Mode first")
    if carriers.moving_frames(rig):
        carrier = carriers.of(rig)[0].name
        raise InputError(f"'{rig.name}' is carried by '{carrier}'; bake that motion into its action, or detach it")
    for bone, name in Dependencies(rig, ()).outside.items():
        if actions.playing_tracks(bpy.data.objects[name]):
            raise InputError(f"'{bone}' follows the animated object '{name}'; bake that motion into the action first")


def require_complete(scene: bpy.types.Scene, take: Take, subject: Subject) -> None:
    """Raises InputError if the pose lacks something that moves it, such as a blocked driver."""
    with stage.staged(scene, take.rig, take.track) as staged:
        body = [subject.clip.skeleton.names[bone] for bone in subject.body.tree.members]
        if reason := completeness.why_incomplete(staged, body, subject.clip.frames[0]):
            raise InputError(reason)


@contextmanager
def drafted(track: Track) -> Iterator[Track]:
    """Deletes the new action again unless the block succeeds."""
    try:
        yield track
    except BaseException:
        bpy.data.actions.remove(track.action)
        raise


def copied(scene: bpy.types.Scene, take: Take, frames: Floats, name: str) -> Track:
    """Copies the action if it plays alone over its whole range. Otherwise bakes what plays into a new one."""
    first, *others = take.tracks
    is_alone = not others and (take.track or not actions.is_stacked(take.rig))
    if not is_alone or np.abs(first.key_frames()[[0, -1]] - frames[[0, -1]]).max() > SAME_KEY_FRAMES:
        channels = played(scene, take, frames)
        baking.write(track := actions.new_track(name, take.rig.name), take.rig, frames, channels)
        return track
    action = first.action.copy()
    action.name = name
    stored.of(action).journal = stored.of(action).original = b""
    return first.in_copy(action)


def played(scene: bpy.types.Scene, take: Take, frames: Floats) -> Channels:
    """The values of every keyed property on these frames, with all strips and layers blended."""
    return baking.without_flips(baking.played(scene, take.rig, baking.paths_of(take.tracks), frames, take.track))


def reposed(scene: bpy.types.Scene, take: Take, subject: Subject, frames: Floats) -> Subject:
    """The same body in the poses that the take gives it on these frames."""
    assert take.rig.pose
    order = [take.rig.pose.bones.find(name) for name in subject.clip.skeleton.names]
    with stage.staged(scene, take.rig, take.track) as staged:
        positions, rotations = snapshot.take(staged, frames, order).poses
    return subject.edited(replace(subject.clip, frames=frames, positions=positions, rotations=rotations, faults=()))


def posed(scene: bpy.types.Scene, take: Take, subject: Subject, wanted: Clip) -> Steps[tuple[str, ...]]:
    """Corrects the take's action until the body has the wanted poses. Returns a note if a rig cannot do that."""
    assert take.rig.pose and take.track
    body, skeleton, keyed = subject.body, wanted.skeleton, take.track.keyed_bones()
    is_listed: list[bool] = []
    for bone, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        is_listed.append(name in keyed or bone in body.tree.members or (parent >= 0 and is_listed[parent]))
    bones = tuple(np.flatnonzero(is_listed).tolist())
    ends = {*body.spine, *(limb.end_bone for limb in body.limbs)}
    ends |= {bone for leg in body.legs for bone in (leg.foot, leg.toe) if bone is not None}
    poses = wanted.positions[:, bones], wanted.rotations[:, bones]
    goals = Goals(slice(0, len(wanted.frames)), bones, *poses, frozenset(ends), body.tree.members)
    now = reposed(scene, take, subject, wanted.frames).clip

    def miss(positions: Floats) -> float:
        return float(length(positions - wanted.positions)[:, list(ends)].max()) * body.scale

    if miss(now.positions) < REACHED_CM:
        return ()
    with SceneDraft(scene, take, replace(wanted, positions=now.positions, rotations=now.rotations, faults=())) as draft:
        reason = "The rig's controls cannot do more"
        try:
            yield from draft.applying(goals, body.leg_length)
        except CannotFix as error:
            reason = str(error)
        draft.keep(lambda _changes: None)
        left = miss(draft.clip().positions)
    return (f"The pose is up to {left:.1f} cm off that in which the feet hold. {reason}",) if left > NEAR_CM else ()


def repeat(track: Track, traveling: Collection[str]) -> None:
    """Makes every curve repeat. Those of these paths go on from where they end."""
    for curve in track.curves:
        if not repeats.is_repeated(curve) and not len(curve.modifiers):
            curve.modifiers.new("CYCLES")
        cycles: Any = next((modifier for modifier in curve.modifiers if modifier.type == "CYCLES"), None)
        if cycles and (curve.data_path in traveling or curve.data_path.endswith("location")):
            cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET" if curve.data_path in traveling else "REPEAT"


def play(take: Take, subject: Subject, track: Track) -> tuple[str, ...]:
    """Keeps the new action, and plays it if its source played. Returns notes for the user."""
    track.action.use_fake_user = True
    _pin(take, subject, track)
    if take.track and take.track != actions.active_track(take.rig):
        return ()
    return baking.play(take.rig, track)


def _pin(take: Take, subject: Subject, new: Track) -> None:
    """Gives the rig's other actions a key on each channel that the new one moves, and that its source left alone.

    Blender leaves a channel where the last action put it, so they would play wherever the new one stopped. An action
    for the upper body alone gets none, nor does one that adds to others: in the NLA, its key would stop the travel.
    """
    rig, names = take.rig, subject.clip.skeleton.names
    if not (held := _held_values(take, new)):
        return
    bearing = Dependencies(rig, ()).upstream(names[bone] for bone in [leg.foot for leg in subject.body.legs])
    adding = {track for strip, track in actions.playing_strips(rig) if strip.blend_type != "REPLACE"}
    for track in siblings.tracks_of(rig):
        is_whole = track in take.tracks[:1] or not bearing or not bearing.isdisjoint(track.keyed_bones())
        is_ours = not track.action.library and set(actions.users(track)) <= {rig}  # or the keys would move others too
        if is_whole and is_ours and track != new and track not in adding:
            frame = float(track.key_frames()[0])
            for (path, index), value in held.items():
                if not (address := Address(track, path, index)).find():
                    address.make().keyframe_points.insert(frame, value)


def _held_values(take: Take, new: Track) -> dict[tuple[str, int], float]:
    """Returns the value of each component that stood still in the source, and does not in the new action."""
    held = {}
    for curve in new.curves:
        path, index = curve.data_path, curve.array_index
        keyed = [found for track in take.tracks if (found := Address(track, path, index).find())]
        if keyed:
            values = np.concatenate([actions.key_points(found)[:, 1] for found in keyed])
        elif any(Address(track, path, index).find() for track in actions.source_tracks(take.rig)):
            continue  # its present value is that of the action that plays
        else:
            values = np.ravel(take.rig.path_resolve(path))[[index]].astype(np.float32)
        is_still = len(values) and (values == values[0]).all()
        if is_still and not np.allclose(actions.key_points(curve)[:, 1], values[0], atol=UNMOVED):
            held[path, index] = float(values[0])
    return held
