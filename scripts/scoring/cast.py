"""Writes the cast: for each character a sound clip, and one clip for each defect at a random place and size."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np

from example import character, creatures, defects, gait
from example.bvh import bvh_text
from example.gait import Bones, Nudge, Walk
from motion_quality.core.math import quaternion

from . import labels
from .labels import Label

ACTION = "take_{}"  # a name must not give its defect away
SECONDS = 6.0
SENSOR_NOISE_DEG = 0.02  # of a good optical capture
KEY_EVERY = 3  # frames between an animator's keys
# Each defect is drawn from a range that anyone would see. Lengths are shares of the figure's height.
SLIDE, DIP, HOVER = (0.04, 0.1), (0.05, 0.3), (0.05, 0.15)
POP_DEG, JITTER_DEG, FREEZE_S = (20, 45), (2, 4), (0.15, 0.3)


@dataclass(frozen=True)
class Member:
    bones: Bones
    move: Callable[[float, float, Mapping[str, Nudge]], Walk]  # takes the rate, the seconds, and nudges of the feet
    rate: float = 30
    is_captured: bool = False
    is_hand_keyed: bool = False
    is_skinned: bool = True  # those that are not are written as BVH
    foot: str = "Foot.L|Toe.L"  # the bones that the nudge "L" moves; empty for none
    shaken: str = "Forearm.R|Hand.R"  # the first of these bones jitters, which shows on any of them
    popped: str = "Head"


CAST = {
    "captured": Member(gait.BONES, gait.walk, 60, is_captured=True, is_skinned=False),
    "skinned": Member(gait.BONES, gait.walk, is_captured=True),
    "hand_keyed": Member(gait.BONES, gait.walk, is_hand_keyed=True),
    "short_legged": Member(creatures.DWARF, creatures.waddle, is_hand_keyed=True),
    "four_legged": Member(creatures.DOG, creatures.prowl, shaken="Neck|Head"),
    "legless": Member(creatures.SNAKE, creatures.slither, is_hand_keyed=True, foot="", shaken="Neck|Head"),
}


@dataclass(frozen=True)
class Take:
    check: str  # empty for the sound one
    walk: Walk
    seconds: tuple[float, float] = (0, 0)
    bones: str = ""
    size: str = ""


def write(folder: Path, names: Sequence[str], seed: int) -> None:
    """Writes these members' files and their labels. This replaces Blender's open scene."""
    rows = []
    for name in names:
        member = CAST[name]
        takes = list(_takes(member, np.random.default_rng([seed, list(CAST).index(name)])))
        if member.is_skinned:
            _write_blend(folder / f"{name}.blend", member, takes)
        for number, take in enumerate(takes):
            file, action = f"{name}.blend", ACTION.format(number)
            if not member.is_skinned:
                file = f"{name}/{action}.bvh"
                (folder / name).mkdir(exist_ok=True)
                (folder / file).write_text(bvh_text(take.walk, member.bones), encoding="utf-8")
            rows.append(sound := Label(file=file, action=action, verdict=labels.SOUND))
            if take.check:
                start, end = (1 + round(time * member.rate) for time in take.seconds)
                defect = replace(sound, check=take.check, bone=take.bones, verdict="real", cause=take.size)
                rows.append(replace(defect, frame_start=start, frame_end=end))
    labels.write(folder, rows)


def _takes(member: Member, random: np.random.Generator) -> Iterator[Take]:
    height = float(member.bones.tails[:, 2].max())

    def moved(nudges: Mapping[str, Nudge]) -> Walk:
        """The member's motion in a random direction."""
        walk = member.move(member.rate, SECONDS, nudges)
        heading = quaternion.from_rotation_vector(gait.Z * random.uniform(-np.pi, np.pi))
        noise = random.normal(0, np.radians(SENSOR_NOISE_DEG) * member.is_captured, (*walk.turns.shape[:2], 3))
        turns = quaternion.multiply(walk.turns, quaternion.from_rotation_vector(noise))
        turns[:, 0] = quaternion.multiply(heading, turns[:, 0])
        return replace(walk, root=quaternion.rotate(heading, walk.root), turns=turns)

    def drawn(sizes: tuple[float, float]) -> tuple[float, float]:
        """A start in seconds, and a size."""
        return random.uniform(1.5, SECONDS - 2.5), random.uniform(*sizes)

    yield Take("", moved({}))
    if member.foot:
        step, share = int(random.integers(1, 4)), random.uniform(*SLIDE)
        start, end = (gait.strike("L", step) + time for time in defects.SLIDE_S)
        walk = moved({"L": defects.slide("L", step, share * height)})
        yield Take("foot_slide", walk, (start, end), member.foot, f"{share:.0%} of the height")
    for check, sizes, sign in (("ground_penetration", DIP, -1), ("floating", HOVER, 1)):
        start, share = drawn(sizes)
        walk = defects.raised(moved({}), start, start + 1, sign * share * height, blend=0.4)
        yield Take(check, walk, (start - 0.4, start + 1.4), size=f"{share:.0%} of the height")
    start, degrees = drawn(POP_DEG)
    walk = defects.spiked(moved({}), member.popped, start, degrees)
    yield Take("pop", walk, (start, start), member.popped, f"{degrees:.0f} degrees")
    start, degrees = drawn(JITTER_DEG)
    walk = defects.shaken(moved({}), member.shaken.split("|")[0], start, start + 1, degrees, random.integers(2**32))
    yield Take("jitter", walk, (start, start + 1), member.shaken, f"{degrees:.1f} degrees")
    if not member.is_hand_keyed:  # an animator's hold is meant
        start, seconds = drawn(FREEZE_S)
        walk = defects.frozen(moved({}), start, start + seconds)
        yield Take("freeze", walk, (start, start + seconds), size=f"{seconds:.2f} s")


def _write_blend(path: Path, member: Member, takes: list[Take]) -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    rig = character.rig(takes[0].walk, path.stem)
    character.skin(rig, member.bones)
    assert rig.animation_data and rig.animation_data.action
    bpy.data.actions.remove(rig.animation_data.action)
    for number, take in enumerate(takes):
        walk, rows = take.walk, np.arange(len(take.walk.root))
        if member.is_hand_keyed:
            start, end = (round(time * member.rate) for time in take.seconds)
            is_spoiled = (rows >= start - 1) & (rows <= end + 1) & (take.check in ("pop", "jitter"))
            rows = rows[(rows % KEY_EVERY == 0) | is_spoiled]
        rig.animation_data.action = None
        character.animate(rig, replace(walk, root=walk.root[rows], turns=walk.turns[rows]), rows + 1.0)
        action = rig.animation_data.action
        assert action
        action.name, action.use_fake_user = ACTION.format(number), True
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
