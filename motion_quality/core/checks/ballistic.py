"""A jump that gravity would not give."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..contact.jumps import FEWEST_SAMPLES, Jump
from ..data.hit import DOUBTFUL, Cause
from ..drawing import illustration
from ..math import spans
from ..measures import frame_rate
from ..measures.flights import jumps
from ..measures.frame_rate import CENTER_ERROR_CM
from ..motion.motion import GRAVITY_M_S2
from ..subject import Subject
from .base import Check, Hit, need_samples, need_trunk

RATES_HZ = (12, 15, 20, 24, 25, 30, 48, 50, 60, 90, 100, 120, 240)
WRONG_RATE = Cause("frame_rate", ("ballistic", "floating", "balance", "low_sample_rate"))
RATE_SHARE = 0.11  # a rate this near a common one is taken for that


def errors(subject: Subject, jump: Jump) -> tuple[float, float]:
    """The errors of a jump's fall and of its steering, in percent of gravity. One of too few centimeters is zero."""
    drop = subject.motion.gravity * (spans.size(jump.span) / subject.motion.rate) ** 2 / 8
    fall, slack = jump.fall, CENTER_ERROR_CM * subject.profile.arc_slack
    if subject.profile.is_keyframed:  # a model of any size may be timed like a person, and a quick fall is style
        fall = min(max(fall, fall * subject.motion.gravity / (100 * GRAVITY_M_S2)), 1)
    wrong = 1 - min(fall, 1 / fall)
    steering = max(math.hypot(*jump.acceleration[:2]), jump.swerve / drop)
    return 100 * wrong if abs(jump.fall - 1) * drop > slack else 0.0, 100 * steering if jump.swerve > 2 * slack else 0.0


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_trunk(subject)
    need_samples(subject, FEWEST_SAMPLES)
    every = subject.cached(jumps)
    if rate := _wrong_rate(subject, limit):
        yield rate
    for jump in every:
        wrong, steering = errors(subject, jump)
        if wrong > limit:
            message = f"Falls at {jump.fall:.0%} of gravity"
            if len(every) == 1 and not rate:
                message += f"; {_explanation(subject, jump.fall)}"
        elif steering > limit:
            message = f"Steers {jump.swerve:.0f} cm off its course in the air"
        else:
            continue
        middle = (jump.span.start + jump.span.stop) // 2
        may_fly = subject.profile.is_keyframed and not subject.body.is_humanoid
        is_note = may_fly or (wrong > limit and _is_of_unknown_size(subject))
        root = subject.body.tree.members[:1]
        yield Hit(None, jump.span, middle, max(wrong, steering), message, root, is_note=is_note)


def _is_of_unknown_size(subject: Subject) -> bool:
    """Whether it is a creature whose file states no unit. It was then given a person's size, and gravity with it."""
    return not subject.body.is_humanoid and not (subject.settings.unit or subject.clip.stated_unit)


def _wrong_rate(subject: Subject, limit: float) -> Hit | None:
    """The finding that all flights are off alike. Animators time jumps as they like, so only capture is judged."""
    if subject.profile.is_keyframed or subject.blocking.any() or not (common := subject.cached(frame_rate.find)):
        return None
    share = min(common.fall, 1 / common.fall)
    if 100 * (1 - share * common.doubt) <= limit:
        return None
    message = f"Falls at {common.fall:.0%} of gravity"
    if common.count > 1:
        message += ", as every jump does"
    explanation = _explanation(subject, common.fall)
    if not common.count:  # a walk shows the rate only roughly
        times = 1 / math.sqrt(common.fall)
        message = f"Plays about {times:.0f} times too slowly for a walk"
        explanation = (
            f"it may have been captured at about {subject.clip.fps * times:.0f} fps, not {subject.clip.fps:.4g}"
        )
    return Hit(
        None,
        slice(0, len(subject.motion)),
        common.highest,
        100 * (1 - share),
        f"{message}; {explanation}",
        subject.body.tree.members[:1],
        is_note=_is_of_unknown_size(subject),
        is_fixable=False,
        confidence=1 - DOUBTFUL ** (1 + common.count),
        cause=WRONG_RATE,
    )


def _explanation(subject: Subject, fall: float) -> str:
    rate = subject.clip.fps / math.sqrt(fall)
    common = min(RATES_HZ, key=lambda each: abs(each / rate - 1))
    rate = common if abs(common / rate - 1) < RATE_SHARE else rate
    leg = subject.body.leg_length * subject.body.unit / fall
    size = f"{1 / fall:.2g} times the size (legs of {leg:.2f} m)"
    return f"that would be right at {rate:.0f} fps instead of {subject.clip.fps:.4g}, or at {size}"


def measure(subject: Subject, hit: Hit) -> float:
    if hit.cause and (common := subject.cached(frame_rate.find)):
        return 100 * (1 - min(common.fall, 1 / common.fall))
    return max((max(errors(subject, j)) for j in subject.cached(jumps) if spans.shared(j.span, hit.span)), default=0.0)


CHECK = Check(
    id="ballistic",
    label="Ballistic",
    group="Physics",
    color=(0.1, 0.52, 0.72),
    finds="A body in flight whose center of mass does not fall at g, or steers",
    method=(
        "Fits a parabola to the center of mass in every flight of 0.25 s or more that rises and falls. The value is "
        "how far its fall is from gravity, or how hard it is pushed sideways, in percent of gravity. Where all "
        "flights of a capture are off alike, short hops and a runner's strides included, one finding gives the frame "
        "rate or the size at which they would be right, and leads the others. Without a flight, a walk "
        "that topples over its feet at under a quarter of the usual pace gets that finding. A body that hangs in the "
        "air without an arc is left to the floating check. Hand-made motion may fall faster, and a hand-made creature, "
        "which may have wings, gets only a note."
    ),
    false_alarms="Slow motion, wires, wings and the moon; a heavy prop; a giant or a doll whose file states no unit.",
    advice=(
        "If every jump is off, correct the frame rate or the unit. Blender's BVH importer plays a file at the scene's "
        "rate unless it is told otherwise. If one jump is off, correct its arc."
    ),
    unit="%",
    limit=27.0,
    profile_limits={"game": 60.0, "stylized": 85.0},
    limit_reason="Real jumps read within about 20 %; slowed by a quarter, one is 44 % off.",
    error_at=70.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.arc,
    describes_recording=True,
    blocking_causes=(WRONG_RATE,),
    whole_body_curves="location",
)
