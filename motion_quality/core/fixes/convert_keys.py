"""Keys a bone's rotations again in the mode that it is in."""

from __future__ import annotations

from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request, mending


def plan(subject: Subject, request: Request) -> Pose:
    return mending(subject, request, ("other_mode",), "keyed the same rotations in each bone's own mode")


FIX = Fix(
    id="convert_keys",
    label="Convert Keys",
    does="Key the same rotations in the mode that each bone is in",
    method=(
        "Gives each bone curves of its own rotation mode, with keys on the same frames and of the same kind. Euler "
        "keys are read in the order XYZ, since Blender does not save theirs. The old curves and the bones' modes stay."
    ),
    checks=("rotation_mode",),
    plan=plan,
    takes_range=False,
    is_comparable=False,
)
