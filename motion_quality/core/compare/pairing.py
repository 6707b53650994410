"""Pairs the bones of the candidate with those of the reference."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.humanoid import toes_direction
from ..body.limbs import Limb
from ..data.errors import InputError
from ..math.arrays import UP, dot
from ..subject import Subject

NAMED_SHARE = 0.8  # of the spine's and limbs' bones must share their names, for names to be trusted
MOST_NAMED = 4  # of the bones that are left out


@dataclass(frozen=True)
class Pairing:
    reference: list[int]
    candidate: list[int]
    notes: tuple[str, ...]


def pair(reference: Subject, candidate: Subject) -> Pairing:
    named = [by_name(subject) for subject in (reference, candidate)]
    main = [name for name, bone in named[0].items() if bone in reference.body.main_bones]
    is_named = sum(name in named[1] for name in main) >= NAMED_SHARE * len(main)
    first, second = named if is_named else (_by_role(reference), _by_role(candidate))
    shared = [key for key in second if key in first]
    if not is_named and len(shared) < 3:
        raise InputError("The two skeletons share neither bone names nor limbs")
    bones = [first[key] for key in shared], [second[key] for key in shared]
    notes = [] if is_named else ["The skeletons differ, so their joints are matched by role"]
    for role, subject, paired in zip(("reference", "candidate"), (reference, candidate), bones, strict=True):
        if left := [subject.clip.skeleton.names[bone] for bone in subject.body.tree.members if bone not in paired]:
            more = f" and {len(left) - MOST_NAMED} more" if len(left) > MOST_NAMED else ""
            notes.append(f"Not compared, as only the {role} has them: {', '.join(left[:MOST_NAMED])}{more}")
    return Pairing(*bones, tuple(notes))


def by_name(subject: Subject) -> dict[str, int]:
    """Pairs bones by name, allowing for the prefixes and the replaced characters that exporters bring."""
    names = subject.clip.skeleton.names
    plain = {
        bone: "".join(filter(str.isalnum, names[bone].rpartition(":")[2].lower())) for bone in subject.body.tree.members
    }
    is_distinct = len(set(plain.values())) == len(plain)
    return {key if is_distinct else names[bone]: bone for bone, key in plain.items()}


def _by_role(subject: Subject) -> dict[str, int]:
    body, roles = subject.body, {"pelvis": subject.body.spine[0]}
    if len(body.spine) > 1:
        roles["head"] = body.spine[-1]
    toes = {leg.limb: leg.toe for leg in body.legs}
    for at in range(0, len(body.limbs) - 1, 2):
        kind = "arm" if body.limbs[at] in body.arms else f"leg {at}"
        for side, limb in zip(("left", "right"), _left_first(subject, *body.limbs[at : at + 2]), strict=True):
            joints = {"root": limb.root, "middle": limb.chain[limb.middle], "toe": toes.get(limb)}
            joints["end"] = limb.end_bone if limb.end < len(limb.chain) else None
            roles |= {f"{side} {kind} {joint}": bone for joint, bone in joints.items() if bone is not None}
    return roles


def _left_first(subject: Subject, first: Limb, second: Limb) -> tuple[Limb, Limb]:
    at, body = subject.motion.positions, subject.body
    if len(body.legs) > 2:
        ahead = at[:, body.legs[2].limb.root] - at[:, body.legs[0].limb.root]
    elif len(body.legs) == 2:
        ahead = toes_direction(subject, 0) + toes_direction(subject, 1)
    else:
        return first, second
    is_left = np.median(dot(at[:, first.root] - at[:, second.root], np.cross(UP, ahead))) > 0
    return (first, second) if is_left else (second, first)
