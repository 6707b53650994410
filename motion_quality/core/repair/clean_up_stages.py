"""The stages of Clean Up Take. Each changes a copy of the clip. Some hold back where they would do harm."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .. import checks, fixes
from ..analysis.run import Analysis
from ..checks import bone_stretch, floating, foot_slide, ground_penetration, having, noise
from ..config.ignores import ignored_samples
from ..data.clip import Clip
from ..data.errors import CannotFix
from ..data.hit import Hit
from ..fixes import match_stride, move_to_floor, restore_length
from ..fixes.base import BLEND_S, BLENDS_S, Fix, Request, Tuning
from ..math import kinematics, signals, spans
from ..math.arrays import UP, Floats, Mask, flat, length
from ..measures import joins
from ..measures.height import floor_offset
from ..motion.cycle import unrolled
from ..posing import denoising, footwork, limb_ik, solver, sparing, supports, touching
from ..posing.pose import Pose
from ..posing.supports import Support
from ..touch import grips
from ..touch.keeping import Intent
from . import harm, planning
from .draft import ArrayDraft
from .harm import Harm, acceleration, footing
from .harm.model import Change, Defects
from .session import Session
from .steps import Steps, finished
from .verify import Attempt

FOOTWORK = tuple(check.CHECK.id for check in (foot_slide, floating, ground_penetration))  # as in `footwork.Verdicts`
EDGE_S = 0.15  # a correction fades over this time, at the ends of a range and around what it has to spare
LOOP_S = 1.5  # of a cycle that is worked on before its start and after its end, so that both get the same change
TREMBLE_CM_S = 6.5  # planted feet in good capture shake at under half of this
STEADY_HZ = 8.0  # legs move no quicker, but for the stop at a landing, which the solver puts back
IN_PLACE_CM = 5.0  # a cycle that carries the body less far has to end where it starts
MOST_TRIES = 3  # of a stage; each spares the places where the last one did harm
MOST_LIMB_CM = 20.0  # a hand or foot that is moved further against the body is posed anew, not cleaned up
MOST_SOLVES = 2  # contacts that a rough take hid are seen once the others hold


class Stages:
    def __init__(self, analysis: Analysis, span: slice, strength: float, keep_path: bool) -> None:
        subject = analysis.subject
        self.span = span
        self._strength = strength
        self._keep_path = keep_path or subject.settings.root_motion is False
        self._samples = len(subject.motion)
        self._is_whole = spans.size(span) == self._samples
        self._has_joins = bool(subject.cached(joins.find))
        self._cycle, self._lead = subject.cycle if self._is_whole else None, 0
        if self._cycle:
            analysis, self._lead = _looped(analysis)
            span = slice(0, len(analysis.subject.motion))
        self._original, self._now, self._rows = analysis.subject, analysis, span
        self._enabled = {check.id for check in checks.enabled(subject.settings)}
        self._count = len(self._original.motion)
        self._outside = spans.runs(~spans.to_mask([span], self._count))
        self._defects = Defects.none(self._count)
        self._harmed = np.zeros(self._count, bool)  # where an earlier stage could not help it
        self._edited: set[int] = set()
        self.exact: set[int] = set()
        self._loops_in_place = bool(self._cycle and length(self._cycle.shift) < IN_PLACE_CM)
        self._is_rough = False
        self.strays = False  # whether the body has left its path for good
        self._start = np.zeros(3)  # of the hips, once any glitch on the first frame is gone
        self.glitches = 0
        self.remarks: list[str] = []

    def run(self) -> Steps[None]:
        """Yields the share done."""
        stages = [
            *(self._mend(check, fix) for check, fix in _in_order_of_fixes(having("glitch"))),
            self._restore_lengths(),
            self._denoise(),
            *(self._mend(check, fix) for check, fix in _in_order_of_fixes(having("hidden_by_noise"))),
        ]
        if self._original.body.legs and not supports.is_carried(self._original):
            stages += [
                self._steady(),
                self._mend_causes(),
                *(self._ground(is_again=at > 0) for at in range(MOST_SOLVES)),
            ]
            stages.append(self._place())
        stages.append(self._keep_touches())
        for at, stage in enumerate(stages):
            yield from ((at + done) / len(stages) for done in stage)
            yield (at + 1) / len(stages)

    def changes(self) -> dict[int, Floats]:
        """Returns the sum of the stages over the span, as in `Pose.changes`."""
        pose, now = Pose(self._original, self._rows), Pose(self._now.subject, self._rows)
        for bone in sorted(self._edited):
            pose.set_local(bone, *now.local(bone))
        changes = pose.changes(1)
        if not self._cycle:
            return changes
        period, at = self._cycle.period, np.arange(spans.size(self.span))
        root = kinematics.lineage(self._original.effective_parents, self._original.body.tree.members[0])
        for bone, change in changes.items():
            lap = change[self._lead : self._lead + period + 1]
            seam = lap[-1] - lap[0]  # what little the two ends differ by
            if bone in root and not self._loops_in_place:
                seam[3:] = 0  # a lap may carry the body further than it did
            changes[bone] = lap[at] - np.outer(at / period, seam)
        return changes

    @property
    def unsound(self) -> Mask:
        """Returns an (N,) mask of the samples that had glitches."""
        return self._defects.unsound[self._lead :][: self._samples]

    def _take(self, pose: Pose, clip: Clip, harms: Iterable[Harm] = ()) -> None:
        """Goes on with this clip. Its harm is noted, so that no later stage holds back for it."""
        self._harmed |= spans.to_mask((found.span for found in harms), self._count)
        if clip is not self._now.subject.clip:
            self._now = self._now.updated(clip)
            self._edited.update(pose.edited)
            self.exact.update(pose.exact)

    def _new_harm(self, clip: Clip) -> list[Harm]:
        """Returns the jolts and slides that this clip has, and that no earlier stage left."""
        if clip is self._now.subject.clip:
            return []
        change = Change.of(self._original, clip, self._rows, self._defects)
        harms = [
            *acceleration.worsened(change),
            *(found for found in footing.worsened(change) if found.kind == "slide"),
        ]
        return [found for found in harms if not self._harmed[found.worst]]

    def _hits(self, check: str) -> list[Hit]:
        hits = self._now.open_hits(checks.named(check)) if check in self._enabled else []
        return [hit for hit in hits if not hit.is_note and spans.shared(hit.span, self._rows)]

    def _away_from(self, places: list[slice]) -> Floats:
        """Returns an (N,) weight that is 0 at these places and 1 away from them."""
        count, edge = self._count, self._original.motion.samples(EDGE_S, 2)
        is_spared = spans.to_mask(places, count)
        near = signals.moving_max(is_spared.astype(float), edge // 2 + 1)
        return signals.ease(1 - signals.moving_mean(near, edge // 2), 0, 1, is_gentle=True)

    def _mend(self, check_id: str, first: Fix) -> Iterator[float]:
        """Gives each finding of the check its best fix, if that does no harm. A pose gets the `first` fix or none."""
        if not (hits := self._hits(check_id)):
            return
        subject, check = self._now.subject, checks.named(check_id)
        session = Session(draft := ArrayDraft(subject.clip), subject.settings, self._now)
        for done, hit in enumerate(hits, 1):
            best = fixes.offered(subject, check_id, hit)[:1]
            for fix in (fix for fix in best if fix is first or not check.changes_performance):
                for blend in (BLEND_S, BLENDS_S[1]):
                    request = Request(hit, Tuning(strength=max(self._strength, 1), blend=blend))
                    if isinstance(finished(session.attempting(fix, check, request)), Attempt):
                        break
            yield done / len(hits)
        kept = [attempt for attempt, repair in finished(session.keeping_good()).items() if repair.status == "applied"]
        if not kept:
            return
        pose = Pose(subject, self._rows)
        mended = Pose(subject.edited(draft.clip()), self._rows)
        for attempt in kept:
            self._defects |= attempt.mended
            pose.exact |= attempt.goals.exact
        for bone in {bone for attempt in kept for bone in attempt.goals.bones}:
            pose.set_local(bone, *mended.local(bone))
        fade = self._away_from(self._outside)[self._rows, None]
        changes = pose.changes(1).items()
        pose.apply({bone: change * fade for bone, change in changes if np.abs(change).max() > planning.ROUNDING})
        self.glitches += len(kept)
        clip = pose.as_clip()
        self._take(pose, clip, self._new_harm(clip))

    def _mend_causes(self) -> Iterator[float]:
        """Moves the whole take as one, where it leans, lies off its floor or lacks its travel."""
        self._start = self._now.subject.motion.positions[self._lead, self._original.body.tree.members[0]]
        if not self._is_whole or not self._can_shift or self._has_joins:
            return
        if self._move(move_to_floor.FIX):
            yield 0.5
        if not (self._keep_path or self._loops_in_place or self._holds_on):
            self.strays = self._move(match_stride.FIX)

    def _move(self, fix: Fix) -> bool:
        """Applies the fix if it is the best for a finding, and returns whether it did."""
        subject, check_id = self._now.subject, fix.checks[0]
        for hit in (hit for hit in self._hits(check_id) if fixes.offered(subject, check_id, hit)[:1] == [fix]):
            with suppress(CannotFix):
                pose = planning.pose_for(subject, fix, Request(hit, Tuning()))
                clip = pose.as_clip()
                if check_id == "foot_slide" and (harms := self._new_harm(clip)):
                    weight = self._away_from([found.span for found in harms])
                    pose.apply(sparing.without_travel(subject, pose.changes(1), weight))
                    clip = pose.as_clip()
                # Feet that stand too high may belong to a body that rests on something else.
                if not hit.cause and any(found.kind == "sinking" for found in harm.find(subject, clip, self._rows)):
                    return False
                self._take(pose, clip, self._new_harm(clip))
                # The later stages change the travel again, so the fix's own figure for the end would be wrong.
                self.remarks.append(_travel_remark(hit) if check_id == "foot_slide" else pose.remark)
                self._is_rough |= bool(hit.cause) or check_id in having("footing")
                return True
        return False

    def _restore_lengths(self) -> Iterator[float]:
        """Gives each bone of a capture one length. A depth camera measures it anew in every frame."""
        subject = self._now.subject
        bones = {bone for hit in self._hits(bone_stretch.CHECK.id) if not hit.faults for bone in hit.bones}
        if subject.profile.is_keyframed or not (bones := bones - subject.clip.skeleton.unshiftable):
            return
        spared = list[Harm]()
        for tries in range(MOST_TRIES):
            pose = Pose(subject, self._rows)
            for bone in sorted(bones):
                harmed = [
                    found.span for found in spared if bone in kinematics.lineage(subject.effective_parents, found.bone)
                ]
                places = [*self._outside, *spans.runs(self._ignored(bone_stretch.CHECK.id, bone)), *harmed]
                restore_length.restore(pose, bone, self._away_from(places)[self._rows])
            if not (harms := self._new_harm(clip := pose.as_clip())):
                self._take(pose, clip)
                self.remarks.append(f"gave {len(bones)} {'bone its' if len(bones) == 1 else 'bones their'} length back")
                return
            spared += harms
            yield tries / MOST_TRIES

    def _denoise(self) -> Iterator[float]:
        if not self._enabled.isdisjoint(having("shaking")):
            denoiser = denoising.Denoiser(self._now.subject, self._rows, self._strength)
            yield from denoiser.measure(lambda bone: not self._unsmoothed(bone)[self._rows].all())
            yield from self._smooth(denoiser)

    def _steady(self) -> Iterator[float]:
        """Smooths the hips and legs under which planted feet shake. Such noise looks like motion on each bone alone."""
        subject = self._now.subject
        if self._enabled.isdisjoint(having("shaking")) or footwork.trembling(subject) < TREMBLE_CM_S:
            return
        denoiser, tree = denoising.Denoiser(subject, self._rows, self._strength), subject.body.tree
        ends = (leg.limb.chain[-1] for leg in subject.body.legs)
        legs = (bone for end in ends for bone in kinematics.lineage(subject.effective_parents, end))
        denoiser.steady(set(legs).intersection([*tree.carriers, *tree.members]), STEADY_HZ)
        self._is_rough = True
        yield from self._smooth(denoiser)

    def _smooth(self, denoiser: denoising.Denoiser) -> Iterator[float]:
        parents, spared = self._now.subject.effective_parents, list[Harm]()

        def allowed(bone: int) -> Floats:
            harmed = [found.span for found in spared if bone in kinematics.lineage(parents, found.bone)]
            return self._away_from([*self._outside, *spans.runs(self._unsmoothed(bone)), *harmed])[self._rows]

        for _ in range(MOST_TRIES):
            pose = denoiser.pose(allowed)
            clip = pose.as_clip()
            if not (harms := self._new_harm(clip)):
                break
            spared += harms
            yield 1.0
        self._take(pose, clip, harms)

    def _unsmoothed(self, bone: int) -> Mask:
        """Returns an (N,) mask of the samples not to smooth: ignored, stepped, or hand-keyed without noise."""
        subject = self._original
        is_meant = subject.blocking | np.any(
            [self._ignored(check, bone) for check in having("shaking", "hidden_by_noise")], axis=0
        )
        if subject.profile.is_keyframed or subject.clip.keying != "baked":
            is_meant |= ~spans.to_mask(
                (hit.span for hit in self._hits(noise.CHECK.id) if bone in hit.bones), self._count
            )
        return is_meant

    def _ignored(self, check: str, bone: int) -> Mask:
        subject = self._now.subject
        return ignored_samples(subject.clip, subject.settings, check, bone)

    def _verdicts(self, found: list[Support], check: str) -> Floats:
        said, hits = np.zeros((self._count, len(found))), self._hits(check)
        for at, support in enumerate(found):
            flagged = (hit.span for hit in hits if hit.bone is None or support.bone in hit.bones)
            said[spans.to_mask(flagged, len(said)), at] = 1
            said[self._ignored(check, support.bone) | self._now.subject.blocking, at] = -1
        return said if check in self._enabled else np.full(said.shape, -1.0)

    def _ground(self, is_again: bool) -> Iterator[float]:
        if is_again and not any(map(self._hits, FOOTWORK)):
            return
        subject, found = self._now.subject, supports.find(self._now.subject)
        verdicts = footwork.Verdicts(*(self._verdicts(found, check) for check in FOOTWORK))
        work = footwork.judge(subject, found, verdicts, self._is_rough and not is_again)
        if not work.has_errors(self._rows):
            return
        holds, heights = np.ones((2, self._count))
        reach = subject.motion.samples(EDGE_S / 2)
        for tries in range(MOST_TRIES):
            pose, free = solver.around(subject, self._rows)
            freedom = self._freedom(found, pose, free)
            problem = solver.Problem(pose, work.targets(pose.window, holds, heights), freedom)
            yield from ((tries + done) / MOST_TRIES for done in problem.steps())
            shift = problem.apply().shift
            self.strays |= freedom.travel == solver.FREE
            clip = pose.as_clip()
            harms = self._new_harm(clip)
            overreach = _overreach(pose, found, shift)
            if not harms and (overreach == 1).all():
                break
            away = self._away_from([spans.widened(found.span, reach) for found in harms])
            holds *= overreach * away
            # Stopping a fast foot is the usual cause of a jolt, so the heights are given up only after that.
            heights *= overreach * away if tries else overreach
        self._take(pose, clip, harms)

    def _place(self) -> Iterator[float]:
        """Puts the take back where it started, and closes a gap to the floor that is too small for a finding."""
        subject, top, shift = self._now.subject, self._original.body.tree.members[0], np.zeros(3)
        if self.strays:
            shift = flat(self._start - subject.motion.positions[self._lead, top])
        check = checks.named(move_to_floor.FIX.checks[0])
        if (
            self._is_whole
            and not self._has_joins
            and self._edited
            and check.id in self._enabled
            and subject.ground.floor.is_firm
        ):
            height, limit = floor_offset(subject)[0], check.limit_for(subject)
            if abs(height) <= limit and not self._ignored(check.id, top).any():
                shift = shift - height * UP
        pose = Pose(subject, self._rows)
        if self._can_shift:
            pose.shift_body(np.tile(shift, (len(pose), 1)))
        if (root := supports.traveling_root(self._original)) != top:
            # The stages move the hips, but a game moves the character by its root.
            old = self._original.motion.positions[self._rows]
            strayed = flat(pose.world(top)[0] - pose.world(root)[0] - (old[:, top] - old[:, root]))
            pose.shift(root, strayed)
            pose.shift(top, -strayed)
        self._take(pose, pose.as_clip())
        yield 1.0

    def _keep_touches(self) -> Iterator[float]:
        """Brings the hands back to what they touched before all stages."""
        if self._edited:
            pose = Pose(self._now.subject, self._rows)
            touching.keep_touches(pose, self._original, Intent(self._defects.unsound, smooths=True))
            self._take(pose, pose.as_clip())
        yield 1.0

    @property
    def _holds_on(self) -> bool:
        """Whether a hand holds a partner or a loose prop, from which the body must not be moved away."""
        return any(grip.anchor.carrier is None for grip in grips.find(self._original))

    @property
    def _can_shift(self) -> bool:
        subject = self._original
        line = kinematics.lineage(subject.effective_parents, subject.body.tree.members[0])
        return not subject.clip.skeleton.unshiftable.issuperset(line)

    def _freedom(self, found: list[Support], pose: Pose, free: Mask) -> solver.Freedom:
        subject = pose.subject
        travel = height = solver.LOCKED
        if self._can_shift:
            is_bound = not self._is_whole or self._loops_in_place or supports.is_tied_to_place(subject)
            is_bound = is_bound or self._holds_on or self._has_joins
            travel = solver.LOCKED if self._keep_path else solver.TETHERED if is_bound else solver.FREE
            height = solver.FREE
        limbs = supports.limbs_of(found, pose.window)
        return solver.Freedom(limbs=limbs, bends_toes=True, travel=travel, height=height, free=free)


def _in_order_of_fixes(check_ids: list[str]) -> list[tuple[str, Fix]]:
    """Returns each check with its first fix, in the order of Fix All, in which each can be measured."""
    first: dict[str, Fix] = {}
    for fix in fixes.FIXES.values():
        if fix.checks[0] in check_ids:
            first.setdefault(fix.checks[0], fix)
    return list(first.items())


def _travel_remark(hit: Hit) -> str:
    return "rebuilt the travel from the feet" if hit.kind == "root_motion" else "matched the travel to the stride"


def _looped(analysis: Analysis) -> tuple[Analysis, int]:
    """Returns a cycle with some of itself before and after it, and how many samples lie before."""
    subject = analysis.subject
    cycle = subject.cycle
    assert cycle
    lead = subject.motion.samples(LOOP_S)
    repeats = lead // cycle.period + 1
    clip = unrolled(subject.clip, subject.motion, cycle, repeats)
    rows = slice(repeats * cycle.period - lead, (repeats + 1) * cycle.period + lead)
    laps = np.arange(-repeats, repeats + 1) * cycle.period * clip.fps / subject.clip.sample_rate
    marks = tuple(
        replace(m, frame_start=m.frame_start + by, frame_end=m.frame_end + by) for m in clip.marks for by in laps
    )
    return analysis.updated(replace(clip.part(rows), marks=marks, faults=(), looping=None)), lead


def _overreach(pose: Pose, found: list[Support], shift: Floats) -> Floats:
    """Returns the (N,) share of each contact's correction that keeps its limb within MOST_LIMB_CM of its own pose."""
    shares, before = np.ones(len(pose.subject.motion)), Pose(pose.subject, pose.window)
    for support in (support for support in found if support.limb):
        assert support.limb
        moves = np.zeros(len(shares))
        moves[pose.window] = length(limb_ik.end_of(pose, support.limb) - limb_ik.end_of(before, support.limb) - shift)
        for stance in support.stances:
            if (most := moves[stance].max()) > MOST_LIMB_CM:
                shares[stance] = np.minimum(shares[stance], 0.8 * MOST_LIMB_CM / most)
    return shares
