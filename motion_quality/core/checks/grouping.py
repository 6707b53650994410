"""Joins the hits of one defect that shows on several bones."""

from __future__ import annotations

from dataclasses import replace

from ..math import spans
from ..subject import Subject
from .base import Hit

SAME_TIME_SHARE = 0.6  # hits that share this much of their joint span happened together
BRIEF_SAMPLES = 16  # the widest that a filtered jump gets, even at 240 Hz
WHOLE_BODY_SHARE = 0.5  # a defect on this many of the spine's and limbs' bones is the whole body's
WHOLE_BODY_BONES = 6  # and on at least this many


def one_per_defect(subject: Subject, hits: list[Hit]) -> list[Hit]:
    """Simultaneous hits along a chain, as when an IK target shakes, go to the bone that moves most."""
    joined = []
    for together in _simultaneous(hits):
        if is_whole_body(subject, together):
            joined.append(replace(_merged(together), bone=None))
            continue
        bones = {hit.bone for hit in together}
        chains: dict[int, list[Hit]] = {}
        for hit in together:
            assert hit.bone is not None
            chains.setdefault(_top_of_chain(subject, hit.bone, bones), []).append(hit)
        joined += map(_merged, chains.values())
    return joined


def is_whole_body(subject: Subject, hits: list[Hit]) -> bool:
    main = set(subject.body.main_bones)
    return len(main.intersection(hit.bone for hit in hits)) >= max(WHOLE_BODY_SHARE * len(main), WHOLE_BODY_BONES)


def _top_of_chain(subject: Subject, bone: int, hit_bones: set[int | None]) -> int:
    """The highest hit bone above this one, passing no bone that was not hit but a limb's twist bones."""
    body = subject.body
    own_limb = next((limb.bones for limb in body.limbs if bone in limb.bones), ())
    for above in subject.motion.lineage(bone)[1:]:
        if above in hit_bones:
            bone = above
        elif above not in own_limb:
            break
    return bone


def _simultaneous(hits: list[Hit]) -> list[list[Hit]]:
    closed: list[list[Hit]] = []
    running: list[list[Hit]] = []
    for hit in sorted(hits, key=lambda each: (each.span.start, -each.span.stop)):
        closed += [group for group in running if group[0].span.stop <= hit.span.start]
        running = [group for group in running if group[0].span.stop > hit.span.start]
        group = next((group for group in running if _coincide(group[0], hit)), None)
        if group is None:
            running.append([hit])
        else:
            group.append(hit)
    return closed + running


def _coincide(first: Hit, second: Hit) -> bool:
    # A filter spreads one jump over more samples on some bones than on others.
    sizes = [spans.size(first.span), spans.size(second.span)]
    whole = (
        min(sizes)
        if first.is_sudden and max(sizes) <= BRIEF_SAMPLES
        else spans.size(spans.hull((first.span, second.span)))
    )
    return spans.shared(first.span, second.span) >= SAME_TIME_SHARE * whole


def _merged(hits: list[Hit]) -> Hit:
    bones = tuple(sorted({bone for hit in hits for bone in hit.bones}))
    return replace(max(hits, key=lambda hit: hit.value), span=spans.hull(hit.span for hit in hits), bones=bones)
