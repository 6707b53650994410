"""The registry. A fix returns goals and writes nothing."""

from __future__ import annotations

from ..checks.base import Hit
from ..settings import unknown_name
from ..subject import Subject
from . import drop_to_ground, fill_gap, lift_to_ground, lock_foot, match_stride, move_to_floor, remove_pop, smooth_range
from .base import Fix

# In the order of Fix All: each can only be measured well once those before it are done.
FIXES: dict[str, Fix] = {
    fix.id: fix
    for fix in (
        fill_gap.FIX,
        remove_pop.FIX,
        smooth_range.FIX,
        move_to_floor.FIX,
        drop_to_ground.FIX,
        lift_to_ground.FIX,
        match_stride.FIX,
        lock_foot.FIX,
    )
}


def named(fix_id: str) -> Fix:
    if fix_id not in FIXES:
        raise unknown_name("fix", fix_id, list(FIXES))
    return FIXES[fix_id]


def offered(subject: Subject, check: str, hit: Hit) -> list[Fix]:
    """The fixes that suit a finding, the best first."""
    ranks = {fix.id: fix.rank(subject, check, hit) for fix in FIXES.values() if check in fix.checks and not hit.is_note}
    suited = {fix_id: rank for fix_id, rank in ranks.items() if rank is not None}
    return [FIXES[fix_id] for fix_id in sorted(suited, key=suited.__getitem__)]
