"""Which way a character faces in its rest pose. An engine takes that for its forward."""

from __future__ import annotations

import numpy as np

from ..math.arrays import UP, Floats, flat, length, unit
from ..motion.rest_pose import posed_at_rest
from ..subject import Subject

LEAST_CM = 2.0  # a toe or a head that lies less far ahead shows no direction
UPRIGHT_COSINE = 0.7  # of a leg; a rest pose that lies shows no facing
ON_AXIS_DEG = 10.0  # characters are modeled along an axis of their armature; legs that were placed by eye stray less
USUAL_FORWARD = np.array([0.1, -1.0, 0.0])  # Blender's is -Y; the rest decides for a figure that is turned aside


def forward(subject: Subject) -> Floats | None:
    """Returns a flat (3,) unit vector in the terms of `Motion`, or None without an upright rest pose on legs."""
    legs, skeleton, scenery = subject.body.legs, subject.clip.skeleton, subject.clip.scenery
    if len(legs) < 2 or skeleton.rest_rotations is None or not skeleton.shows_twist or not scenery:
        return None
    rest = posed_at_rest(subject.clip, subject.motion)
    joints, spine = rest.positions[0], subject.body.spine
    across = flat(joints[legs[0].limb.root] - joints[legs[1].limb.root])
    is_upright = subject.body.rest_stands or unit(joints[legs[0].hip] - joints[legs[0].foot])[2] > UPRIGHT_COSINE
    if length(across) < LEAST_CM or not is_upright:
        return None
    line = unit(np.cross(across, UP))
    for axis in unit(subject.motion.from_clip_points(scenery.origin.matrices[0, :3, :3].T)):
        if abs(axis @ line) > np.cos(np.radians(ON_AXIS_DEG)):
            line = unit(flat(axis))
    foot, toe = legs[0].foot, legs[0].toe
    to_toe = (rest.place(foot, rest.tips[foot])[0] if toe is None else joints[toe]) - joints[foot]
    to_head = joints[spine[-1]] - joints[spine[0]]
    cues = [to_head, to_toe] if len(legs) == 4 else [to_toe] if len(legs) == 2 else []
    ahead = next((cue for cue in cues if abs(cue @ line) > LEAST_CM), USUAL_FORWARD)
    return line if ahead @ line > 0 else -line
