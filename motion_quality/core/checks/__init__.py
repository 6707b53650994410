"""The registry. A new check is one new file and one line here."""

from __future__ import annotations

from ..config.settings import Settings, unknown_name
from . import (
    balance,
    ballistic,
    bone_stretch,
    floating,
    floor_offset,
    foot_slide,
    freeze,
    ground_penetration,
    invalid_value,
    jitter,
    joint_limit,
    loop_seam,
    low_sample_rate,
    missing_motion,
    noise,
    pop,
    quantization,
    rest_pose,
    rotation_flip,
    self_penetration,
    shoulder,
    twist,
)
from .base import Check

CHECKS: dict[str, Check] = {
    check.id: check
    for check in (
        foot_slide.CHECK,
        ground_penetration.CHECK,
        floating.CHECK,
        floor_offset.CHECK,
        self_penetration.CHECK,
        jitter.CHECK,
        pop.CHECK,
        freeze.CHECK,
        loop_seam.CHECK,
        rotation_flip.CHECK,
        noise.CHECK,
        quantization.CHECK,
        low_sample_rate.CHECK,
        missing_motion.CHECK,
        invalid_value.CHECK,
        bone_stretch.CHECK,
        joint_limit.CHECK,
        rest_pose.CHECK,
        twist.CHECK,
        shoulder.CHECK,
        ballistic.CHECK,
        balance.CHECK,
    )
}


def named(check_id: str) -> Check:
    if check_id not in CHECKS:
        raise unknown_name("check", check_id, list(CHECKS))
    return CHECKS[check_id]


def enabled(settings: Settings) -> list[Check]:
    ignored = (each["check"] for each in settings.ignore or ())
    for check_id in (*(settings.only or ()), *settings.skip, *settings.limits, *(settings.severities or ()), *ignored):
        named(check_id)
    wanted = CHECKS if settings.only is None else settings.only
    return [check for check in CHECKS.values() if check.id in wanted and check.id not in settings.skip]
