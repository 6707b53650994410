"""Finds limbs: chains with two long segments or with one, which come in mirrored pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..math.arrays import TINY, Floats, Mask, length
from . import names
from .hierarchy import TWIN_SHARE
from .tree import Tree

SHORTEST_LIMB = 0.05  # of the body's extent; a dragon's legs are longer, though its wings make the extent
MAX_SEGMENT_RATIO = 3.5  # between a limb's two long segments; a chibi's reach 1.6, a stylized wolf's 3
STRAIGHT_SHARE = 0.998  # chord over path; a joint that never bends more than 7 degrees only splits a segment
MAX_CHAIN_JOINTS = 16  # no limb's end lies further down its chain; keeps long tails cheap
SAME_PLACE = 0.01  # of the length at hand, such as a limb's; places this near each other are one
PAIR_MISMATCH = 0.2  # of a limb's length; markerless capture gives the two sides lengths this different

# A reading of a chain scores its two segments' length, less these costs.
UNEVEN_COST = 0.5  # per unit of difference between the segments
UNEVEN_MERGED_COST = 2.0  # higher, so that a stiff wrist does not make the hand part of the forearm
REMAINDER_COST = 0.25  # per unit of chain outside them: hands, feet and collarbones are short
TIP_COST = 0.5  # per unit of a limb that ends at a bone's tip: most end in a hand or a foot
NAME_BONUS = 0.25  # of the chain's length, for each joint that is named so: one name tips a tie, and three decide


@dataclass(frozen=True)
class Limb:
    """Indices into `chain` mark the joints; the index past its end is the last bone's tip.

    A leg without a knee has its `middle` at its `upper`. A foot that floats under the body has its `end` there too.
    """

    chain: tuple[int, ...]  # bones from the body to the limb's end
    upper: int  # hip or shoulder
    middle: int  # knee or elbow
    end: int  # ankle or wrist
    segments: tuple[float, float]

    @property
    def length(self) -> float:
        return sum(self.segments)

    @property
    def is_straight(self) -> bool:
        """Whether it has no knee, and so reaches a place only by shifting."""
        return self.middle == self.upper

    @property
    def is_floating(self) -> bool:
        """Whether it is a foot without a leg."""
        return self.end == self.upper

    @property
    def root(self) -> int:
        return self.chain[self.upper]

    @property
    def bones(self) -> tuple[int, ...]:
        """The bones from the hip or shoulder down."""
        return self.chain[self.upper :]

    @property
    def end_bone(self) -> int:
        """The foot or hand, or the last bone of a limb that has none."""
        return self.chain[min(self.end, len(self.chain) - 1)]

    def joints(self, tree: Tree) -> Floats:
        """(poses, len(chain) + 1, 3) the chain's heads, then its tip."""
        return _joints(tree.heads, tree.tips, self.chain)

    def shape(self, tree: Tree) -> Floats:
        """The same joints in the poses that show the body's proportions."""
        return _joints(tree.shape, tree.shape_tips, self.chain)


Pair = tuple[Limb, Limb]


def _joints(heads: Floats, tips: Floats, chain: Sequence[int]) -> Floats:
    return np.concatenate([heads[:, chain], tips[:, chain[-1:]]], axis=1)


def _chords(joints: Floats) -> Floats:
    """(poses, J, J) the distances between (poses, J, 3) joints."""
    return length(joints[:, :, None] - joints[:, None])


def fit(
    tree: Tree,
    bone_names: Sequence[str],
    chain: Sequence[int],
    upper: int | None = None,
    end: int | None = None,
    first: int = 0,
) -> Limb | None:
    """The chain's likeliest hip, knee and ankle from `first` on. `upper` and `end` fix a joint that the user chose."""
    first = max(first, upper or 0, (end or 0) - MAX_CHAIN_JOINTS)
    count = first + MAX_CHAIN_JOINTS + 1
    usual = np.median(_chords(_joints(tree.shape, tree.shape_tips, chain)[:, :count]), axis=0)
    path = np.concatenate([[0], np.cumsum(np.diagonal(usual, 1))])
    whole = path[-2]
    seen = path[-1] if tree.skin else whole  # without a skin, the last bone's length is a guess
    chain_names = [bone_names[bone] for bone in chain][: len(path)]
    roles = [names.limb_joint(name) for name in chain_names]
    if 1 in roles and 2 not in roles:  # without a hand, the fingers start at the wrist
        onward = range(roles.index(1) + 1, len(roles))
        if finger := next(
            (at for at in onward if roles[at] is None and names.suggests(chain_names[at], names.FINGER)), 0
        ):
            roles[finger] = 2
    if 0 not in roles and 1 in roles[1:] and roles[roles.index(1) - 1] is None:  # as a plain "arm" above a forearm
        roles[roles.index(1) - 1] = 0
    named = tuple(roles.index(joint) if joint in roles else None for joint in range(3))
    is_rigid = _is_rigid(_chords(_joints(tree.heads, tree.tips, chain)[:, :count]), chain_names)
    is_chosen = upper is not None or end is not None

    best, best_rank = None, (False, -np.inf)
    for i, j, k in combinations(range(first, len(path)), 3):
        a, b = float(usual[i, j]), float(usual[j, k])
        if upper not in (None, i) or end not in (None, k) or min(a, b) < TINY:
            continue
        # Of joints in one place, the last starts a thigh or shin and the first a foot.
        if usual[i, i + 1] < SAME_PLACE * a and upper is None:
            continue
        fits = is_rigid[i, j] and is_rigid[j, k] and max(a, b) < MAX_SEGMENT_RATIO * min(a, b)
        if not fits and not is_chosen:
            continue
        score = a + b - abs(a - b) * (UNEVEN_MERGED_COST if k - i > 2 else UNEVEN_COST)
        score -= REMAINDER_COST * (max(seen - path[k], 0) + (0 if is_chosen else path[i]))
        score += NAME_BONUS * whole * sum(joint == said for joint, said in zip((i, j, k), named, strict=True))
        score -= NAME_BONUS * whole * (k == named[1])  # a shin or a forearm is no foot or hand
        if k == len(chain):
            score -= TIP_COST * (a + b)
        if (fits, score - SAME_PLACE * a) > best_rank:
            best, best_rank = Limb(tuple(chain), i, j, k, (a, b)), (fits, score)
    return best


def straight(tree: Tree, chain: Sequence[int], upper: int | None = None) -> Limb:
    """The chain as a limb of one segment: the bone at `upper`, or else its longest."""
    lengths = np.median(length(np.diff(_joints(tree.shape, tree.shape_tips, chain), axis=1)), axis=0)
    upper = int(np.argmax(lengths)) if upper is None else upper
    return Limb(tuple(chain), upper, upper, upper + 1, (0.0, max(float(lengths[upper]), TINY)))


def _is_rigid(chords: Floats, chain_names: Sequence[str]) -> Mask:
    """(J, J) whether the joints between two others only split a segment, from their (poses, J, J) distances."""
    # Pose by pose, since a rig may stretch.
    paths = np.pad(np.cumsum(np.diagonal(chords, 1, 1, 2), axis=1), ((0, 0), (1, 0)))
    is_rigid = np.percentile(chords - STRAIGHT_SHARE * (paths[:, None] - paths[:, :, None]), 5, axis=0) >= 0
    # A cartoon's limb may curve, but its twist bones are named as such, or after the segment's first bone.
    segment = np.arange(len(is_rigid))
    for at in range(1, min(len(chain_names), len(segment) - 1)):
        if names.splits_segment(chain_names[at], chain_names[at - 1]):
            segment[at] = segment[at - 1]
    is_rigid[:, 1:] |= segment[:, None] == segment[:-1]
    return is_rigid


def chain_from(tree: Tree, bone_names: Sequence[str], start: int) -> list[int]:
    """From the bone to an end of the body: through a named hand or foot if there is just one, else the longest way."""
    chain = tree.main_chain(start)
    ends, pending = list[int](), [start]
    while pending and len(ends) < 2:
        bone = pending.pop()
        if names.limb_joint(bone_names[bone]) == 2 and not names.suggests(bone_names[bone], names.TWIST):
            ends.append(bone)
        else:
            pending += tree.children[bone]
    if len(ends) != 1:
        return chain
    line = tree.lineage(ends[0])
    return line[line.index(start) : 0 : -1] + tree.main_chain(ends[0])


def candidates(tree: Tree, bone_names: Sequence[str]) -> list[Limb]:
    found: dict[int, Limb] = {}
    shortest = SHORTEST_LIMB * tree.extent
    forks = [bone for bone in tree.members if len(tree.children[bone]) > 1]
    for start in [child for fork in forks for child in tree.children[fork]] or tree.members[:1]:
        if tree.reach[start] < shortest or start in tree.unseen:
            continue
        chain = chain_from(tree, bone_names, start)
        limb = fit(tree, bone_names, chain) or straight(tree, chain)
        if limb.length > shortest and not names.rules_out_a_limb(bone_names[limb.root]):
            found[limb.root] = limb
    return list(found.values())


def pair_up(tree: Tree, bone_names: Sequence[str], limbs: list[Limb]) -> list[Pair]:
    """The limbs that mirror each other in their names or their proportions, in the skeleton's order."""
    matches = []
    for first, second in combinations(sorted(limbs, key=lambda limb: limb.root), 2):
        is_named = names.are_mirrored(bone_names[first.root], bone_names[second.root])
        if not is_named and abs(first.length - second.length) > PAIR_MISMATCH * first.length:
            continue
        if tree.fork(first.root, second.root) in (first.root, second.root):
            continue
        mismatch = _mismatch(tree, first, second)
        if tree.skin and mismatch > TWIN_SHARE:  # a modeled pair is alike, or else was mirrored by eye
            mismatch = max(_asymmetry(tree, first, second), TWIN_SHARE)
        if mismatch < PAIR_MISMATCH or is_named:
            matches.append(((not is_named, mismatch), (first, second)))
    pairs: list[Pair] = []
    for _, pair in sorted(matches, key=lambda match: match[0]):
        if not any(limb in taken for limb in pair for taken in pairs):
            pairs.append(pair)
    pairs = [_off_the_midline(tree, bone_names, pair) for pair in pairs]
    # Fingers, toes and a wing's feathers are pairs too, but parts of a limb.
    roots = {limb.root for pair in pairs for limb in pair}
    pairs = [pair for pair in pairs if not any(roots.intersection(tree.lineage(limb.root)[1:]) for limb in pair)]
    return sorted(pairs, key=lambda pair: pair[0].root)


def _mismatch(tree: Tree, first: Limb, second: Limb) -> float:
    """How much two limbs differ in their segments and in where they start, as a share of their length."""
    fork = tree.fork(first.root, second.root)
    offset = abs(depth(tree, first.root) - depth(tree, second.root))
    # An animator may shift a hip on its pelvis; at rest the two are alike.
    at_rest = [float(length(tree.rest[limb.root] - tree.rest[fork])) for limb in (first, second)]
    if all(at_rest):
        offset = min(offset, abs(at_rest[0] - at_rest[1]))
    return float(np.abs(np.subtract(first.segments, second.segments)).sum() + offset) / first.length


def _asymmetry(tree: Tree, first: Limb, second: Limb) -> float:
    """How far one limb lies from the other's mirror image at rest, as a share of its length."""
    fork = tree.shape[0, tree.fork(first.root, second.root)]
    one, other = (limb.shape(tree)[0, [limb.upper, limb.middle, limb.end]] - fork for limb in (first, second))
    # Characters are modeled facing along an axis.
    return min(float(length(one * mirror - other).max()) for mirror in 1 - 2 * np.eye(3)[:2]) / first.length


def _off_the_midline(tree: Tree, bone_names: Sequence[str], pair: Pair) -> Pair:
    """Two bones that start in one place are the pelvis or the collarbones, so the limbs start further on."""
    apart = np.median(length(tree.shape[:, pair[0].root] - tree.shape[:, pair[1].root]))
    if apart > SAME_PLACE * pair[0].length:
        return pair
    first, second = (fit(tree, bone_names, limb.chain, first=limb.upper + 1) for limb in pair)
    return (first, second) if first and second else pair


def depth(tree: Tree, bone: int) -> float:
    """The length of the path from the top of the body to the bone."""
    return float(tree.links[tree.lineage(bone)].sum())


def is_named(limb: Limb, bone_names: Sequence[str], words: frozenset[str]) -> bool:
    return any(names.suggests(bone_names[bone], words) for bone in limb.chain[limb.upper : limb.end + 1])
