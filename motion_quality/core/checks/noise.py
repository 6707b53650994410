"""A faint tremble that never stops."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..drawing import illustration
from ..math import spans
from ..math.arrays import Floats, Mask, length
from ..measures import visibility
from ..measures.signal_quality import noise_floor
from ..measures.signal_quality.noise_floor import STILL_RAD, Noise, least_angle
from ..subject import Subject
from .base import Check, Hit, need_samples

BLOCK_S = 2.0  # noise lasts this long; what is shorter is jitter
BLOCK_SAMPLES = 56  # and no fewer give a steady reading
BRISK_HZ = 50.0  # at a lower rate, brisk motion looks like noise, unless that is alike on every axis
# Under this rate, a body's own motion reaches the highest frequency that the samples hold. Clean capture that is
# taken down to 20 Hz reads as up to three times the least noise.
SLOW_HZ, SLOW_TIMES = 23.0, 3.0
WEAKEST_SHARE = 0.68  # of the least noise, on the calmest axis
STEADY_RATIO = 2.3  # between the loud and the calm fifth of one bone's samples; white noise has 1.6
OWN_SHARE = 0.6  # of a bone's acceleration that its noise must account for; with less it may be the motion's own
FEWEST_SURE = 2  # bones that show it so, for noise on most joints
WHOLE_SHARE = 0.6  # noise on more of the clip is the whole clip's
JITTER_RAD = math.radians(0.35)  # one bone that shakes more than this
JITTER_MM = 4.0  # and this, is left to the jitter check
MASKING_SHARE = 0.22  # of a point's change of speed in a frame; less noise is lost in its motion
# Noise changes a bone's speed by this share of its level on all but these few samples. Between sharp keys nothing does.
STEADY_SHARE, STEADY_PERCENTILE = 0.3, 15
SHAKE_TIMES = 3.0  # noise accounts for jitter up to this many times its own size
MOST_SHAKE_CM = 0.8  # and up to this; more is worth its own finding


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> list[Hit]:
    need_samples(subject, noise_floor.FEWEST_SAMPLES)
    return [hit for hit in _candidates(subject, limit) if hit.confidence > visibility.confidence(visibility.HIDDEN)]


def _candidates(subject: Subject, limit: float) -> Iterator[Hit]:
    if subject.clip.keying != "baked" or subject.blocking.any():
        return
    noise, count, least = subject.cached(noise_floor.find), len(subject.motion), least_angle(limit)
    least *= SLOW_TIMES if subject.motion.rate < SLOW_HZ else 1
    size = min(subject.motion.samples(BLOCK_S, BLOCK_SAMPLES), count)
    on_most, on_bones = np.zeros(count, bool), np.zeros(noise.sizes.shape, bool)
    for start in np.linspace(0, count - size, math.ceil(2 * (count - size) / size) + 1).round().astype(int):
        is_common, columns = _noisy(subject, noise, slice(start, start + size), least)
        on_most[start : start + size] |= is_common
        on_bones[start : start + size] |= columns

    main = np.isin(noise.bones, subject.body.main_bones)
    whole = list(_stretches(on_most, np.median(noise.sizes[:, main], axis=1), size, least))
    whole = [span for span in whole if on_bones[span].sum(axis=1).max() >= FEWEST_SURE]
    for span in whole:
        joint, value = noise_floor.at_worst_joint(subject, span)
        levels = noise.levels(span)
        bones = tuple(dict.fromkeys(bone for bone, own in zip(noise.bones, levels, strict=True) if own > least / 2))
        if value > limit:
            angle, name = math.degrees(np.median(levels[main])), subject.clip.skeleton.names[joint]
            message = f"Noise of {angle:.2f}° on most joints moves {name} by {value:.1f} mm"
            yield _hit(
                None, span, value, message, bones, _contrast(subject, subject.motion.positions[span, joint], value)
            )
    on_bones &= ~spans.to_mask(whole, count)[:, None]
    for column in np.flatnonzero(on_bones.any(axis=0)):
        for span in _stretches(on_bones[:, column], noise.sizes[:, column], size, least):
            if hit := _of_bone(subject, noise, int(column), span, limit):
                yield hit


def _noisy(subject: Subject, noise: Noise, block: slice, least: float) -> tuple[bool, Mask]:
    """Returns whether most joints are noisy in this block, and which ones are so steadily enough to count alone."""
    if not noise_floor.may_exceed(noise.sizes[block], least):
        return False, np.zeros(len(noise.bones), bool)
    levels = noise.levels(block)
    is_noisy = levels > least
    if not is_noisy.any():
        return False, is_noisy
    main = np.isin(noise.bones, subject.body.main_bones) & (levels > STILL_RAD)
    if subject.motion.rate < BRISK_HZ:
        is_noisy &= noise.weakest(block) > WEAKEST_SHARE * least
    loud = np.percentile(noise.sizes[block], 100 - noise_floor.CALM_PERCENTILE, axis=0)
    is_sure = is_noisy & (loud < STEADY_RATIO * noise_floor.CALM_SHARE * levels)
    is_sure &= (is_own := levels > OWN_SHARE * np.median(noise.bends[block], axis=0))
    if subject.motion.rate < SLOW_HZ:
        is_noisy &= is_own
    is_common = is_noisy[main].sum() > max(main.sum() / 2, len(subject.body.main_bones) / 4)
    return bool(is_common), is_sure


def _stretches(is_noisy: Mask, sizes: Floats, block: int, least: float) -> Iterator[slice]:
    """Narrows the noisy blocks down to the samples where the noise starts and ends."""
    if is_noisy.mean() > WHOLE_SHARE and np.percentile(sizes, 5) > least / 2:
        yield slice(0, len(sizes))
        return
    is_loud = spans.close_gaps(sizes > least * noise_floor.CALM_SHARE, 2 * noise_floor.REACH)
    near = spans.to_mask((spans.widened(run, block // 2) for run in spans.runs(is_noisy)), len(sizes))
    yield from spans.long_runs(spans.close_gaps(near & is_loud, block), block * 3 // 4)


def _of_bone(subject: Subject, noise: Noise, column: int, span: slice, limit: float) -> Hit | None:
    bone, is_travel = noise.bones[column], column == len(noise.bones) - 1
    angle = float(noise.levels(span)[column])
    seen = angle if is_travel else min(angle, noise_floor.in_world(subject, bone, span))
    value = angle * float(noise.levers[column])
    if value <= limit or seen < least_angle(limit) or (angle > JITTER_RAD and value > JITTER_MM):
        return None
    steps = noise.travel[span] if is_travel else subject.motion.own_steps[span, bone]
    if np.percentile(length(np.diff(steps, axis=0)), STEADY_PERCENTILE) < STEADY_SHARE * angle:
        return None
    cause = (
        "Noise on its place moves the body"
        if is_travel
        else f"Noise of {math.degrees(angle):.2f}° moves its chain's end"
    )
    channels = subject.local_motion
    far = channels.carried[channels.bones.index(bone)][0]
    end = subject.motion.place(far, subject.motion.tips[far])[span]
    # A solver's noise on a bone's twist is often undone by the next bone, and never reaches the chain's end.
    contrast = _contrast(subject, end, min(value, noise_floor.on_path(end)))
    return _hit(bone, span, value, f"{cause} by {value:.1f} mm", (bone,), contrast)


def _contrast(subject: Subject, path: Floats, noise_mm: float) -> float:
    """The noise against the motion of the (n, 3) path that it shakes."""
    performed = visibility.performed_acceleration(path, visibility.frame_stride(subject.motion.rate))
    return visibility.contrast(subject, noise_mm / 10, MASKING_SHARE * float(np.median(performed)), 1)


def _hit(bone: int | None, span: slice, value: float, message: str, bones: tuple[int, ...], contrast: float) -> Hit:
    max_effect_cm = min(SHAKE_TIMES * value / 10, MOST_SHAKE_CM)
    return Hit(
        bone,
        span,
        (span.start + span.stop) // 2,
        value,
        message,
        bones,
        max_effect_cm,
        kind="body" if bone is None else "bone",
        confidence=visibility.confidence(contrast),
    )


def measure(subject: Subject, hit: Hit) -> float:
    if len(subject.motion) < noise_floor.FEWEST_SAMPLES:
        return 0.0
    span = (
        hit.span if spans.size(hit.span) >= noise_floor.FEWEST_SAMPLES else spans.widened(hit.span, BLOCK_SAMPLES // 2)
    )
    if hit.bone is None:
        return noise_floor.at_worst_joint(subject, span)[1]
    noise = subject.cached(noise_floor.find)
    return float((noise.levels(span) * noise.levers)[np.isin(noise.bones, hit.bones)].max(initial=0))


CHECK = Check(
    id="noise",
    label="Noise",
    group="Data",
    traits=("shaking", "local_motion"),
    color=(0.78, 0.65, 0.8),
    finds="A faint tremble that never stops, on one bone or on all",
    method=(
        "Takes the sixth difference of each bone's own rotation, and of the body's travel, and reads its size in "
        "the calmest fifth of every 2 s, between the impacts. From 0.08 degrees on that is noise; 0.001 on a "
        "quaternion is 0.115. Under 50 Hz it must show on the calmest axis too, and under 23 Hz be three times as "
        "large and outweigh the motion's own acceleration. The value is how far it moves "
        "the end of the chain, and noise that the motion there hides does not count. "
        "Noise on most joints is one finding, and takes in the slight jitter that it "
        "causes. Noise that was smoothed or resampled afterwards is left to the jitter check."
    ),
    false_alarms="A deliberate Noise modifier, as on a shivering character; frantic motion at 30 Hz or less.",
    advice="Denoise these bones. If it came in with a conversion or a network, correct that step instead.",
    unit="mm",
    limit=0.8,
    profile_limits={"dataset": 0.2},
    limit_reason="Less is under a pixel in a half-length shot.",
    error_at=12.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
    describes_recording=True,
    explained_by=("quantization", "low_sample_rate"),
)
