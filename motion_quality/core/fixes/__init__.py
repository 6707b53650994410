"""The registry. A fix returns goals and writes nothing."""

from __future__ import annotations

from ..data.hit import DOUBTFUL, Hit
from ..subject import Subject
from . import (
    adjust_shoulder,
    close_loop,
    correct_arc,
    denoise,
    drop_to_ground,
    ease_joint,
    fill_gap,
    interpolate_across,
    lift_to_ground,
    lock_foot,
    match_path,
    match_stride,
    move_to_floor,
    pin_grip,
    plant_feet,
    push_out,
    remove_bias,
    remove_frame,
    remove_pop,
    resample,
    restore_contacts,
    restore_length,
    smooth_range,
    smooth_rounding,
    spread_twist,
    unroll,
)
from .base import Fix

# In the order of Fix All: each can only be measured well once those before it are done.
FIXES: dict[str, Fix] = {
    fix.id: fix
    for fix in (
        interpolate_across.FIX,
        unroll.FIX,
        remove_frame.FIX,
        resample.FIX,
        fill_gap.FIX,
        remove_pop.FIX,
        smooth_rounding.FIX,
        denoise.FIX,
        smooth_range.FIX,
        restore_length.FIX,
        remove_bias.FIX,
        ease_joint.FIX,
        spread_twist.FIX,
        adjust_shoulder.FIX,
        move_to_floor.FIX,
        drop_to_ground.FIX,
        lift_to_ground.FIX,
        correct_arc.FIX,
        match_path.FIX,
        match_stride.FIX,
        plant_feet.FIX,
        push_out.FIX,
        lock_foot.FIX,
        pin_grip.FIX,
        restore_contacts.FIX,
        close_loop.FIX,
    )
}


def in_order(subject: Subject) -> list[Fix]:
    """Returns the fixes in the order of Fix All.

    A carried cycle is closed before its laps get fixes of their own, which hide its seam.
    """
    order = list(FIXES.values())
    if subject.clip.lap:
        order.insert(order.index(move_to_floor.FIX), order.pop(order.index(close_loop.FIX)))
    return order


def offered(subject: Subject, check: str, hit: Hit) -> list[Fix]:
    """Returns the fixes that suit a finding, the best first."""
    if not hit.is_fixable:
        return []
    is_defect = not hit.is_note or hit.confidence < DOUBTFUL  # the user may know better about a doubtful one
    fitting = (fix for fix in FIXES.values() if check in fix.checks and (fix.takes_notes or is_defect))
    ranks = {fix.id: fix.rank(subject, check, hit) for fix in fitting}
    suited = {fix_id: rank for fix_id, rank in ranks.items() if rank is not None}
    return [FIXES[fix_id] for fix_id in sorted(suited, key=suited.__getitem__)]
