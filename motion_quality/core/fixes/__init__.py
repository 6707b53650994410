"""The registry. A fix returns goals and writes nothing."""

from __future__ import annotations

from importlib import import_module

from ..data.hit import Hit
from ..subject import Subject
from .base import Fix

# In the order of Fix All: each can only be measured well once those before it are done. Each module declares its FIX.
_MODULES = (
    "interpolate_across",
    "convert_keys",
    "unroll",
    "turn_other_way",
    "straighten_turn",
    "match_switch",
    "move_pole",
    "join_strips",
    "key_channels",
    "remove_frame",
    "resample",
    "fill_gap",
    "remove_pop",
    "smooth_rounding",
    "denoise",
    "smooth_range",
    "restore_proportions",
    "restore_length",
    "remove_bias",
    "ease_joint",
    "spread_twist",
    "adjust_shoulder",
    "soften_limb",
    "ease_stop",
    "smooth_arc",
    "even_spacing",
    "move_to_floor",
    "drop_to_ground",
    "lift_to_ground",
    "correct_arc",
    "match_path",
    "match_stride",
    "plant_feet",
    "push_out",
    "lock_foot",
    "pin_grip",
    "restore_contacts",
    "close_loop",
    "straighten",
    "match_pose",
    "shift_phase",
)
FIXES: dict[str, Fix] = {fix.id: fix for fix in (import_module(f".{name}", __name__).FIX for name in _MODULES)}


def in_order(subject: Subject) -> list[Fix]:
    """Returns the fixes in the order of Fix All.

    A carried cycle is closed before its laps get fixes of their own, which hide its seam.
    """
    order = list(FIXES.values())
    if subject.clip.lap:
        order.insert(order.index(FIXES["move_to_floor"]), order.pop(order.index(FIXES["close_loop"])))
    return order


def offered(subject: Subject, check: str, hit: Hit) -> list[Fix]:
    """Returns the fixes that suit a finding, the best first."""
    if not hit.is_fixable:
        return []
    fitting = (fix for fix in FIXES.values() if check in fix.checks)
    if sole := [fix for fix in FIXES.values() if fix.sole_kind == hit.kind]:
        return sole
    ranks = {fix.id: fix.rank(subject, check, hit) for fix in fitting}
    suited = {fix_id: rank for fix_id, rank in ranks.items() if rank is not None}
    return [FIXES[fix_id] for fix_id in sorted(suited, key=suited.__getitem__)]
