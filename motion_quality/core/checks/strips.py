"""Names the NLA strip behind a jump or a slide."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..data.hit import Cause
from ..math import spans
from ..measures import strip_joins
from ..measures.strip_joins import Join
from ..subject import Subject
from .base import Hit

OUT_OF_STEP_CM = 10.0  # less is the sway of an idle against a walk
KIND = "strip"
CAUSE = Cause(KIND, ("pop", "foot_slide", "floating", "ground_penetration"))


def with_throws(subject: Subject, pops: list[Hit]) -> list[Hit]:
    """Returns the pops, with one hit in place of those at each join that throws the body back."""
    hits = list(pops)
    for join in subject.cached(strip_joins.find):
        if not strip_joins.is_thrown(subject, join):
            hits = [_with_signs(subject, join, hit) for hit in hits]
            continue
        symptoms = [hit for hit in hits if spans.shared(hit.span, join.span) and not hit.cause]
        throw, name = strip_joins.throw_cm(subject, join), strip_joins.described(subject.clip.strips, join)
        is_listing = not strip_joins.is_meant_to_join(subject, join) and all(hit.is_note for hit in symptoms)
        hits = [hit for hit in hits if hit not in symptoms or not hit.is_sudden]
        hits.append(
            Hit(
                bone=None,
                span=join.span,
                worst=join.span.stop - 1,
                value=throw,
                message=f"{name} {'drags' if join.is_blend else 'throws'} the body back by {throw:.0f} cm",
                bones=tuple(subject.local_motion.bones),
                is_sudden=True,
                is_note=is_listing,
                kind=KIND,
                cause=CAUSE,
            )
        )
    return hits


def _with_signs(subject: Subject, join: Join, pop: Hit) -> Hit:
    """Names a blend as the cause of a pop within it, if its strips have quaternions of opposite sign."""
    strips = subject.clip.strips
    opposed = strips[join.outgoing].negated ^ strips[join.incoming].negated
    if not (opposed and join.is_blend and join.span.start < pop.worst < join.span.stop - 1) or pop.cause:
        return pop
    bone = subject.clip.skeleton.names[pop.bone or 0]
    message = (
        f"{strip_joins.described(strips, join)} turns '{bone if bone in opposed else min(opposed)}' the long way round"
    )
    return replace(pop, message=message, kind=KIND, cause=CAUSE)


def glides(subject: Subject, slides: list[Hit]) -> Iterator[Hit]:
    """Yields one hit for each blend in which the feet slide. It leads those slides.

    A blend spoils most of the steps in it. One slide among many steps is in a strip's own action.
    """
    for join in subject.cached(strip_joins.find):
        within = [hit for hit in slides if 2 * spans.shared(hit.span, join.span) >= spans.size(hit.span)]
        steps = sum(2 * spans.shared(step.span, join.span) >= spans.size(step.span) for step in subject.footfalls)
        if join.is_blend and within and 2 * len(within) >= steps:
            worst = max(within, key=lambda hit: hit.value)
            yield Hit(
                bone=None,
                span=join.span,
                worst=worst.worst,
                value=worst.value,
                message=f"{strip_joins.described(subject.clip.strips, join)} slides the feet by {worst.value:.1f} cm",
                bones=tuple(leg.foot for leg in subject.body.legs),
                is_mild=worst.is_mild,
                confidence=max(hit.confidence for hit in within),
                kind=KIND,
                cause=CAUSE,
            )


def in_strip(hit: Hit, span: slice) -> Hit:
    """Returns a slide of these samples alone as one of the whole clip, where a fix would take another ground speed."""
    message = f"{hit.message}; fix it in the strip's own action"
    rows = spans.shifted(hit.span, span.start)
    return replace(hit, span=rows, worst=hit.worst + span.start, message=message, is_fixable=False)


def out_of_step(subject: Subject) -> Iterator[Hit]:
    """Yields one hit for each blend between gaits in place that are on different feet."""
    for join in subject.cached(strip_joins.find):
        if (lost := strip_joins.out_of_step_cm(subject, join)) > OUT_OF_STEP_CM:
            name = strip_joins.described(subject.clip.strips, join)
            yield Hit(
                bone=None,
                span=join.span,
                worst=(join.span.start + join.span.stop) // 2,
                value=lost,
                message=f"{name} mixes gaits on different feet, and loses {lost:.0f} cm of the stride",
                bones=tuple(leg.foot for leg in subject.body.legs),
                is_mild=True,
                kind=KIND,
                cause=CAUSE,
            )


def join_at(subject: Subject, hit: Hit) -> Join | None:
    joins = subject.cached(strip_joins.find) if hit.kind == KIND else ()
    return next((join for join in joins if join.span == hit.span), None)
