"""The quantities that the checks measure, reported even where they find nothing."""

from __future__ import annotations

from collections.abc import Callable

from ..checks import foot_slide, ground_penetration, low_sample_rate
from ..data.hit import Hit
from ..data.report import Footfall, FrameRange, Measurements
from ..measures.signal_quality import noise_floor
from ..subject import Subject
from . import published

DECIMALS = 4


def measure(subject: Subject, frames_of: Callable[[slice], FrameRange]) -> Measurements:
    names, whole = subject.clip.skeleton.names, slice(0, len(subject.motion))
    footfalls, deepest = [], None
    for contact in subject.footfalls:
        foot = subject.body.legs[contact.limb].foot
        slide = foot_slide.slide_of(subject, contact)
        footfalls.append(Footfall(bone=names[foot], **vars(frames_of(contact.span)), slide_cm=round(slide, 2)))
    if subject.body.legs:
        deepest = round(ground_penetration.measure(subject, Hit(None, whole, 0, 0, "", ())), 2)
    return Measurements(
        footfalls=tuple(footfalls),
        deepest_penetration_cm=deepest,
        noise_mm=_noise(subject),
        effective_sample_rate=round(low_sample_rate.true_rate(subject)[0], 2),
        **{name: value and round(value, DECIMALS) for name, value in published.metrics(subject).items()},
    )


def _noise(subject: Subject) -> dict[str, float]:
    if len(subject.motion) < noise_floor.FEWEST_SAMPLES:
        return {}
    noise, result = subject.cached(noise_floor.find), dict[str, float]()
    for bone, size in zip(noise.bones, noise.levels(slice(None)) * noise.levers, strict=True):
        name = subject.clip.skeleton.names[bone]
        result[name] = max(round(float(size), 2), result.get(name, 0))
    return result
