"""A clip that starts or ends near a pose which its rig's other actions share, but not on it."""

from __future__ import annotations

from collections.abc import Iterator

from ..drawing import illustration
from ..measures import gait, seam, shared_poses
from ..subject import Subject
from .base import Check, Hit

STEP_TIMES = 1.5  # a clip that omits the shared frame ends a step short of it; this allows for its speeding up


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    names, main = subject.clip.skeleton.names, list(subject.body.main_bones)
    for miss in subject.cached(shared_poses.misses):
        if (miss.gaps > limit + STEP_TIMES * miss.steps).any() and not _runs_on(subject, miss):
            gap = float(miss.gaps.max())
            more = f" and {len(miss.actions) - 1} more" if len(miss.actions) > 1 else ""
            is_both = shared_poses.is_round_trip(subject)
            end = "Starts and ends" if is_both else "Ends" if miss.sample else "Starts"
            message = (
                f"{end} {gap:.1f} cm off the pose that it nearly shares with "
                f"'{miss.actions[0]}'{more}, most on {names[miss.gaps.argmax()]}"
            )
            span, bones = slice(miss.sample, miss.sample + 1), subject.body.tree.members[:1]
            # A tail or a prop may still be settling, and a limb that still moves fast hides a smaller jump.
            is_note = not miss.returns or bool(miss.gaps[main].max() < limit + STEP_TIMES * miss.steps[main].max())
            yield Hit(None, span, miss.sample, gap, message, bones, 0, is_note=is_note, is_mild=True)
            if is_both:
                return


def _runs_on(subject: Subject, miss: shared_poses.Miss) -> bool:
    """A gait's ends are poses of a stride, and a loop may stop a frame short of its first pose."""
    if len(subject.motion) < seam.FEWEST_SAMPLES:
        return False
    lap = subject.cached(seam.find)
    return bool(subject.cached(gait.find) or (miss.sample and lap.lag and lap.is_closed))


def measure(subject: Subject, hit: Hit) -> float:
    misses = subject.cached(shared_poses.misses)
    return max((float(miss.gaps.max()) for miss in misses if miss.sample == hit.worst), default=0.0)


CHECK = Check(
    id="pose_match",
    label="Pose Match",
    group="Clips",
    traits=("fixed_when_named",),
    color=(0.45, 0.55, 0.9),
    finds="A clip that starts or ends near a pose which other actions share, such as the idle, but not on it",
    method=(
        "Groups the first and last poses of the rig's actions, with root motion set aside and without copies of an "
        "action. An end is near a group's pose if no bone is off by 7 % of the figure's height, and the main bones by "
        "1.5 % in the mean. An end that is on any other action's end passes, and so does one that stops a frame short. "
        "It is a warning if the clip's other end is on that pose and the trunk or a limb jumps by more than any "
        "of them still moves, and else a note."
    ),
    false_alarms="A clip that is meant to end a little differently, and that the game blends out of.",
    advice="Match the pose, or paste it onto that frame.",
    unit="cm",
    limit=1.5,
    limit_reason="About the least jump that shows when a game switches clips without a blend.",
    error_at=6.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
    is_local_in_time=False,
)
