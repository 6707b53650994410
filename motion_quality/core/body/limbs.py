"""Finds limbs: chains with two long segments, which come in mirrored pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..math.arrays import TINY, Floats, length
from . import names
from .tree import Tree

MIN_LIMB_SPAN = 0.07  # of the body's span; a bird's legs are longer, though its wings make the span
MAX_SEGMENT_RATIO = 2.5  # between a limb's two long segments; a chibi's reach 1.6, a bird's 2
STRAIGHT_SHARE = 0.998  # chord over path; a joint that never bends more than 7 degrees only splits a segment
MAX_CHAIN_JOINTS = 16  # no limb's end lies further down its chain; keeps long tails cheap
UNEVEN_COST = 0.5  # per unit of difference between the segments
UNEVEN_MERGED_COST = 2.0  # higher, so that a stiff wrist does not make the hand part of the forearm
REMAINDER_COST = 0.25  # per unit of chain past the end: hands are short, so a long collarbone is no upper arm
NAMED_END_BONUS = 0.3  # of the limb's length: settles a near tie, and cannot overrule the proportions
GUESSED_TIP_COST = 0.3  # of the limb's length: a last bone's length is often an importer's guess
SAME_PLACE = 1e-4  # of a segment's length; joints this near each other are one
PAIR_MISMATCH = 0.2  # of a limb's length; markerless capture gives the two sides lengths this different


@dataclass(frozen=True)
class Limb:
    """Indices into `chain` mark the joints; the index past its end is the last bone's tip."""

    chain: tuple[int, ...]  # bones from the body to the limb's end
    upper: int  # hip or shoulder
    middle: int  # knee or elbow
    end: int  # ankle or wrist
    segments: tuple[float, float]

    @property
    def length(self) -> float:
        return sum(self.segments)

    @property
    def root(self) -> int:
        return self.chain[self.upper]

    @property
    def bones(self) -> tuple[int, ...]:
        """From the hip or shoulder down."""
        return self.chain[self.upper :]

    @property
    def end_bone(self) -> int:
        """The foot or hand, or the last bone of a limb that has none."""
        return self.chain[min(self.end, len(self.chain) - 1)]

    def joints(self, tree: Tree) -> Floats:
        return _joints(tree, self.chain)


Pair = tuple[Limb, Limb]


def _joints(tree: Tree, chain: Sequence[int]) -> Floats:
    """(poses, len(chain) + 1, 3)"""
    return np.concatenate([tree.heads[:, chain], tree.tips[:, chain[-1:]]], axis=1)


def fit(
    tree: Tree, bone_names: Sequence[str], chain: Sequence[int], upper: int | None = None, end: int | None = None
) -> Limb | None:
    """The chain's likeliest hip, knee and ankle. `upper` and `end` fix a joint that the user chose."""
    first = 0 if end is None else max(end - MAX_CHAIN_JOINTS, 0)
    joints = _joints(tree, chain)[:, : first + MAX_CHAIN_JOINTS + 1]
    chords = length(joints[:, :, None] - joints[:, None])
    usual = np.median(chords, axis=0)
    path = np.concatenate([[0], np.cumsum(np.diagonal(usual, 1))])
    # Pose by pose, since a rig may stretch.
    paths = np.pad(np.cumsum(np.diagonal(chords, 1, 1, 2), axis=1), ((0, 0), (1, 0)))
    is_straight = np.percentile(chords - STRAIGHT_SHARE * (paths[:, None] - paths[:, :, None]), 5, axis=0) >= 0
    is_straight |= np.eye(len(path), k=1, dtype=bool)
    is_chosen = upper is not None or end is not None

    best, best_rank = None, (False, -np.inf)
    for i, j, k in combinations(range(first, len(path)), 3):
        a, b = float(usual[i, j]), float(usual[j, k])
        if upper not in (None, i) or end not in (None, k) or min(a, b) < TINY:
            continue
        # Of joints in one place, the last starts a thigh or shin and the first a foot.
        if usual[i, i + 1] < SAME_PLACE * a and upper is None:
            continue
        fits = is_straight[i, j] and is_straight[j, k] and max(a, b) < MAX_SEGMENT_RATIO * min(a, b)
        if not fits and not is_chosen:
            continue
        score = a + b - abs(a - b) * (UNEVEN_MERGED_COST if k - i > 2 else UNEVEN_COST)
        score -= REMAINDER_COST * (path[-1] - path[k])
        if k == len(chain):
            score -= GUESSED_TIP_COST * (a + b)
        elif names.suggests(bone_names[chain[k]], names.FOOT | names.HAND):
            score += NAMED_END_BONUS * (a + b)
        if (fits, score - SAME_PLACE * a) > best_rank:
            best, best_rank = Limb(tuple(chain), i, j, k, (a, b)), (fits, score)
    return best


def candidates(tree: Tree, bone_names: Sequence[str]) -> list[Limb]:
    found: dict[int, Limb] = {}
    forks = [bone for bone in tree.members if len(tree.children[bone]) > 1]
    for start in [child for fork in forks for child in tree.children[fork]] or tree.members[:1]:
        if tree.reach[start] < MIN_LIMB_SPAN * tree.span:
            continue
        limb = fit(tree, bone_names, tree.main_chain(start))
        if limb and limb.length > MIN_LIMB_SPAN * tree.span:
            found[limb.root] = limb
    return list(found.values())


def pair_up(tree: Tree, limbs: list[Limb]) -> list[Pair]:
    """Mirrored pairs, the best matches first."""

    def mismatch(first: Limb, second: Limb) -> float:
        fork = tree.fork(first.root, second.root)
        if fork in (first.root, second.root):
            return np.inf
        sides = [(*limb.segments, depth(tree, limb.root)) for limb in (first, second)]
        differences = np.abs(np.subtract(sides[0], sides[1]))
        # An animator may shift a hip on its pelvis; at rest the two are alike.
        at_rest = [length(tree.rest[limb.root] - tree.rest[fork]) for limb in (first, second)]
        differences[2] = min(differences[2], abs(at_rest[0] - at_rest[1])) if all(at_rest) else differences[2]
        return float(differences.sum() / first.length)

    pairs: list[Pair] = []
    taken: set[int] = set()
    # A finger shares its tip with its arm, as a shin does with its leg, and must not take it first.
    is_part = {a: any(a is not b and a.chain[-1] == b.chain[-1] and a.length < b.length for b in limbs) for a in limbs}
    for first, second in sorted(
        combinations(limbs, 2), key=lambda pair: (any(map(is_part.get, pair)), mismatch(*pair))
    ):
        ends = {first.chain[-1], second.chain[-1]}
        if mismatch(first, second) < PAIR_MISMATCH and not ends & taken:
            pairs.append((first, second) if first.root < second.root else (second, first))
            taken |= ends
    roots = {limb.root for pair in pairs for limb in pair}
    return [pair for pair in pairs if not roots.intersection(tree.lineage(pair[0].root)[1:])]


def depth(tree: Tree, bone: int) -> float:
    """The path from the top of the body to the bone."""
    return float(tree.links[tree.lineage(bone)].sum())


def most_leglike(tree: Tree, bone_names: Sequence[str], pairs: list[Pair]) -> Pair | None:
    """Legs are long and start near the pelvis, where skeletons have their root."""
    longest = max((pair[0].length for pair in pairs), default=0.0)

    def score(pair: Pair) -> float:
        limb = pair[0]
        fork = tree.fork(limb.root, pair[1].root)
        return (limb.length - 2 * depth(tree, fork)) / longest + hint(limb, bone_names)

    return max(pairs, key=score, default=None)


def hint(limb: Limb, bone_names: Sequence[str]) -> int:
    """1 if the limb is named like a leg, -1 if like an arm, else 0."""
    own = [bone_names[bone] for bone in limb.chain[limb.upper : limb.end + 1]]
    if any(names.suggests(name, names.ARM) for name in own):
        return -1
    return int(any(names.suggests(name, names.LEG) for name in own))
