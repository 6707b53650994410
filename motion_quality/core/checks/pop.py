"""A bone that jumps: for one frame (a spike), for a few (a burst) or for good (a step)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..data.hit import DOUBTFUL
from ..drawing import illustration
from ..math import spans
from ..math.arrays import TINY, dot, length
from ..measures import bursts, discontinuities, strip_joins, visibility
from ..measures.bursts import Burst
from ..measures.discontinuities import Jump
from ..motion.authored import find_cuts
from ..motion.blocking import HELD_CM
from ..subject import Subject
from . import strips, switches
from .base import Check, Hit, need_samples
from .grouping import is_whole_body

LESSER_SHARE = 0.25  # and one this much smaller than a pop nearby does not widen its finding
SPIKE_S = 0.1  # a jump that is undone within this time is one spike
# Times the motion around it that a jump must reach. A body does lurch, but it never goes there and straight back.
STEP_MASKING, SPIKE_MASKING = 1.7, 0.6
QUICK_STEP_MASKING = 1.1  # for a step in less than half a frame of playback, which is too quick for a lurch
CUT_TIMES = 8.0  # a quick step that stands this far out of the samples around it is a cut; an impact rings out
CREATURE_BRISKNESS = 2.0  # a galloping dog flicks its paw this much more quickly than a person can a foot
AT_END_CONFIDENCE = 0.4  # a game's clip may start or end with a snap, such as a recoil, that the engine blends
THROW_MARGIN = 1.5  # a sole lies further out than the joints that the size is measured on


def detect(subject: Subject, limit: float, _causes: list[Hit]) -> list[Hit]:
    need_samples(subject, 6)
    every, hits = subject.cached(bursts.find), list[Hit]()
    for channel, bone in enumerate(subject.local_motion.bones):
        own = every.get(bone, [])
        hits += (_of_burst(subject, channel, each) for each in own)
        jumps = discontinuities.find(subject, channel, limit)
        jumps = [jump for jump in jumps if not any(spans.shared(jump.span, each.span) for each in own)]
        hits += (_of_jumps(subject, channel, group) for group in _events(subject, jumps))
    # A jump on the very frame of a switch is no part of the motion around it, however brisk that is.
    hits = [
        replace(hit, confidence=max(hit.confidence, DOUBTFUL)) if switches.behind(subject, hit) else hit for hit in hits
    ]
    glitches = _glitches(subject, [hit for hit in hits if not subject.blocking[hit.worst]], limit)
    pops = [
        switches.named(subject, hit) or (_as_keyed(subject, hit) if subject.is_hand_keyed else hit) for hit in glitches
    ]
    return [*_blocking(subject), *strips.with_throws(subject, pops), *switches.of_props(subject, limit)]


def _as_keyed(subject: Subject, hit: Hit) -> Hit:
    """Returns the hit as a note if the animator means it: a cut to the timeline's next clip, a swap or a twitch."""
    if any(hit.span.start < cut <= hit.span.stop for cut in subject.cached(_cuts)):
        return replace(
            hit, message=f"{hit.message}, at a cut between two clips of this timeline", is_note=True, is_fixable=False
        )
    if hit.bone is not None and hit.bone not in subject.body.main_bones:
        around = subject.local_motion.moves[spans.widened(hit.span, 1), subject.local_motion.bones.index(hit.bone)]
        if np.count_nonzero(around > HELD_CM) == 1 and hit.bone not in subject.body.tree.carriers:
            return replace(hit, message=f"{hit.message}, between two holds, as a mouth or an eyelid does", is_note=True)
    bursts_of_bone = subject.cached(bursts.find).get(hit.bones[0] if hit.bone is None else hit.bone, ())
    own = [burst for burst in bursts_of_bone if spans.shared(burst.span, hit.span)]
    if own and all(spans.size(burst.span) > 3 and burst.impossibility <= 1 for burst in own):
        return replace(hit, message=f"{hit.message}, as in a keyed twitch", is_note=True)
    return hit


def _cuts(subject: Subject) -> list[int]:
    return find_cuts(subject.local_motion)


def _events(subject: Subject, jumps: list[Jump]) -> Iterator[list[Jump]]:
    """Jumps that follow each other at once are one event, and so are two of which the second undoes the first."""
    groups: list[list[Jump]] = []
    for jump in jumps:
        gap = jump.span.start - groups[-1][-1].span.start if groups else math.inf
        if gap <= max(SPIKE_S * subject.motion.rate, 2) or (
            gap <= bursts.longest(subject) and _returns([*groups[-1], jump])
        ):
            groups[-1].append(jump)
        else:
            groups.append([jump])
    for group in groups:
        largest = max(length(jump.vector) for jump in group)
        yield [jump for jump in group if length(jump.vector) >= LESSER_SHARE * largest]


def _returns(jumps: list[Jump]) -> bool:
    vectors = np.array([jump.vector for jump in jumps])
    return bool(length(vectors.sum(axis=0)) < visibility.RETURNS_SHARE * length(vectors).max())


def _of_jumps(subject: Subject, channel: int, jumps: list[Jump]) -> Hit:
    bone, event = subject.local_motion.bones[channel], spans.hull(jump.span for jump in jumps)
    largest = max(jumps, key=lambda jump: length(jump.vector))
    seen = visibility.of_jump(subject, channel, largest.span, [jump.span for jump in jumps])
    size = min(float(length(largest.vector)), seen.size)
    frames = (
        "two frames" if spans.size(largest.span) - 1 > visibility.frame_stride(subject.motion.rate) else "one frame"
    )
    span, worst, message = event, largest.span.stop - 1, f"Jumps {size:.1f} cm in {frames}"
    is_quick = 2 * (spans.size(largest.span) - 1) < visibility.frame_stride(subject.motion.rate)
    contrast = seen.contrast / ((QUICK_STEP_MASKING if is_quick else STEP_MASKING) * subject.profile.step_contrast)
    if is_quick and not subject.profile.is_keyframed and all(leg.toe != bone for leg in subject.body.legs):
        contrast = max(contrast, largest.standing_out / CUT_TIMES)
    if _returns(jumps) and seen.returns:  # a knee that passes through straight returns too, but its foot goes on
        span, worst, contrast = spans.widened(event, -1), jumps[0].span.stop - 1, seen.contrast / SPIKE_MASKING
        message = f"Spikes by {size:.1f} cm and returns"
    effect = sum(float(length(jump.vector)) for jump in jumps) * THROW_MARGIN
    return Hit(bone, span, worst, size, message, (bone,), effect, True, confidence=visibility.confidence(contrast))


def _of_burst(subject: Subject, channel: int, burst: Burst) -> Hit:
    channels, bone = subject.local_motion, subject.local_motion.bones[channel]
    points = channels.seen(channel, burst.span)
    if count := spans.size(burst.span) - 2:
        size = float(length(points - np.linspace(points[0], points[-1], len(points))).max())
        span, message = spans.widened(burst.span, -1), f"Spikes by {size:.1f} cm and returns"
    else:
        size = float(length(points[1] - points[0]).max())
        span, message = burst.span, f"Jumps {size:.1f} cm in one frame"
    if count > 1:
        frames = count * subject.clip.fps / subject.motion.rate
        message = f"Is thrown {size:.1f} cm off course for {frames:.3g} frames"
    contrast = visibility.of_jump(subject, channel, slice(burst.worst - 1, burst.worst + 1), [burst.span]).contrast
    if burst.impossibility > 1:
        message += ", faster than a body can move"
    if burst.impossibility > 1 and not subject.profile.is_keyframed:
        contrast = max(contrast, burst.impossibility**2)
    if count > 1 and not subject.body.is_humanoid and any(bone in leg.limb.bones for leg in subject.body.legs):
        contrast /= CREATURE_BRISKNESS
    worst = min(burst.worst, span.stop - 1)
    return Hit(
        bone,
        span,
        worst,
        size,
        message,
        (bone,),
        THROW_MARGIN * size,
        True,
        kind="burst",
        confidence=visibility.confidence(contrast),
    )


def _glitches(subject: Subject, hits: list[Hit], limit: float) -> Iterator[Hit]:
    """One hit for all that jumps at one time, if any of it shows.

    The others stay among its bones even if they do not show: they may be children that undo their parent's jump.
    """
    groups: list[list[Hit]] = []
    for hit in sorted(hits, key=lambda each: each.span.start):
        if groups and hit.span.start < max(each.span.stop for each in groups[-1]):
            groups[-1].append(hit)
        else:
            groups.append([hit])
    for group in groups:
        shown = [
            hit for hit in group if hit.value > limit and hit.confidence > visibility.confidence(visibility.HIDDEN)
        ]
        if shown:
            lead = replace(_at_fault(subject, shown), confidence=max(hit.confidence for hit in shown))
            if is_whole_body(subject, shown):
                lead = replace(lead, bone=None)
            elif subject.profile.is_keyframed and _is_at_one_end(subject, lead, hits):
                lead = replace(lead, confidence=min(lead.confidence, AT_END_CONFIDENCE))
            yield replace(
                lead,
                span=spans.hull(hit.span for hit in shown),
                bones=tuple(sorted({bone for hit in group for bone in hit.bones})),
                max_effect_cm=max(hit.max_effect_cm for hit in group),
            )


def _is_at_one_end(subject: Subject, hit: Hit, hits: list[Hit]) -> bool:
    """In a cycle, a bone that jumps at both ends spikes across the seam."""

    def ends(own: Hit) -> set[int]:
        return {0, len(subject.motion)} & {own.span.start, own.span.stop}

    reached = {end for each in hits if each.bone == hit.bone for end in ends(each)}
    return bool(ends(hit)) and not (subject.cycle and len(reached) == 2)


def _at_fault(subject: Subject, hits: list[Hit]) -> Hit:
    """The largest hit, unless a bone above it throws it at least half as far."""
    sure = [hit for hit in hits if hit.confidence >= DOUBTFUL] or hits
    largest = max(sure, key=lambda hit: hit.value)
    line = subject.motion.lineage(largest.bones[0])
    above = (hit for hit in sure if hit.bone in line and 2 * hit.value >= largest.value)
    return max(above, key=lambda hit: line.index(hit.bones[0]))


def _blocking(subject: Subject) -> Iterator[Hit]:
    """Yields one note for all of the clip's stepped blocking."""
    if runs := spans.runs(subject.blocking):
        span, channels = spans.hull(runs), subject.local_motion
        jumps = length(np.diff(channels.paths, axis=0)).max(axis=1) * subject.blocking[1:] * subject.blocking[:-1]
        message = "Stepped blocking; pops, freezes and slides are not judged until it is splined"
        yield Hit(
            None,
            span,
            int(np.argmax(jumps)) + 1,
            float(jumps.max()),
            message,
            tuple(channels.bones),
            0,
            is_note=True,
            is_fixable=False,
        )


def measure(subject: Subject, hit: Hit) -> float:
    """The greatest jump: a change of speed that is undone at the next sample."""
    if hit.kind == switches.PROP:
        return switches.prop_jump(subject, hit)
    if join := strips.join_at(subject, hit):
        return strip_joins.throw_cm(subject, join)
    channels, count = subject.local_motion, len(subject.motion)
    around = spans.clipped(spans.widened(hit.span, 3), count)
    steps = np.diff(channels.paths[around][:, [channels.bones.index(bone) for bone in hit.bones]], axis=0)
    if len(steps) < 3:
        return 0.0
    changes = discontinuities.speed_changes(steps)[spans.shifted(spans.widened(hit.span, 1), -around.start)]
    undone = -dot(changes[:-1], changes[1:]) / np.maximum(np.maximum(length(changes[:-1]), length(changes[1:])), TINY)
    return float(undone.max(initial=0))


CHECK = Check(
    id="pop",
    label="Pop",
    group="Time",
    traits=("glitch", "local_motion", "hidden_by_noise"),
    color=(0.98, 0.86, 0.1),
    finds="A bone that jumps: a spike that returns, a glitch of up to ten frames, or a step that lasts",
    method=(
        "Looks in each bone's own motion for a sudden speeding up that is undone at the next sample, and that is 2.5 "
        "times any other acceleration within 0.2 s. Turns under 2 degrees are ignored. The jump must also show in the "
        "world, above the changes of speed around it, so an impact or a take-off does not count. A bone that is off "
        "course for up to ten frames is one finding, and so is all that jumps together. In capture, a turn of 45 "
        "degrees in a thirtieth of a second on the trunk, or 90 on a limb, counts however rough the motion is, and "
        "so does a cut between two samples of a fast capture that is 8 times any acceleration near it. The "
        "value is how far the end of the bone's chain is thrown. Stepped blocking gets one note instead. So do, in "
        "hand-keyed motion, a twitch of several frames, a mouth or another small part that snaps between two holds, "
        "and a cut between the clips of one timeline. A jump at "
        "an IK/FK switch, a change of space or a keyed constraint names that as its cause, and so does that of an "
        "object that a constraint ties to the character."
    ),
    false_alarms="Cuts, teleports, and cartoon snaps of a single frame.",
    advice="Delete the stray keys of a spike or a glitch; spread a step over the frames around it; match a switch.",
    unit="cm",
    limit=0.8,
    profile_limits={"game": 2.0, "stylized": 3.0, "dataset": 0.6},
    limit_reason="About the least jump of a hand or foot that catches the eye in a full shot.",
    error_at=6.0,
    detect=detect,
    measure=measure,
    illustrate=illustration.trail,
    explained_by=("freeze", "jitter", "rest_pose", "invalid_value", "rotation_flip"),
)
