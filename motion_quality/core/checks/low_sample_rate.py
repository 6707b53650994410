"""Motion that holds fewer samples than it seems to, or than a body needs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from ..measures.signal_quality import source_rate
from ..subject import Subject
from .base import Check, Hit, need_samples

FULL_RATE_HZ = 59.0  # 60 Hz, as NTSC counts it too; a body's quick motion needs no less
NTSC_SHARE = 0.998  # of a rate, that still counts as it
FILLS = {"repeated": "by repeating frames", "straight": "along straight lines", "smooth": "along smooth curves"}


def true_rate(subject: Subject) -> tuple[float, source_rate.Fill | None]:
    """Returns the true rate in Hz, and how the samples between were filled in, if any were."""
    clip = subject.clip
    if not subject.is_hand_keyed and not subject.blocking.any():
        if source := subject.cached(source_rate.find):
            return source.rate, source.fill
        if any(fault.kind == "straight" for fault in clip.faults):
            return clip.sample_rate, "straight"
    return clip.sample_rate, None


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> Iterator[Hit]:
    need_samples(subject, 2)
    (rate, fill), whole, bones = true_rate(subject), slice(0, len(subject.motion)), tuple(subject.local_motion.bones)
    is_fault = rate < NTSC_SHARE * limit and fill in ("repeated", "straight")
    if is_fault and subject.profile.is_keyframed:  # exporters thin out a game's clips, and animators work on twos
        is_fault = fill == "straight" and rate < NTSC_SHARE * limit * 2 / 3
    is_capture = subject.clip.keying == "baked" and not subject.profile.is_keyframed
    if is_fault or (is_capture and rate < FULL_RATE_HZ):
        message = f"Sampled at {rate:.4g} Hz, under the 60 Hz that quick motion needs"
        if fill:
            message = f"Holds only {rate:.3g} samples a second; the rest were filled in {FILLS[fill]}"
        hit = Hit(None, whole, whole.stop // 2, rate, message, bones, math.inf, is_mild=subject.profile.is_keyframed)
        yield hit if is_fault else replace(hit, max_effect_cm=0, is_note=True, is_fixable=False)


CHECK = Check(
    id="low_sample_rate",
    label="Low Sample Rate",
    group="Data",
    traits=("glitch", "customary"),
    color=(0.45, 0.58, 0.66),
    finds="Motion that was filled in from a low rate; as a note, capture under 60 Hz",
    method=(
        "Filled-in motion breaks its speed or acceleration only at the original samples. The spectrum of those "
        "breaks suggests a rate, which counts if keys at that rate explain the motion far better than keys "
        "halfway between. The value is the true rate. Repeated frames and straight lines from under the limit "
        "are a warning, as are linear keys that rare; smooth curves, which no fix can better, are a note. "
        "A game's clip gets no note, and a warning only for straight lines under two thirds of the limit. "
        "Hand-keyed motion has no sample rate, and passes."
    ),
    false_alarms="Machinery that is keyed with straight lines at even intervals.",
    advice="Go back to the capture at its own rate. Resampling rounds off the corners, but cannot bring back detail.",
    unit="Hz",
    limit=30.0,
    limit_reason="At 15 Hz a quick hand is several centimeters off its path.",
    error_at=10.0,
    lower_is_worse=True,
    detect=detect,
    measure=lambda subject, _hit: true_rate(subject)[0],
    describes_recording=True,
    is_local_in_time=False,
)
