"""A bone that shakes."""

from __future__ import annotations

import math

import numpy as np

from ..math import signals, spans
from ..math.arrays import TINY, Floats, Mask, dot, length
from ..subject import Subject
from .base import Check, Hit, need_samples
from .grouping import one_per_defect

ORDER = 4  # of the difference; it all but cancels the smooth motion of a body
NOISE_GAIN = math.sqrt(70)  # what that difference makes of white noise of size 1
SLOWEST_RATE_HZ = 24.0  # faster clips are also read at rates down to this, so a 10 Hz shake counts at any rate
RATE_STEP = 1.5  # between those rates; each sees shaking from a third to a half of itself
WINDOW_S = 0.3  # an impact dies away sooner
MIN_WINDOW_SAMPLES = 11  # over twice the 5 that one spike disturbs
SUSTAINED_SHARE = 0.7  # of a window's samples that must be over the limit
REVERSAL_COSINE = -0.5  # shaking turns back at each sample: noise gives -0.8, performed motion more than this
PERFORMED_SMOOTHING = 1.0  # Gaussian sigma in samples; leaves the performance and little of the noise
LEAK_SHARE = 0.4  # brisk motion leaks up to this share of its acceleration into the difference
MIN_ANGLE_RAD = math.radians(0.3)  # less is a capture system's noise floor, however long the lever
EDGE_SHARE = 0.4  # a finding starts and ends where the shaking is this share of its usual size
PEAK_TO_PEAK = 6.0  # times the typical size, between the extremes of noise
PAUSE_S = 0.2  # a shorter calm does not end a finding


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> list[Hit]:
    need_samples(subject, MIN_WINDOW_SAMPLES + ORDER)
    channels, motion = subject.local_motion, subject.motion
    hits = []
    for channel, bone in enumerate(channels.bones):
        path = channels.paths[:, channel]
        if np.abs(signals.difference(path, 2)).max() * motion.rate**2 < limit * SLOWEST_RATE_HZ**2:
            continue  # too smooth to shake at any rate
        least_turn = max(limit, MIN_ANGLE_RAD * channels.levers[channel])
        weights = np.repeat([limit / least_turn, 1.0], 3)
        readings = {
            stride: _shaking(path * weights, stride, limit, motion.rate, subject.profile.briskness)
            for stride in _strides(motion.rate)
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


def shakes(path: Floats, limit: float, rate: float) -> Mask:
    """(N,) where a path in cm shakes by more than the limit."""
    return np.any([_shaking(path, stride, limit, rate) > 0 for stride in _strides(rate)], axis=0)


def _strides(rate: float) -> list[int]:
    strides = [1]
    while (following := max(int(strides[-1] * RATE_STEP), strides[-1] + 1)) <= rate / SLOWEST_RATE_HZ:
        strides.append(following)
    return strides


def _shaking(path: Floats, stride: int, limit: float, rate: float, briskness: float = 1.0) -> Floats:
    """(N,) the size of the shaking where it is sustained, else zero."""
    reach = max(round(WINDOW_S * rate / 2), stride * (MIN_WINDOW_SAMPLES // 2))
    wobble = signals.difference(path, ORDER, stride) / NOISE_GAIN
    sizes = length(wobble)
    if not _is_sustained(sizes > limit, reach).any():
        return np.zeros(len(path))
    performed = length(signals.difference(signals.smooth(path, PERFORMED_SMOOTHING * stride), 2, stride))
    sustained = _is_sustained(sizes > limit + briskness * LEAK_SHARE * signals.moving_mean(performed, reach), reach)
    following = np.roll(wobble, -stride, axis=0)
    cosines = dot(wobble, following) / np.maximum(sizes * length(following), TINY)
    sustained &= signals.moving_mean(cosines, reach) < REVERSAL_COSINE
    return sizes * (signals.moving_mean(sustained, reach) > 0)


def _is_sustained(is_over: Mask, reach: int) -> Mask:
    # The padding keeps a window that is cut short by the clip's end from filling more easily.
    return signals.moving_mean(np.pad(is_over, reach), reach)[reach:-reach] >= SUSTAINED_SHARE


def _measured(subject: Subject, channel: int, bone: int, span: slice, stride: int, limit: float) -> Hit | None:
    around = spans.widened(span, ORDER * stride)
    own = spans.shifted(span, -around.start)
    local = length(signals.difference(subject.local_motion.paths[around, channel], ORDER, stride))[own] / NOISE_GAIN
    seen = length(signals.difference(subject.local_motion.seen(channel, around), ORDER, stride))[own] / NOISE_GAIN
    size = float(min(np.median(local), np.median(seen, axis=0).max()))
    if size <= limit:
        return None
    strong = np.flatnonzero(local > EDGE_SHARE * np.median(local))
    trimmed = slice(span.start + int(strong[0]), span.start + int(strong[-1]) + 1)
    message = f"Shakes by {size:.1f} cm for {spans.size(trimmed) / subject.motion.rate:.1f} s"
    return Hit(
        bone,
        trimmed,
        span.start + int(np.argmax(local)),
        size,
        message,
        (bone,),
        PEAK_TO_PEAK * float(np.percentile(local, 75)),
    )


CHECK = Check(
    id="jitter",
    label="Jitter",
    group="Time",
    finds="A bone that shakes faster than a body can",
    method=(
        "Takes the fourth difference of each bone's own motion, at the clip's rate and at lower ones down to "
        "24 Hz. Shaking must last 0.3 s, keep reversing, and show in world space; a heel strike, a punch or "
        "a clap does not last. The value is how far it typically throws the end of the bone's chain. Turns "
        "under 0.3 degrees are ignored."
    ),
    false_alarms="A performed shiver or drum roll above about 8 Hz; insect wings.",
    advice="Smooth this bone over this range only. A filter on the whole clip dulls the performance.",
    unit="cm",
    limit=0.25,
    limit_reason="Good optical capture mostly stays under half of this, and more shows in a close shot.",
    error_at=1.5,
    detect=detect,
    measure=measure,
    explained_by=("freeze", "noise", "quantization", "invalid_value", "rotation_flip"),
)
