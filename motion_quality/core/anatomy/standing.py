"""A rest pose for a clip whose source has none that stands, for writing it as a rig."""

from __future__ import annotations

import numpy as np

from ..body import up_and_scale
from ..body.legs import rest_up
from ..math import quaternion
from ..math.arrays import Floats, length, unit
from ..subject import Subject
from .humanoid import stands

ALONG_COSINE = 0.8  # the legs of a rest pose that stands along an axis lie this near it


def standing_rest(subject: Subject) -> tuple[Floats, Floats]:
    """The (B, 3) heads and (B, 4) rotations of the rest pose, upright in the clip's own space."""
    clip, body, skeleton = subject.clip, subject.body, subject.clip.skeleton
    if skeleton.rest_rotations is not None:
        return skeleton.rest, skeleton.rest_rotations
    if not skeleton.shows_twist:
        sample = _calmest_stand(subject)
        heads = clip.positions[sample].copy()
        for bone, parent in enumerate(skeleton.parents):
            if parent >= 0:  # with the bone's usual length
                along = unit(clip.positions[sample, bone] - clip.positions[sample, parent])
                heads[bone] = heads[parent] + along * length(skeleton.rest[bone] - skeleton.rest[parent])
        return heads, clip.rotations[sample]
    # SMPL rests with Y up, even where its motion has Z up.
    turn = quaternion.IDENTITY
    if body.legs:
        along = unit(np.mean([rest_up(body.tree, leg.limb) for leg in body.legs], axis=0))
        if np.abs(along).max() > ALONG_COSINE:
            axis = np.sign(along) * (np.abs(along) == np.abs(along).max())
            turn = quaternion.between(axis, up_and_scale.axis_vector(body.up))
    return quaternion.rotate(turn, skeleton.rest), np.tile(turn, (len(skeleton.names), 1))


def _calmest_stand(subject: Subject) -> int:
    """Joint positions show no rest pose, so the sample is taken in which the body stands most plainly."""
    body, at = subject.body, subject.motion.positions
    if len(body.legs) != 2:
        return 0
    ankles = at[:, [leg.foot for leg in body.legs]]
    # A high head over low heels, and feet that are near each other.
    tall = at[:, body.spine[-1], 2] - 2 * ankles[..., 2].max(axis=1)
    score = tall - length(ankles[:, 0] - ankles[:, 1]) / 4
    return int(np.lexsort((score, subject.feet_down.sum(axis=1), stands(subject.motion)))[-1])
