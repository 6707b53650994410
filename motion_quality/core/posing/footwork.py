"""Tells a take's errors of contact from its performance, and asks the solver to take only the errors away."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math import signals, spans
from ..math.arrays import TINY, Floats, Mask, length
from ..subject import Subject
from . import contact_targets
from .supports import Support, feet
from .targets import Target

SPEED_S = 0.03  # Gaussian sigma for a support's speed
DRIFT_S = 0.15  # Gaussian sigma for the drift that the supports share; a root's error changes no faster
DRIFT_ROUNDS = 4  # of weighing down the supports that disagree with it
WANDER_CM_S = 10.0  # a support that moves faster than this against that drift is being moved on purpose
WANDER_TIMES = 2.0  # or faster than this many times the take's median, if the whole take is rough
STILL_CM_S = (12.0, 20.0)  # a foot that is this slow must not be dragged along, whether it bears or not
STILL_S = 0.15  # a swinging foot can be that slow for less than this
LOW_CM = 4.0  # a limb this near the ground may stand on it
RESTING_FIRMNESS = 0.5  # of the hold on a still foot in the air, and on a knee or a seat
EDGE_S = 0.15  # a foot touches for up to this long before it bears weight, and after
BLUR_S = 0.08  # in a take that is wrong throughout, the start and the end of a foot's load are known no better
TREMBLE_S = (0.012, 0.05)  # Gaussian sigmas; what lies between them shakes about 4 to 15 times a second
TREMBLE_STANCE_S = 0.25  # in a shorter stance the foot is rolling throughout
LEAST_ROUGH_S = 0.5  # a shorter take has no footfall to tell by
# As a footfall's error grows across such a range, it goes from being left to being taken away whole.
SLIDE_CM = (1.2, 2.2)  # planted feet in good capture wander by up to 1.5 cm
HEIGHT_CM = (1.0, 2.0)  # and their heights on one floor scatter as much
# Where the take's median error is in these ranges, no small error is likely to be performance either.
USUAL_SLIDE_CM = (0.7, 1.1)
USUAL_HEIGHT_CM = (0.3, 0.7)
ROUGH_SLIDE_CM = 1.65  # where most footfalls slide further, nor is a quick one


@dataclass(frozen=True, eq=False)
class Verdicts:
    """(N, supports) what the checks and the artist say: 1 for a defect, -1 for one that is meant, and 0 for nothing."""

    slides: Floats
    gaps: Floats
    depths: Floats


@dataclass(frozen=True, eq=False)
class Footwork:
    """For N samples and S supports. Shares are as in `contact_targets`."""

    subject: Subject
    supports: list[Support]
    errors: Floats  # (N - 1, S, 3) the part of each step that is not performance
    firmness: Floats  # (N, S) 1 where the support stays put, and 0 where it is moved on purpose or bears nothing
    stillness: Floats  # (N, S) 1 where it hardly moves as it is
    holding: Floats  # (N, S) the share of the errors to take away
    grounding: Floats  # (N, S) that of a standing support's height
    lifting: Floats  # (N, S) that of its depth under the ground

    def has_errors(self, window: slice) -> bool:
        return any(shares[window].any() for shares in (self.holding, self.grounding, self.lifting))

    def targets(self, window: slice) -> list[Target]:
        targets, steps = [], slice(window.start, window.stop - 1)
        for at, support in enumerate(self.supports):
            holding, grounding, lifting = (share[window, at] for share in (self.holding, self.grounding, self.lifting))
            errors, firmness = self.errors[steps, at] * holding[:-1, None], self.firmness[window, at]
            held = np.maximum(firmness, self.stillness[window, at])
            targets += contact_targets.holding(self.subject, support, window, errors, (holding * firmness)[:-1], held)
            targets += contact_targets.standing(support, window, grounding, firmness)
            targets += contact_targets.above_ground(support, window, lifting)
        return targets


def judge(
    subject: Subject, supports: list[Support], verdicts: Verdicts, is_rough: bool, is_adrift: bool, is_first: bool
) -> Footwork:
    """Splits the supports' motion into error and performance.

    A take that `is_rough` is wrong throughout. In one that `is_adrift`, the whole body trembles or drifts as well.
    Only the first solve distrusts all heights, since a second one would go on to flatten the take's low steps.
    """
    motion = subject.motion
    is_touching = np.stack([support.is_touching for support in supports], axis=1)
    is_bearing = np.stack([support.is_bearing for support in supports], axis=1)
    # A knee or a seat rolls over the ground, so its joint's travel is no slip.
    is_judged = np.array([support.part in ("foot", "hand") for support in supports]) & (verdicts.slides >= 0)
    is_down, is_loaded = (_in_steps(mask & is_judged) for mask in (is_touching, is_bearing))
    slips = np.stack([support.slip for support in supports], axis=1)
    velocities = motion.smooth(slips, SPEED_S) * motion.rate
    stillness, resting = (share * is_judged for share in at_rest(subject, supports, slips))
    drift = _drift(subject, velocities, is_loaded | (resting[:-1] > 0.5))

    def errors_of(staying: Floats) -> Floats:
        shared = drift[:, None] / motion.rate
        return (shared + staying[..., None] * (slips - shared)) * _in_steps(is_touching)[..., None]

    steadiness = _staying(velocities, drift, is_loaded)
    staying = np.maximum(steadiness, verdicts.slides[:-1] > 0) * is_down
    staying = np.maximum(staying, resting[:-1] * is_down)
    stances = [(span, at) for at, support in enumerate(supports) for span in support.stances if spans.size(span) > 1]
    slow = errors_of(staying)
    slides = np.array([_slide(slow[span.start : span.stop - 1, at]) for span, at in stances])
    gaps = np.array([_gap(supports[at], span) for span, at in stances])
    sliding = 1.0 if is_rough else _roughness(slides, USUAL_SLIDE_CM)
    # In a rough take, a foot that bears weight stays put however fast it moves. In a sound one, that is a scoot.
    staying = np.maximum(staying, is_loaded * is_rough)
    if is_adrift and is_first:
        staying = np.maximum(staying, is_down & (signals.moving_mean(is_loaded, motion.samples(BLUR_S)) > 0))
        # A foot scoots only against one that holds still. Where the bearing ones slide too, the whole body does.
        all_slide = is_loaded.any(axis=1) & ~(is_loaded & (steadiness > 0.5)).any(axis=1)
        staying = np.maximum(staying, is_down & all_slide[:, None])
    hovering = 1.0 if is_rough and is_first else _roughness(gaps, USUAL_HEIGHT_CM)

    holding, grounding = np.full(is_touching.shape, sliding), np.full(is_touching.shape, hovering)
    for (span, at), slide, gap in zip(stances, slides, gaps, strict=True):
        around = spans.widened(span, motion.samples(EDGE_S))
        share = max(float(signals.ease(slide, *SLIDE_CM)), verdicts.slides[span, at].max())
        holding[around, at] = np.maximum(holding[around, at], share)
        share = max(float(signals.ease(gap, *HEIGHT_CM)), verdicts.gaps[span, at].max())
        grounding[around, at] = np.maximum(grounding[around, at], share)
    is_foot = np.array([support.part == "foot" for support in supports])
    firmness = np.maximum(np.pad(staying, ((0, 1), (0, 0))), np.pad(staying, ((1, 0), (0, 0))))
    return Footwork(
        subject,
        supports,
        errors_of(staying),
        firmness=np.where(is_judged, firmness, is_touching * RESTING_FIRMNESS),
        stillness=np.maximum(resting, RESTING_FIRMNESS * stillness * is_foot),
        holding=np.where(verdicts.slides < 0, 0, holding),
        grounding=np.where(is_foot & (verdicts.gaps >= 0) & (verdicts.depths >= 0), grounding, 0),
        lifting=np.where(verdicts.depths < 0, 0, np.maximum(verdicts.depths, hovering)),
    )


def is_rough(subject: Subject) -> bool:
    """Returns whether most footfalls slide by more than those of good capture do."""
    if len(subject.motion) < subject.motion.samples(LEAST_ROUGH_S):
        return False
    slips = [foot.slip[span.start : span.stop - 1] for foot in feet(subject) for span in foot.stances]
    slides = np.array([_slide(slip) for slip in slips if len(slip)])
    return np.count_nonzero(slides > ROUGH_SLIDE_CM) > len(slides) / 2


def trembling(subject: Subject) -> float:
    """Returns the usual speed in cm/s at which planted feet shake.

    They should lie still, so all of it is noise in the legs.
    """
    motion, speeds = subject.motion, [np.zeros(0)]
    for foot in feet(subject):
        for stance in spans.long_runs(foot.is_bearing, motion.samples(TREMBLE_STANCE_S, 5)):
            slip = foot.slip[stance.start : stance.stop - 1] * motion.rate
            speeds.append(length(motion.smooth(slip, TREMBLE_S[0]) - motion.smooth(slip, TREMBLE_S[1])))
    return float(np.median(np.concatenate(speeds))) if len(speeds) > 1 else 0.0


def _in_steps(mask: Mask) -> Mask:
    """Returns the (N - 1, ...) steps that start and end within the mask."""
    return mask[:-1] & mask[1:]


def _drift(subject: Subject, velocities: Floats, is_bearing: Mask) -> Floats:
    """Returns the (N - 1, 3) velocity that the bearing supports share. It starts from the stillest of them."""
    motion, speeds = subject.motion, np.where(is_bearing, length(velocities), np.inf)
    weights = (is_bearing & (speeds <= speeds.min(axis=1, keepdims=True))).astype(float)
    for _ in range(DRIFT_ROUNDS):
        total = np.maximum(motion.smooth(weights.sum(axis=1), DRIFT_S), TINY)
        drift = motion.smooth((velocities * weights[..., None]).sum(axis=1), DRIFT_S) / total[:, None]
        weights = is_bearing / (1 + (length(velocities - drift[:, None]) / WANDER_CM_S) ** 2) ** 2
    return drift


def _staying(velocities: Floats, drift: Floats, is_bearing: Mask) -> Floats:
    """Returns (N - 1, S) weights: 1 where a support moves no faster than the take's usual error, else 0."""
    speeds = length(velocities - drift[:, None])
    usual = max(WANDER_CM_S, WANDER_TIMES * float(np.median(speeds[is_bearing]))) if is_bearing.any() else WANDER_CM_S
    return 1 - signals.ease(speeds, usual, 2 * usual)


def at_rest(subject: Subject, supports: list[Support], slips: Floats) -> tuple[Floats, Floats]:
    """Returns (N, S) how still each support is with these (N - 1, S, 3) slips: anywhere, and on the ground.

    Whatever the contacts say, a limb that lies still on the ground is not the one that slides.
    """
    velocities = subject.motion.smooth(slips, SPEED_S) * subject.motion.rate
    speeds = length(np.concatenate([velocities, velocities[-1:]]))
    reach = subject.motion.samples(STILL_S / 2)
    lasting = -signals.moving_max(-signals.moving_max(speeds, reach), reach)
    is_low = np.stack([(support.heights.min(axis=1) < LOW_CM) | support.is_touching for support in supports], axis=1)
    stillness = 1 - signals.ease(lasting, *STILL_CM_S)
    return stillness, stillness * is_low


def _slide(errors: Floats) -> float:
    return float(length(np.ptp(np.cumsum(np.pad(errors, ((1, 0), (0, 0))), axis=0), axis=0)))


def _gap(support: Support, span: slice) -> float:
    return abs(float(np.median(support.heights[span].min(axis=1)))) if support.part == "foot" else 0.0


def _roughness(errors: Floats, usual: tuple[float, float]) -> float:
    return float(signals.ease(np.asarray(np.median(errors)), *usual)) if len(errors) else 0.0
