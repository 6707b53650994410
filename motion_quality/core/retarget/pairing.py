"""Says which bone of the source each bone of the character follows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..body.limbs import Limb
from ..compare.pairing import by_name
from ..config.settings import unknown_name
from ..data.errors import InputError
from ..math.arrays import TINY, Floats, length
from .build import Build, Finger

FEWEST_FINGERS = 3  # a capture with fewer only marks which way its hand lies


@dataclass(frozen=True)
class Link:
    """A bone turns as one of the source does, or as the place between that and the next."""

    source: int
    onward: int
    share: float = 0.0  # of the way to `onward`

    @property
    def nearest(self) -> int:
        return self.onward if self.share > 0.5 else self.source


Links = dict[int, Link]  # by the character's bone


def require_alike(source: Build, target: Build) -> None:
    """Raises InputError unless the two are people, or creatures of one build."""
    kinds = [_kind(build) for build in (source, target)]
    if kinds[0] != kinds[1]:
        raise InputError(
            f"The bodies cannot be paired: '{source.subject.clip.armature}' has {kinds[0]}, and "
            f"'{target.subject.clip.armature}' has {kinds[1]}. If that is wrong, name the feet in its settings"
        )
    if not source.legs and min(len(build.subject.body.spine) for build in (source, target)) < 2:
        raise InputError("The bodies cannot be paired: neither legs nor a spine were found")


def _kind(build: Build) -> str:
    count = len(build.subject.body.legs)
    if count == 2:
        return "two legs under an upright trunk" if build.is_upright else "two legs under a level trunk"
    return {0: "no legs", 1: "one leg"}.get(count, f"{count} legs")


def find(source: Build, target: Build) -> Links:
    """Pairs the spines, limbs, fingers and tails by their roles, and what hangs from those by name."""
    links = _of_spine(source, target) | _along(source, source.tail, target, target.tail)
    for one, other in zip(source.legs, target.legs, strict=True):
        ends = (leg.foot if leg.has_ankle else None for leg in (one, other))
        is_plain = source.is_upright and all(leg.foot == leg.limb.end_bone for leg in (one, other))
        links |= _of_limb(source, one.limb, target, other.limb, is_plain, *ends)
        if one.toe is not None and other.toe is not None:
            links[other.toe] = Link(one.toe, one.toe)
    for side, (first, second) in enumerate(zip(source.arms, target.arms, strict=False)):
        ends = (arm.end_bone if arm.end < len(arm.chain) else None for arm in (first, second))
        links |= _of_limb(source, first, target, second, source.is_upright, *ends)
        links |= _of_fingers(source.fingers[side], target.fingers[side])
        collars = [build.subject.body.tree.parents[arm.root] for build, arm in ((source, first), (target, second))]
        if collars[0] not in source.subject.body.spine and collars[1] not in target.subject.body.spine:
            links[collars[1]] = Link(collars[0], collars[0])
    named, trees = by_name(source.subject), (source.subject.body.tree, target.subject.body.tree)
    for name, bone in by_name(target.subject).items():
        above = links.get(trees[1].parents[bone])
        if bone not in links and name in named and above and above.nearest == trees[0].parents[named[name]]:
            links[bone] = Link(named[name], named[name])
    return links


def corrected(links: Links, source: Build, target: Build, pairs: Mapping[str, str]) -> Links:
    """Applies the user's pairs, which are source bones by the character's. An empty name follows nothing."""
    links, sources, targets = dict(links), source.subject.clip.skeleton.names, target.subject.clip.skeleton.names
    for name, other in pairs.items():
        if name not in targets:
            raise unknown_name("bone of the character", name, targets)
        if other and other not in sources:
            raise unknown_name("bone of the source", other, sources)
        if (bone := targets.index(name)) not in target.subject.body.tree.members:
            raise InputError(f"'{name}' is no part of the body; pair the deforming bone that it moves")
        links.pop(bone, None)
        if other:
            links[bone] = Link(sources.index(other), sources.index(other))
    return links


def _of_spine(source: Build, target: Build) -> Links:
    """The pelvis, the chest and the head follow their like, and the bones between them share the difference."""
    (first, one), (second, other) = ((b.spine, b.spine.index(b.chest)) for b in (source, target))
    neck = _along(source, first[one:], target, second[other:], is_pinned=True)
    back = _along(source, first[: one + 1], target, second[: other + 1], is_pinned=True)
    return neck | back


def _of_limb(
    source: Build, first: Limb, target: Build, second: Limb, is_plain: bool, end: int | None, other_end: int | None
) -> Links:
    """`is_plain` limbs are a person's, whose two segments match. The ends are the hands or feet, if any."""
    bones, others = (
        limb.bones[: None if last is None else limb.bones.index(last)]
        for limb, last in ((first, end), (second, other_end))
    )
    if is_plain and bones:
        lower = first.chain[first.middle]
        is_lower = [not second.is_straight and second.upper + at >= second.middle for at in range(len(others))]
        links = {bone: Link(*[lower if low else first.root] * 2) for bone, low in zip(others, is_lower, strict=True)}
    else:
        links = _along(source, bones, target, others)
    return links if end is None or other_end is None else links | {other_end: Link(end, end)}


def _of_fingers(fingers: list[Finger], others: list[Finger]) -> Links:
    """A hand with fewer fingers takes them evenly from the index to the little one."""
    if len(fingers) < FEWEST_FINGERS or not others:
        return {}
    chosen = [0, *np.linspace(1, len(fingers) - 1, len(others) - 1).round().astype(int)]
    return {
        bone: Link(phalanx, phalanx)
        for finger, at in zip(others, chosen, strict=True)
        for bone, phalanx in zip(finger, fingers[at], strict=False)
    }


def _along(source: Build, bones: Sequence[int], target: Build, others: Sequence[int], is_pinned: bool = False) -> Links:
    """Pairs two chains by how far along them each bone lies. `is_pinned` pairs their first and last bones."""
    if not bones or len(bones) == len(others):
        return {other: Link(bone, bone) for bone, other in zip(bones, others, strict=False)}
    places = np.interp(_middles(target, others, is_pinned), _middles(source, bones, is_pinned), np.arange(len(bones)))
    return {
        other: Link(bones[int(place)], bones[int(np.ceil(place))], float(place % 1))
        for other, place in zip(others, places, strict=True)
    }


def _middles(build: Build, chain: Sequence[int], is_pinned: bool) -> Floats:
    """Returns where each bone's middle lies along the chain, from 0 to 1."""
    if not chain:
        return np.zeros(0)
    tree = build.subject.body.tree
    last = tree.links[tree.children[chain[-1]]].max(initial=float(length(tree.local_tips[chain[-1]])))
    sizes = np.append(
        length(np.diff(build.standing.positions[0, list(chain)], axis=0)), last * build.subject.body.scale
    )
    middles = np.cumsum(sizes + TINY) - sizes / 2
    return (middles - middles[0]) / max(np.ptp(middles), TINY) if is_pinned else middles / (sizes.sum() + TINY)
