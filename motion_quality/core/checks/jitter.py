"""A bone that shakes."""

from __future__ import annotations

import math

import numpy as np

from ..drawing import illustration
from ..math import signals, spans
from ..math.arrays import length
from ..measures import bursts, visibility
from ..measures.shaking import MIN_WINDOW_SAMPLES, NOISE_GAIN, ORDER, SLOWEST_RATE_HZ, shaking_sizes, strides_for
from ..motion.authored import is_designed
from ..subject import Subject
from .base import Check, Hit, need_samples
from .grouping import one_per_defect

MIN_ANGLE_RAD = math.radians(0.3)  # less is a capture system's noise floor, however long the lever
EDGE_SHARE = 0.4  # a finding starts and ends where the shaking is this share of its usual size
MASKING_SHARE = 0.55  # of a point's performed acceleration in the world; less shaking is lost in its motion
PEAK_TO_PEAK = 6.0  # times the typical size, between the extremes of noise
GROWTH_S = 0.5  # the farthest that a finding grows beyond the part that was recognized
LULL_S = 0.1  # and the longest lull that it grows across
PAUSE_S = 0.2  # a shorter calm does not end a finding


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> list[Hit]:
    need_samples(subject, MIN_WINDOW_SAMPLES + ORDER)
    channels, motion = subject.local_motion, subject.motion
    hits = []
    for channel, bone in enumerate(channels.bones):
        glitches = [each.span for each in subject.cached(bursts.find).get(bone, ())]  # those are pops
        path = visibility.without_jumps(channels.paths[:, channel], glitches)
        sharpest = np.abs(signals.difference(path, 2)) if glitches else channels.sharpest[channel]
        if sharpest.max() * motion.rate**2 < limit * SLOWEST_RATE_HZ**2:
            continue  # too smooth to shake at any rate
        least_turn = max(limit, MIN_ANGLE_RAD * channels.levers[channel])
        weights = np.repeat([limit / least_turn, 1.0], 3)
        readings = {
            stride: shaking_sizes(path * weights, stride, limit, motion.rate) for stride in strides_for(motion.rate)
        }
        shaking = np.any([sizes > 0 for sizes in readings.values()], axis=0) & ~subject.blocking
        for span in spans.runs(spans.close_gaps(shaking, motion.samples(PAUSE_S))):
            # The finest reading that sees most of it blurs its ends least.
            stride = next((s for s, sizes in readings.items() if np.mean(sizes[span] > 0) > 0.5), None)
            stride = stride or max(readings, key=lambda each: readings[each][span].sum())
            if hit := _measured(subject, channel, bone, span, stride, limit):
                hits.append(hit)
    return one_per_defect(subject, hits)


def measure(subject: Subject, hit: Hit) -> float:
    channels, around = subject.local_motion, spans.widened(hit.span, ORDER)
    paths = channels.paths[around][:, [channels.bones.index(bone) for bone in hit.bones]]
    sizes = length(signals.difference(paths, ORDER))[spans.shifted(hit.span, -around.start)] / NOISE_GAIN
    return float(np.median(sizes, axis=0).max())


def _measured(subject: Subject, channel: int, bone: int, span: slice, stride: int, limit: float) -> Hit | None:
    frame = visibility.frame_stride(subject.motion.rate)
    around = spans.widened(span, ORDER * max(stride, frame))
    own = spans.shifted(span, -around.start)
    local = length(signals.difference(subject.local_motion.paths[around, channel], ORDER, stride))[own] / NOISE_GAIN
    points = subject.local_motion.seen(channel, around)
    seen = np.median(length(signals.difference(points, ORDER, stride))[own], axis=0) / NOISE_GAIN
    size = float(min(np.median(local), seen.max()))
    performed = visibility.performed_acceleration(points[:, np.argmax(seen)], frame)[own].mean()
    contrast = visibility.contrast(subject, size, MASKING_SHARE * float(performed), stride)
    if size <= limit or contrast < visibility.HIDDEN:
        return None
    trimmed = _extent(subject, channel, span, stride, EDGE_SHARE * float(np.median(local)))
    if subject.profile.is_keyframed and is_designed(subject.local_motion.paths[:, channel], trimmed):
        return None
    message = f"Shakes by {size:.1f} cm for {spans.size(trimmed) / subject.motion.rate:.1f} s"
    return Hit(
        bone,
        trimmed,
        span.start + int(np.argmax(local)),
        size,
        message,
        (bone,),
        PEAK_TO_PEAK * float(np.percentile(local, 75)),
        confidence=visibility.confidence(contrast),
    )


def _extent(subject: Subject, channel: int, span: slice, stride: int, least: float) -> slice:
    """Returns the span from where the wobble first passes `least` to where it last does.

    An irregular shaking is recognized only in its steadiest part, so the span also grows while the wobble goes on.
    """
    motion = subject.motion
    around = spans.clipped(spans.widened(span, motion.samples(GROWTH_S)), len(motion))
    is_strong = (
        length(signals.difference(subject.local_motion.paths[around, channel], ORDER, stride)) > least * NOISE_GAIN
    )
    runs = (spans.shifted(run, around.start) for run in spans.runs(spans.close_gaps(is_strong, motion.samples(LULL_S))))
    return spans.hull([run for run in runs if spans.shared(run, span)] or [span])


CHECK = Check(
    id="jitter",
    label="Jitter",
    group="Time",
    traits=("shaking", "local_motion", "hidden_by_noise"),
    color=(0.95, 0.4, 0.85),
    finds="A bone that shakes faster than a body can",
    method=(
        "Takes the fourth difference of each bone's own motion, at the clip's rate and at lower ones down to 24 Hz. "
        "Shaking must last 0.3 s and keep reversing; a heel strike, a punch or a clap does not last. It must also "
        "show in the world, beside the limb's own changes of speed. The value is how far it typically throws the end "
        "of the bone's chain. Turns under 0.3 degrees are ignored, and so is a hand-made tremble that repeats "
        "itself or holds its poses."
    ),
    false_alarms="A performed shiver or drum roll above about 8 Hz; insect wings.",
    advice="Smooth this bone over this range only. A filter on the whole clip dulls the performance.",
    unit="cm",
    limit=0.25,
    profile_limits={"game": 0.4, "stylized": 0.6, "dataset": 0.2},
    limit_reason="Good optical capture mostly stays under half of this, and more shows in a close shot.",
    error_at=1.5,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
    explained_by=("freeze", "noise", "quantization", "invalid_value", "rotation_flip"),
)
