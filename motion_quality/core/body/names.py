"""What a bone's name suggests. Names only tip the balance; nothing depends on them."""

from __future__ import annotations

import re

FOOT = frozenset({"foot", "ankle"})
HAND = frozenset({"hand", "wrist"})
LEG = FOOT | {"leg", "thigh", "shin", "calf", "knee", "toe", "toes"}
ARM = frozenset({"arm", "forearm", "upperarm", "lowerarm", "elbow", "hand", "wrist", "wing", "fin", "front"})
TRUNK = frozenset({"hips", "pelvis", "spine", "chest", "neck", "head"})
HELPER = frozenset({"ik", "pole", "target", "ctrl", "control"})


def suggests(name: str, words: frozenset[str]) -> bool:
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.rpartition(":")[2])
    return any(re.sub("^(left|right)", "", part.lower()) in words for part in parts)
