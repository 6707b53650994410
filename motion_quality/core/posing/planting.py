"""Holds every sliding footfall of a clip at once, with the legs, while the body keeps its path."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..math import spans
from ..math.arrays import Floats, length
from . import contact_targets, solver, supports
from .pose import Pose
from .supports import Support
from .targets import Target


def feet_of(pose: Pose) -> list[Support]:
    return [each for each in supports.find(pose.subject) if each.part == "foot"]


def slides(foot: Support, slip: Floats, least_cm: float) -> Floats:
    """The (N - 1, 3) slip within those of the foot's contacts in which it adds up to more than the least."""
    errors = np.zeros(slip.shape)
    for contact in spans.runs(foot.is_touching[:-1] & foot.is_touching[1:]):
        if length(np.ptp(np.cumsum(np.pad(slip[contact], ((1, 0), (0, 0))), axis=0), axis=0)) > least_cm:
            errors[contact] = slip[contact]
    return errors


def loaded_slip(foot: Support) -> Floats:
    return foot.slip * (foot.is_bearing[:-1] & foot.is_bearing[1:])[:, None]


def plant(pose: Pose, feet: Sequence[Support], errors: Sequence[Floats]) -> solver.Solution:
    """Takes each foot's (N - 1, 3) errors out of its steps, and a flat foot's swivel with them.

    A footfall ends up in the middle of its slide. The hips move only where a leg cannot reach.
    """
    subject, window, nothing = pose.subject, pose.window, np.zeros(len(pose))
    targets: list[Target] = []
    for foot, own in zip(feet, errors, strict=True):
        own, firmness = own[window.start : window.stop - 1], foot.is_touching[window].astype(float)
        targets += contact_targets.holding(subject, foot, window, own, own.any(axis=1).astype(float), firmness)
        targets += contact_targets.standing(foot, window, nothing, firmness)
        targets += contact_targets.above_ground(foot, window, nothing)
    others = [each for each in supports.find(subject) if each.part != "foot"]
    targets += [target for each in others for target in contact_targets.keeping(subject, each, window)]
    limbs, free = supports.limbs_of([*feet, *others], window), np.ones(len(pose), bool)
    freedom = solver.Freedom(limbs=limbs, travel=solver.RELUCTANT, height=solver.RELUCTANT, free=free)
    return solver.solve(pose, targets, freedom)
