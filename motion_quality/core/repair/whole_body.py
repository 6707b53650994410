"""The solve of Clean Up Take: one least-squares problem over the root, the trunk and all limbs of the whole take."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..body.limbs import Limb
from ..checks import floating, foot_slide, ground_penetration, joint_limit, self_penetration
from ..math import signals, spans
from ..math.arrays import Floats, Mask
from ..posing import body_targets, contact_targets, footwork, heels, rough_footing, solver, supports
from ..posing.pose import Pose
from ..posing.supports import Support
from ..posing.targets import Target
from ..subject import Subject
from ..touch.keeping import Intent
from .harm import footing
from .working_copy import EDGE_S, WorkingCopy

FOOTWORK = tuple(check.CHECK.id for check in (foot_slide, floating, ground_penetration))  # as in `footwork.Verdicts`
STEPS = (6, 6)  # of Gauss-Newton, between which the contacts are decided again: those that a rough take hid then show
TRUSTED_SHARE = 0.3  # of the usual cost of changing a limb, where its pose is impossible


def has_footing(subject: Subject) -> bool:
    return bool(subject.body.legs) and not supports.is_carried(subject)


def solve(copy: WorkingCopy) -> Iterator[float]:
    """Yields the share done."""
    start = copy.subject
    for done, most in enumerate(STEPS):
        if done and not copy.is_rough and not any(map(copy.hits, FOOTWORK)):
            return
        pose, free = solver.around(copy.subject, copy.rows)
        terms = _Terms(copy, pose, start, is_first=not done)
        if not terms.has_errors:
            return
        freedom = terms.freedom(free)
        problem = solver.Problem(pose, terms.targets, freedom)
        yield from ((done + share) / len(STEPS) for share in problem.steps(most))
        problem.apply()
        copy.strays |= freedom.travel == solver.FREE
        copy.take(pose)


class _Terms:
    def __init__(self, copy: WorkingCopy, pose: Pose, start: Subject, is_first: bool) -> None:
        """`start` is the take before the solve's first step."""
        self._copy, self._pose, self._is_first = copy, pose, is_first
        self.targets: list[Target] = []
        self.has_errors = False
        self._bearing: list[Limb] = []
        self._doubts: dict[Limb, Mask] = {}  # of the limbs that may move: (n,) where their pose is impossible
        is_captured = not copy.original.is_hand_keyed
        self._stops = body_targets.stops(pose, partial(copy.may_mend, joint_limit.CHECK.id)) if is_captured else {}
        if has_footing(copy.subject):
            self._add_contacts()
        for limb, stop in self._stops.items():
            self._free(limb, stop.lacking > 0)
        for limb, shift in body_targets.apart(pose, self._may_part) if is_captured else ():
            if (is_buried := (shift.distances > 0) & (shift.weights > 0)).any() or limb in self._bearing:
                self._free(limb, is_buried)
                self.targets.append(shift)
        for limb, shift in body_targets.touching(pose, copy.original, Intent(copy.unsound, smooths=True)):
            self._free(limb)
            self.targets.append(shift)
        is_sound = ~spans.dilated(copy.unsound, start.motion.samples(EDGE_S))
        takes = (start.motion, np.ones(len(copy), bool)), (copy.original.motion, is_sound)
        self.targets += body_targets.steady(pose, list(self._doubts), takes, copy.is_tracked)
        self.targets += [body_targets.within_reach(pose, limb, start.motion) for limb in self._bearing]

    def _free(self, limb: Limb, is_impossible: Mask | bool = False) -> None:
        self._doubts[limb] = self._doubts.get(limb, np.zeros(len(self._pose), bool)) | is_impossible
        self._copy.unsound[self._pose.window] |= is_impossible
        self.has_errors |= bool(np.any(is_impossible))

    def _may_part(self, bone: int) -> Mask:
        """In a sound take a limb is where it was seen, unless the check finds it inside the body."""
        copy, check = self._copy, self_penetration.CHECK.id
        if copy.is_rough and not copy.subject.body.tree.is_skinned:
            return copy.may_mend(check, bone)
        limb = next(limb for limb in copy.subject.body.limbs if bone in limb.bones)
        found = (hit.span for hit in copy.hits(check) if not set(hit.bones).isdisjoint(limb.bones))
        near = spans.dilated(spans.to_mask(found, len(copy)), copy.subject.motion.samples(EDGE_S))
        return copy.may_mend(check, bone) & near

    def _add_contacts(self) -> None:
        copy, subject = self._copy, self._pose.subject
        found = supports.find(subject)
        verdicts = footwork.Verdicts(*(self._verdicts(found, check) for check in FOOTWORK))
        if copy.is_rough and not copy.original.is_hand_keyed:
            was_still = footing.still_feet(copy.original) & ~copy.glitched[:, None]
            found = rough_footing.assumed(subject, found, (verdicts.gaps < 0).any(axis=1), was_still)
            verdicts.slides[:, : was_still.shape[1]][was_still & (verdicts.slides[:, : was_still.shape[1]] == 0)] = 1
            for limb, shift in body_targets.above_ground(self._pose, partial(copy.may_mend, FOOTWORK[2])):
                self.targets.append(shift)
                if limb:
                    self._free(limb)
        work = footwork.judge(subject, found, verdicts, copy.is_rough, copy.is_adrift, self._is_first)
        self.has_errors |= work.has_errors(copy.rows)
        self.targets += work.targets(self._pose.window)
        for at, sole in enumerate(subject.soles if copy.is_rough and not copy.original.is_hand_keyed else ()):
            firmness = work.firmness[:, at] * (verdicts.gaps[:, at] >= 0)
            self.targets += heels.upright(self._pose, sole, contact_targets.STANDING * firmness[self._pose.window])
        self._bearing = supports.limbs_of(found, self._pose.window)
        for limb in self._bearing:
            self._free(limb)

    def _verdicts(self, found: list[Support], check: str) -> Floats:
        copy = self._copy
        said = np.zeros((len(copy), len(found)))
        hits = [] if copy.is_rough else copy.hits(check)  # in a rough take, every footfall is held anyway
        for at, support in enumerate(found):
            flagged = (hit.span for hit in hits if hit.bone is None or support.bone in hit.bones)
            said[spans.to_mask(flagged, len(said)), at] = 1
            said[copy.is_meant(check, support.bone) | copy.subject.blocking, at] = -1
        return said

    def freedom(self, free: Mask) -> solver.Freedom:
        copy, reach = self._copy, self._pose.subject.motion.samples(EDGE_S)
        travel = height = solver.LOCKED
        if copy.can_shift and self._bearing:
            is_bound = not copy.is_whole or copy.loops_in_place or supports.is_tied_to_place(copy.subject)
            is_bound = is_bound or copy.holds_on or copy.has_joins
            travel = solver.LOCKED if copy.keeps_path else solver.TETHERED if is_bound else solver.FREE
            height = solver.FREE
        return solver.Freedom(
            limbs=list(self._doubts),
            idle=[limb for limb in self._doubts if limb not in self._bearing],
            bends_toes=True,
            turns_trunk=copy.is_rough and not copy.original.is_hand_keyed,
            travel=travel,
            height=height,
            free=free,
            trust={limb: 1 + (TRUSTED_SHARE - 1) * signals.faded(mask, reach) for limb, mask in self._doubts.items()},
            stops=self._stops,
        )
