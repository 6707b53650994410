"""What a bone's name says, in the conventions of Mixamo, Unreal, Unity, VRM, Rigify, Biped, SMPL and capture."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise

# A limb's three joints. "Leg", "arm", "hip" and "shoulder" are left out, as conventions disagree on them.
THIGH = frozenset({"thigh", "femur", "upleg", "upperleg", "legupper"})
SHIN = frozenset({"shin", "calf", "knee", "tibia", "lowleg", "lowerleg", "leglower"})
FOOT = frozenset({"foot", "feet", "ankle"})
UPPER_ARM = frozenset({"upperarm", "uparm", "armupper", "humerus"})
FOREARM = frozenset({"forearm", "lowerarm", "lowarm", "armlower", "elbow", "radius"})
HAND = frozenset({"hand", "wrist"})
FINGER = frozenset({"finger", "thumb", "index", "middle", "ring", "pinky"})
LIMB_JOINTS = (THIGH | UPPER_ARM, SHIN | FOREARM, FOOT | HAND)

LEG = THIGH | SHIN | FOOT | {"leg", "toe", "toes"}
WING = frozenset({"wing", "fin", "flipper"})
ARM = UPPER_ARM | FOREARM | HAND | WING | {"arm"}
FRONT = frozenset({"front"})
HEAD = frozenset({"head"})
FACE = frozenset({"jaw", "chin", "tongue", "mouth", "nose"})
TRUNK = HEAD | {"hips", "pelvis", "spine", "chest", "neck"}
APPENDAGE = frozenset({"tail", "horn", "hair", "skirt", "cape", "eyebrow", "wheel"})
TWIST = frozenset({"twist", "roll"})
END = frozenset({"end", "nub", "leaf", "site"})  # a bone that only marks where its parent ends
HELPER = frozenset({"ik", "pole", "target", "ctrl", "control"})

_SIDES = ("left", "right", "l", "r")


@lru_cache(maxsize=4096)
def _split(name: str) -> tuple[str, ...]:
    """Its words and numbers in lower case, without the namespace."""
    return tuple(map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name.rpartition(":")[2])))


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    """Its words, also joined in twos ("UpLeg") and without a side that is written onto them ("lfoot")."""
    parts = _split(name)
    words = [*parts, *(first + second for first, second in pairwise(parts))]
    return frozenset(word.removeprefix(side) for word in words for side in ("", *_SIDES))


def suggests(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(_words(name))


def limb_joint(name: str) -> int | None:
    """0 for a thigh or upper arm, 1 for a shin or forearm, 2 for a foot or hand."""
    return next((joint for joint in (2, 1, 0) if suggests(name, LIMB_JOINTS[joint])), None)


def rules_out_a_limb(name: str) -> bool:
    is_other_part = suggests(name, APPENDAGE | {"spine", "neck", "palm"} | (FINGER - {"middle"}))
    return is_other_part and not suggests(name, LEG | ARM)


def splits_segment(name: str, parent: str) -> bool:
    """Whether the bone is named as a twist bone, or as a further part of its parent, as "thigh.001" is."""
    own, other = ([part for part in _split(each) if not part.isdigit()] for each in (name, parent))
    return suggests(name, TWIST) or (own == other and limb_joint(name) in (0, 1))


def are_mirrored(first: str, second: str) -> bool:
    """Whether the two differ only in their side."""
    own, other = ([part for part in _split(name) if part not in _SIDES] for name in (first, second))
    return own == other and _split(first) != _split(second)
