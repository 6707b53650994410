"""Names the NLA strip behind a jump or a slide."""

from __future__ import annotations

from collections.abc import Iterator

from ..data.hit import Cause
from ..math import spans
from ..measures import strip_joins
from ..measures.strip_joins import Join
from ..subject import Subject
from .base import Hit

KIND = "strip"
CAUSE = Cause(KIND, ("pop", "foot_slide", "floating", "ground_penetration"))


def with_throws(subject: Subject, pops: list[Hit]) -> list[Hit]:
    """Returns the pops, with one hit in place of those at each join that throws the body back."""
    hits = list(pops)
    for join in subject.cached(strip_joins.find):
        if not strip_joins.is_thrown(subject, join):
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


def glides(subject: Subject, slides: list[Hit]) -> Iterator[Hit]:
    """Yields one hit for each blend in which the feet slide. It leads those slides."""
    for join in subject.cached(strip_joins.find):
        within = [hit for hit in slides if 2 * spans.shared(hit.span, join.span) >= spans.size(hit.span)]
        if join.is_blend and within:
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


def join_at(subject: Subject, hit: Hit) -> Join | None:
    joins = subject.cached(strip_joins.find) if hit.kind == KIND else ()
    return next((join for join in joins if join.span == hit.span), None)
