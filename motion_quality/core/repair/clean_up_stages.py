"""The stages of Clean Up Take: they prepare the take for one solve over the whole body, and put it in its place."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from .. import checks, fixes
from ..analysis.run import Analysis
from ..checks import (
    bone_stretch,
    floating,
    foot_slide,
    freeze,
    having,
    jitter,
    joint_limit,
    noise,
    self_penetration,
    twist,
)
from ..contact.steps import STAIR_CM
from ..data.errors import CannotFix
from ..data.hit import Hit
from ..fixes import match_stride, move_to_floor, push_out, restore_length
from ..fixes.base import Fix, Request, Tuning
from ..math import kinematics, spans
from ..math.arrays import UP, Mask, flat
from ..measures import bone_lengths, lost_limbs
from ..measures.height import floor_offset
from ..measures.lost_limbs import LONGEST_FILL_S, Loss
from ..posing import calming, denoising, filling, footwork, heels, supports, touching, unwringing
from ..posing.pose import Pose
from ..touch.keeping import Intent
from . import harm, planning, whole_body
from .draft import ArrayDraft
from .harm import acceleration
from .harm.model import Change, Defects
from .session import Session
from .steps import Steps, finished
from .working_copy import WorkingCopy

TREMBLE_CM_S = 6.5  # planted feet in good capture shake at under half of this
STEADY_HZ = 8.0  # legs move no quicker, but for the stop at a landing, which the solver puts back
STRETCH_CM = 0.5  # in a take whose bones stretch, one that is ever this far off its length gets it back too
STANDING_SHARE = 1 / 3  # of a rough take; feet that bear it for longer show its floor better than the rest does
JOLTS_HZ = 0.3  # a take that jolts more often is a tracker's, even if its feet hold


class Stages:
    def __init__(
        self, analysis: Analysis, span: slice, strength: float, keep_path: bool, losses: Sequence[Loss]
    ) -> None:
        self.copy, self._strength = WorkingCopy(analysis, span, keep_path), strength
        self._losses = lost_limbs.find(self.copy.original) if self.copy.cycle else losses
        self._start = np.zeros(3)  # of the hips, once any glitch on the first frame is gone
        self.unfilled = [loss for loss in self._losses if spans.shared(loss.span, self.copy.rows)]
        self._mended = np.zeros(len(self.copy), bool)
        self.remarks: list[str] = []

    @property
    def glitches(self) -> int:
        """How many were mended. One may show on several bones, or take several fixes."""
        return len(spans.runs(self.copy.in_clip(self._mended)))

    def run(self) -> Steps[None]:
        """Yields the share done."""
        stages = [
            self._fill(),
            *(self._mend(check, fix) for check, fix in _in_order_of_fixes(having("glitch"))),
            self._restore_lengths(),
            self._denoise(),
            *(self._mend(check, fix) for check, fix in _in_order_of_fixes(having("hidden_by_noise"))),
            self._steady(),
            self._unwring(),
            self._mend_causes(),
            self._find_tracking(),
            self._calm(),
            whole_body.solve(self.copy),
            self._part_skin(),
            self._place(),
            self._keep_touches(),
            self._calm(),
        ]
        for at, stage in enumerate(stages):
            yield from ((at + done) / len(stages) for done in stage)
            yield (at + 1) / len(stages)

    def _fill(self) -> Iterator[float]:
        copy, pose = self.copy, self.copy.whole_pose()
        for loss in [loss for loss in self.unfilled if not loss.is_long]:
            around = spans.widened(loss.span, pose.subject.motion.samples(filling.MARGIN_S))
            if copy.may_mend(freeze.CHECK.id, loss.limb.root)[around].all() and filling.fill(pose, loss, self._losses):
                self.unfilled.remove(loss)
                copy.unsound[around] = True
                first, last = copy.analysis.frame(loss.span.start), copy.analysis.frame(loss.span.stop - 1)
                name = pose.subject.clip.skeleton.names[loss.limb.root]
                self.remarks.append(f"filled in the lost {name} on frames {first:g}-{last:g}")
            yield 0.5
        copy.take(pose)

    def _is_lost(self, hit: Hit) -> bool:
        """Returns whether mending the finding would invent motion."""
        if hit.is_sudden and spans.size(hit.span) > self.copy.subject.motion.samples(LONGEST_FILL_S) + 1:
            return not self.copy.original.is_hand_keyed
        lost = (loss for loss in self.unfilled if loss.is_long and hit.bone in loss.limb.bones)
        return any(spans.shared(loss.span, hit.span) for loss in lost)

    def _mend(self, check_id: str, first: Fix) -> Iterator[float]:
        """Gives each finding of the check its best fix, if that does no harm. A pose gets the `first` fix or none."""
        copy = self.copy
        if not (hits := [hit for hit in copy.hits(check_id) if not self._is_lost(hit)]):
            return
        subject, check, tuning = copy.subject, checks.named(check_id), Tuning(strength=max(self._strength, 1))
        session = Session(draft := ArrayDraft(subject.clip), subject.settings, copy.analysis)
        for done, hit in enumerate(hits, 1):
            for fix in fixes.offered(subject, check_id, hit)[:1]:
                if fix is first or not check.changes_performance:
                    finished(session.attempting(fix, check, Request(hit, tuning)))
            yield done / len(hits)
        if not (kept := session.pending):
            return
        pose, mended = Pose(subject, copy.rows), Pose(subject.edited(draft.clip()), copy.rows)
        for attempt in kept:
            copy.unsound |= attempt.mended.unsound
            copy.glitched |= attempt.mended.unsound & (check_id == freeze.CHECK.id)
            pose.exact |= attempt.goals.exact
            self._mended[attempt.request.hit.span] |= check.group != "Contact"
        for bone in {bone for attempt in kept for bone in attempt.goals.bones}:
            pose.set_local(bone, *mended.local(bone))
        fade, changes = copy.away_from()[copy.rows, None], pose.changes(1).items()
        pose.apply({bone: change * fade for bone, change in changes if np.abs(change).max() > planning.ROUNDING})
        copy.take(pose)

    def _part_skin(self) -> Iterator[float]:
        """The solve keeps a person's bones apart, but a skin may be thicker."""
        if self.copy.subject.body.tree.is_skinned and not self.copy.original.is_hand_keyed:
            yield from self._mend(self_penetration.CHECK.id, push_out.FIX)

    def _restore_lengths(self) -> Iterator[float]:
        """Gives each bone of a capture one length. A depth camera measures it anew in every frame."""
        copy, check = self.copy, bone_stretch.CHECK.id
        subject, pose = copy.subject, Pose(copy.subject, copy.rows)
        if subject.profile.is_keyframed or all(hit.faults for hit in copy.hits(check)):
            return
        errors = subject.cached(bone_lengths.errors)
        bones = {bone for bone in errors if np.abs(errors[bone]).max() > STRETCH_CM} - subject.clip.skeleton.unshiftable
        for bone in sorted(bones):
            restore_length.restore(pose, bone, copy.away_from(copy.is_meant(check, bone))[copy.rows])
        if bones:
            self.remarks.append(f"gave {len(bones)} {'bone its' if len(bones) == 1 else 'bones their'} length back")
        copy.take(pose)
        yield 1.0

    def _denoise(self) -> Iterator[float]:
        if not self.copy.enabled.isdisjoint(having("shaking")):
            denoiser = denoising.Denoiser(self.copy.subject, self.copy.rows, self._strength)
            yield from denoiser.measure(lambda bone: not self._unsmoothed(bone)[self.copy.rows].all())
            self._smooth(denoiser)

    def _steady(self) -> Iterator[float]:
        """Smooths the hips and legs under which planted feet shake. Such noise looks like motion on each bone alone."""
        copy, subject = self.copy, self.copy.subject
        if copy.enabled.isdisjoint(having("shaking")) or not whole_body.has_footing(subject):
            return
        if footwork.trembling(subject) >= TREMBLE_CM_S:
            denoiser, tree = denoising.Denoiser(subject, copy.rows, self._strength), subject.body.tree
            ends = (leg.limb.chain[-1] for leg in subject.body.legs)
            legs = (bone for end in ends for bone in kinematics.lineage(subject.effective_parents, end))
            denoiser.steady(set(legs).intersection([*tree.carriers, *tree.members]), STEADY_HZ)
            copy.is_rough = copy.is_adrift = True
            self._smooth(denoiser)
        yield 1.0

    def _smooth(self, denoiser: denoising.Denoiser) -> None:
        self.copy.take(denoiser.pose(lambda bone: self.copy.away_from(self._unsmoothed(bone))[self.copy.rows]))

    def _unsmoothed(self, bone: int) -> Mask:
        """Returns an (N,) mask of the samples not to smooth: ignored, stepped, or hand-keyed without noise."""
        copy, subject = self.copy, self.copy.original
        shaking = copy.enabled.intersection(having("shaking", "hidden_by_noise"))
        is_meant = np.any([subject.blocking, *(copy.is_meant(check, bone) for check in shaking)], axis=0)
        if subject.profile.is_keyframed or subject.clip.keying != "baked":
            is_meant |= ~spans.to_mask((hit.span for hit in copy.hits(noise.CHECK.id) if bone in hit.bones), len(copy))
        return is_meant

    def _unwring(self) -> Iterator[float]:
        copy, pose = self.copy, self.copy.whole_pose()
        if not copy.original.is_hand_keyed:
            may_bend, may_twist = (partial(copy.may_mend, check.CHECK.id) for check in (joint_limit, twist))
            limit = math.radians(twist.CHECK.limit_for(copy.subject))
            if places := spans.runs(unwringing.unwring(pose, may_bend, may_twist, limit)):
                self.remarks.append(f"untwisted the limbs in {_counted(len(places), 'place')}")
                copy.take(pose)
        yield 1.0

    def _find_tracking(self) -> Iterator[float]:
        """Decides whether the take's jolts are errors. Good capture has a few, and those are performance."""
        copy, motion = self.copy, self.copy.subject.motion
        if jitter.CHECK.id in copy.enabled and not copy.original.is_hand_keyed:
            most = max(JOLTS_HZ * len(copy) / motion.rate, 2)
            if copy.is_rough or calming.count(copy.whole_pose()) + self.glitches > most:
                shaking, bones = copy.enabled.intersection(having("hidden_by_noise")), copy.subject.body.main_bones
                copy.is_tracked = np.all([copy.may_mend(check, bone) for check in shaking for bone in bones], axis=0)
        yield 1.0

    def _calm(self) -> Iterator[float]:
        """Smooths a tracker's jolts, and those that the stages so far have added."""
        copy, pose = self.copy, self.copy.whole_pose()

        def found(pose: Pose) -> Iterator[tuple[int, Mask]]:
            if copy.is_tracked.any():
                yield from ((bone, mask & copy.is_tracked) for bone, mask in calming.jolted(pose))
            change = Change.of(copy.original, pose.as_clip(), copy.rows, Defects.none(len(copy)))
            for added in acceleration.jolted(change) if change.bones else ():
                yield added.bone, spans.to_mask([added.span], len(copy))

        if not copy.original.is_hand_keyed:
            calmed = calming.calm(pose, copy.away_from(copy.original.blocking), found)
            copy.unsound |= spans.dilated(calmed, pose.subject.motion.samples(calming.SIGMAS_S[-1]))
            copy.take(pose)
        yield 1.0

    def _mend_causes(self) -> Iterator[float]:
        """Moves the whole take as one, where it leans, lies off its floor or lacks its travel."""
        copy = self.copy
        self._start = copy.subject.motion.positions[copy.lead, copy.original.body.tree.members[0]]
        if not whole_body.has_footing(copy.subject):
            return
        copy.is_rough |= not copy.original.is_hand_keyed and footwork.is_rough(copy.subject)
        self._doubt_terrain()
        if copy.is_whole and copy.can_shift and not copy.has_joins:
            self._move(move_to_floor.FIX)
            yield 0.5
            if not (copy.keeps_path or copy.loops_in_place or copy.holds_on):
                copy.strays = self._move(match_stride.FIX)
        if copy.is_rough and not copy.original.is_hand_keyed:
            pose = copy.whole_pose()
            is_meant = np.any([copy.is_meant(floating.CHECK.id, leg.foot) for leg in pose.subject.body.legs], axis=0)
            if degrees := heels.lower(pose, copy.away_from(is_meant)):
                self.remarks.append(f"brought the heels down, by {degrees:.0f}°")
                copy.take(pose)
            self._settle_soles()

    def _settle_soles(self) -> None:
        """Gives each foot one sole from here on. Fitted anew, that of a restless foot moves by centimeters."""
        subject = self.copy.subject
        feet = zip(subject.body.legs, heels.matched(subject), strict=True)
        fitted = replace(subject.fitted, estimates={("sole", leg.foot): shape for leg, shape in feet})
        self.copy.analysis = Analysis(subject.clip, subject.settings, fitted)

    def _doubt_terrain(self) -> None:
        """Puts a rough take on one flat floor, unless its steps are higher than its planted feet rise and sink."""
        copy, subject = self.copy, self.copy.subject
        if not copy.is_rough or subject.answer or not subject.ground.steps.size:
            return
        steps = np.ptp(np.append(subject.ground.steps, 0))
        if steps < max(STAIR_CM, np.ptp(subject.ground.carried)):
            copy.analysis = Analysis(subject.clip, replace(subject.settings, footing="floor"), subject.fitted)
            if subject.ground.has_steps:
                self.remarks.append("took the floor for flat (set the footing to 'stairs' if it is not)")

    def _move(self, fix: Fix) -> bool:
        """Applies the fix if it is the best for a finding, and returns whether it did."""
        copy, subject, check_id = self.copy, self.copy.subject, fix.checks[0]
        stands = copy.is_rough and subject.feet_bearing.any(axis=1).mean() > STANDING_SHARE
        for hit in (hit for hit in copy.hits(check_id) if fixes.offered(subject, check_id, hit)[:1] == [fix]):
            with suppress(CannotFix):
                pose = planning.pose_for(
                    subject, replace(fix, plan=fix.second_plan or fix.plan), Request(hit, Tuning())
                )
                if check_id == foot_slide.CHECK.id:
                    # The solve changes the travel again, so the fix's own figure for the end would be wrong.
                    is_missing = hit.kind == "root_motion"
                    pose.remark = (
                        "rebuilt the travel from the feet" if is_missing else "matched the travel to the stride"
                    )
                # Feet that stand too high may belong to a body that rests on something else.
                elif not (hit.cause or stands) and any(
                    h.kind == "sinking" for h in harm.find(subject, pose.as_clip(), copy.rows)
                ):
                    return False
                copy.take(pose)
                self.remarks.append(pose.remark)
                if hit.cause or check_id in having("footing"):
                    copy.is_rough = copy.is_adrift = True
                return True
        return False

    def _place(self) -> Iterator[float]:
        """Puts the take back where it started, and on the floor, whose level shows only once the feet hold."""
        copy, top, shift = self.copy, self.copy.original.body.tree.members[0], np.zeros(3)
        if not whole_body.has_footing(copy.subject):
            return
        check, may_rise = checks.named(move_to_floor.FIX.checks[0]), copy.is_whole and not copy.has_joins
        is_off = abs(floor_offset(copy.subject)[0]) > check.limit_for(copy.subject)
        if may_rise and is_off and copy.is_rough and copy.can_shift:
            self._move(move_to_floor.FIX)
        subject = copy.subject
        if copy.strays:
            shift = flat(self._start - subject.motion.positions[copy.lead, top])
        if may_rise and copy.edited and subject.ground.floor.is_firm and not copy.is_meant(check.id, top).any():
            height = floor_offset(subject)[0]
            shift = shift - height * UP * (abs(height) <= check.limit_for(subject))
        pose = Pose(subject, copy.rows)
        if copy.can_shift:
            pose.shift_body(np.tile(shift, (len(pose), 1)))
        if (root := supports.traveling_root(copy.original)) != top:
            # The stages move the hips, but a game moves the character by its root.
            old = copy.original.motion.positions[copy.rows]
            strayed = flat(pose.world(top)[0] - pose.world(root)[0] - (old[:, top] - old[:, root]))
            pose.shift(root, strayed)
            pose.shift(top, -strayed)
        copy.take(pose)
        yield 1.0

    def _keep_touches(self) -> Iterator[float]:
        """Gives back what is too quick for the solve, such as a clap, and the hands that rest on the body."""
        copy = self.copy
        if copy.edited:
            pose = Pose(copy.subject, copy.rows)
            touching.keep_touches(pose, copy.original, Intent(copy.unsound, smooths=True))
            copy.take(pose)
        yield 1.0


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _in_order_of_fixes(check_ids: list[str]) -> list[tuple[str, Fix]]:
    """Returns each check with its first fix, in the order of Fix All, in which each can be measured."""
    first: dict[str, Fix] = {}
    for fix in fixes.FIXES.values():
        if fix.checks[0] in check_ids:
            first.setdefault(fix.checks[0], fix)
    return list(first.items())
