"""Plants every footfall of a cycle that a path carries."""

from __future__ import annotations

from ..data.hit import Hit
from ..math import spans
from ..measures import route
from ..posing import planting
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request


def rank(subject: Subject, _check: str, hit: Hit) -> int | None:
    """Leaves a plain slide of a clip that does not repeat to Lock Foot, since its own keys are at fault."""
    feet = [leg.foot for leg in subject.body.legs]
    if hit.bone is None or hit.bone not in feet or not subject.cached(route.find):
        return None
    skids = (skid for contact in subject.footfalls if contact.bone == hit.bone for skid in contact.skids)
    return 0 if subject.clip.lap or any(spans.shared(skid, hit.span) for skid in skids) else None


def plan(subject: Subject, _request: Request) -> Pose:
    return planting.on_route(subject, FIX.checks[0])


FIX = Fix(
    id="plant_feet",
    label="Plant Feet",
    does="Hold every footfall of the cycle on its path, in a new action or on a layer. The cycle is kept",
    method=(
        "Takes the contacts from the cycle without its path, and holds each footfall in the middle of its slide, "
        "swivel included. The legs do it, and the hips move only where they cannot reach. Footfalls that slide by "
        "less than 1 cm are left alone."
    ),
    checks=("foot_slide",),
    plan=plan,
    rank=rank,
    is_local=False,
    is_whole=True,
    takes_range=False,
)
