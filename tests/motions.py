"""Sound motions other than the example's walk, made from where the hips, ankles and wrists are. Meters, Z up."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

import skeletons
from example import gait
from example.gait import X, Y, Z, ease
from motion_quality.core.data.clip import Clip, Skeleton
from motion_quality.core.data.scenery import Path, Scenery, Skin
from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import dot, length, unit

PERSON = skeletons.person()
ANKLE = 0.08
GRAVITY = 9.81


def clock(seconds, rate=30):
    return np.arange(round(seconds * rate) + 1) / rate


def posed(bones, times, root, limbs, turn=None):
    """The skeleton moved rigidly with its root, with each (upper, lower, end bone) reaching a target by IK.

    `limbs` maps those names to the end's (N, 3) target, the direction of the bend, and the end's rotation or None.
    """
    names, count = list(bones), len(times)
    parents = tuple(names.index(bone[0]) if bone[0] else -1 for bone in bones.values())
    heads, tails = (np.array([bone[at] for bone in bones.values()]) for at in (1, 2))
    world = np.tile(quaternion.IDENTITY, (count, len(names), 1))
    positions, reached = np.zeros((count, len(names), 3)), {}
    for bone, parent in enumerate(parents):
        if parent < 0:
            positions[:, bone], world[:, bone] = root, quaternion.IDENTITY if turn is None else turn
            continue
        positions[:, bone] = positions[:, parent] + quaternion.rotate(world[:, parent], heads[bone] - heads[parent])
        for chain, (target, bend, end_turn) in limbs.items():
            if chain[0] == names[bone]:
                upper, lower, end = map(names.index, chain)
                first, second = heads[lower] - heads[upper], heads[end] - heads[lower]
                middle = _middle(positions[:, bone], target, length(first), length(second), bend)
                reached[upper] = quaternion.between(unit(first), unit(middle - positions[:, bone]))
                reached[lower] = quaternion.between(unit(second), unit(target - middle))
                reached[end] = quaternion.IDENTITY if end_turn is None else end_turn
        world[:, bone] = reached.get(bone, world[:, parent])
    skeleton = Skeleton(tuple(names), parents, heads, tails - heads, (True,) * len(names))
    rate = round(1 / (times[1] - times[0]))
    return Clip("Rig", "Motion", skeleton, float(rate), np.arange(1.0, count + 1), positions, world, "Z")


def _middle(start, end, first, second, bend):
    line, reach = unit(end - start), np.minimum(length(end - start), first + second - 1e-6)
    along = (first**2 - second**2 + reach**2) / (2 * reach)
    aside = unit(bend - dot(line, bend)[:, None] * line)
    return start + line * along[:, None] + aside * np.sqrt(np.maximum(first**2 - along**2, 0))[:, None]


def person(times, hips, ankles, wrists=None, pitches=None):
    """`ankles`, `wrists` and the feet's `pitches` are by side. Without wrists, the arms hang."""
    limbs = {}
    for side, sign in gait.SIDES.items():
        turn = gait.about(X, pitches[side]) if pitches and side in pitches else None
        limbs[f"Thigh.{side}", f"Shin.{side}", f"Foot.{side}"] = ankles[side], -Y, turn
        wrist = wrists[side] if wrists else hips + np.array([0.25 * sign, -0.05, -0.03])
        hand = gait.about(Y, np.full(len(times), sign * np.pi / 2 * (-1 if wrists else 1)))
        limbs[f"UpperArm.{side}", f"Forearm.{side}", f"Hand.{side}"] = wrist, Y, hand
    return posed(PERSON, times, hips, limbs)


def steps(times, plants, lift=0.08):
    """A foot's (N, 3) path through (first second, last second, place) plants."""
    path = np.tile(np.array(plants[0][2], float), (len(times), 1))
    for (_, off, start), (on, _, end) in pairwise(plants):
        rise, swing = np.subtract(end, start)[2], np.clip((times - off) / (on - off), 0, 1)
        path += np.outer(ease(swing, 0, 1), np.subtract(end, start) * (X + Y))
        path += np.outer(rise * (ease(swing, 0, 0.6) if rise > 0 else ease(swing, 0.4, 1)), Z)
        path += np.outer(lift * np.sin(np.pi * swing), Z)
    return path


def gait_plants(side, count, period, stance, stride, levels=None):
    """Footfalls of a steady gait along -Y. The left foot lands at second zero, and `levels` lists every footfall."""
    plants = []
    for step in range(-2 + (side == "R"), count + 2, 2):
        level = 0 if levels is None else levels[np.clip(step, 0, len(levels) - 1)]
        on = step * period / 2
        plants.append((on, on + stance, (0.09 * gait.SIDES[side], -stride * (on + stance / 2) / period, ANKLE + level)))
    return plants


def walk(levels, rate=30):
    """One footfall every 0.6 s on each of these levels of an unseen ground."""
    times = clock(0.6 * len(levels), rate)
    ankles = {side: steps(times, gait_plants(side, len(levels), 1.2, 0.72, 0.8, levels)) for side in gait.SIDES}
    lower = np.minimum([levels[0], *levels], [*levels, levels[-1]])
    height = lower[0] + sum(rise * ease(times, 0.6 * at, 0.6 * at + 0.6) for at, rise in enumerate(np.diff(lower)))
    return person(times, np.outer(-times * 0.8 / 1.2, Y) + np.outer(0.9 + height, Z), ankles)


RUN_PERIOD_S, RUN_STANCE_S = 0.7, 0.2


def run(rate=60, seconds=4.2):
    """At 2.7 m/s. The body falls freely between footfalls, and each footfall throws it up again."""
    times, step = clock(seconds, rate), RUN_PERIOD_S / 2
    phase, flight = times % step, step - RUN_STANCE_S
    flown, launch = phase - RUN_STANCE_S, GRAVITY * flight / 2
    height = np.where(flown > 0, launch * flown - GRAVITY * flown**2 / 2, launch * phase * (phase / RUN_STANCE_S - 1))
    count = round(seconds / step)
    ankles = {side: steps(times, gait_plants(side, count, RUN_PERIOD_S, RUN_STANCE_S, 1.9), 0.2) for side in gait.SIDES}
    return person(times, np.outer(-times * 1.9 / RUN_PERIOD_S, Y) + np.outer(0.9 + height, Z), ankles)


def stand(times, lift=0.0, sides=None):
    """Stands with soft knees. `lift` moves the whole body, and `sides` gives (N, 3) offsets of single feet."""
    whole = np.outer(lift + 0 * times, Z)
    ankles = {s: whole + np.array([0.09 * sign, 0, ANKLE]) + (sides or {}).get(s, 0) for s, sign in gait.SIDES.items()}
    return whole + 0.93 * Z, ankles


def jump(landing=0.0, rate=30):
    """Takes off at 1 s and lands 0.6 m further on at 1.6 s, on this level."""
    times = clock(3, rate)
    flown = np.clip(times - 1, 0, 0.6)
    hips, ankles = stand(times, GRAVITY * flown * (0.6 - flown) / 2 + landing * flown / 0.6)
    return person(times, hips - np.outer(flown, Y), {side: each - np.outer(flown, Y) for side, each in ankles.items()})


def fall(rate=30):
    """Topples backward from 1 s to 1.9 s, and lies on its back."""
    times = clock(3.5, rate)
    angle = -np.pi / 2 * np.clip((times - 1) / 0.9, 0, 1) ** 2
    turn, heel = gait.about(X, angle), np.array([0, 0.04, 0])
    root = heel + quaternion.rotate(turn, PERSON["Hips"][1] - heel) + np.outer(-0.05 * np.sin(angle), Z)
    return posed(PERSON, times, root, {}, turn)


def pull_up(rate=30):
    """Holds a bar that is not in the file, pulls up for 1 s from 1 s on, hangs with swinging feet, and comes down."""
    times = clock(6, rate)
    up = ease(times, 1, 2) - ease(times, 4, 5)
    swing = np.outer(0.12 * up * np.sin(4 * times), Y) + np.outer(0.05 * up, Z)
    hips, ankles = stand(times, 0.38 * up, {"L": swing, "R": -swing * [1, 1, -1]})
    wrists = {side: np.tile([0.25 * sign, -0.1, 1.87], (len(times), 1)) for side, sign in gait.SIDES.items()}
    return person(times, hips, ankles, wrists)


def climb_onto_ledge(rate=30):
    """Hangs from a ledge 1.9 m up with its feet in the air, climbs it, and stands there."""
    times = clock(6, rate)
    up, over = ease(times, 0.5, 3), ease(times, 2.2, 4)
    swing = np.outer(0.1 * np.sin(4 * times) * (1 - over), Y)
    tuck = np.outer(0.45 * (ease(times, 2.6, 3.2) - ease(times, 3.5, 4.2)), Z)
    hips, ankles = stand(times, 0.1 + 0.9 * up + 0.9 * over, {"L": tuck + swing, "R": tuck - swing})
    onward = np.outer(-0.4 * over, Y)
    held = {side: np.array([0.25 * sign, -0.15, 1.92]) for side, sign in gait.SIDES.items()}
    wrists = {side: at + onward + np.outer(0.9 * over, Z) for side, at in held.items()}
    return person(times, hips + onward, {side: each + onward for side, each in ankles.items()}, wrists)


def trot(slide=0.0, rate=30):
    """A dog walks on its toes, which its paws roll over. The left hind paw may slide sideways in its third plant."""
    times, bones, limbs = clock(4, rate), skeletons.dog(), {}
    for side, sign in gait.SIDES.items():
        for chain, paw, lag in (
            (("Thigh", "Calf", "Hock"), "Paw", 0 if side == "L" else 0.5),
            (("UpperArm", "Forearm", "Hand"), "Hand", 0.25 if side == "L" else 0.75),
        ):
            tip, joint = bones[f"{paw}.{side}"][2], bones[f"{chain[2]}.{side}"][1]
            plants = [(at + lag, at + lag + 0.65, tip - 0.3 * (at + lag + 0.33) * Y) for at in range(-1, 6)]
            path = steps(times, plants, 0.05)
            if paw == "Paw" and sign > 0:
                path += np.outer(slide * (ease(times, 2.1, 2.55) - ease(times, 2.7, 2.95)), X)
            turn = gait.about(X, 0.3 * np.sin(2 * np.pi * (times - lag - 0.33)))
            target = path + quaternion.rotate(turn, joint - tip)
            limbs[tuple(f"{name}.{side}" for name in chain)] = target, -Y if paw == "Paw" else Y, turn
    return posed(bones, times, np.outer(-0.3 * times, Y) + np.array([0, 0.3, 0.49]), limbs)


def moved(clip, offsets):
    """With the whole body shifted by (N, 3) offsets."""
    return replace(clip, positions=clip.positions + np.reshape(offsets, (-1, 1, 3)))


def raised(clip, heights):
    return moved(clip, np.outer(heights, Z))


def in_place(clip, share=0.0):
    """With only this share of the root's travel left."""
    return moved(clip, (share - 1) * clip.positions[:, 0] * (X + Y))


def tilted(clip, degrees):
    turn = quaternion.from_rotation_vector(np.radians(degrees) * X)
    return replace(
        clip, positions=quaternion.rotate(turn, clip.positions), rotations=quaternion.multiply(turn, clip.rotations)
    )


def in_a_scene(clip, origin=0.0, keying="baked"):
    """With a rest pose, a skin of one point at each end of each bone, and the armature's origin at this height."""
    skeleton, count = clip.skeleton, len(clip.skeleton.names)
    points = np.concatenate([skeleton.rest, skeleton.rest + skeleton.tips])
    owners = np.tile(np.arange(count), 2)
    is_foot = np.array([skeleton.names[bone].startswith(("Foot", "Toe")) for bone in owners])
    points, owners = np.concatenate([points, points[is_foot] * (X + Y)]), np.concatenate([owners, owners[is_foot]])
    matrix = np.eye(4)
    matrix[2, 3] = origin
    skin = Skin(points, owners[:, None], np.ones((len(owners), 1)), np.ones(count))
    skeleton = replace(skeleton, rest_rotations=np.tile(quaternion.IDENTITY, (count, 1)))
    scenery = Scenery(Path(clip.frames[:1], matrix[None]), skin=skin)
    return replace(clip, skeleton=skeleton, stated_unit=1.0, scenery=scenery, keying=keying)


def pedal(seconds=6.4, rate=30, turns=0.6):
    """On an exercise bicycle, at an uneven pace of about this many turns a second. The pedals pass over the floor."""
    times, ankles = clock(seconds, rate), {}
    angle = 2 * np.pi * turns * times + np.sin(1.7 * times)
    for side, sign in gait.SIDES.items():
        circle = 0.17 * sign * (np.outer(np.cos(angle), Z) - np.outer(np.sin(angle), Y))
        ankles[side] = np.array([0.11 * sign, -0.2, ANKLE + 0.17]) + circle
    return person(times, 0.88 * Z + np.outer(0.005 * np.sin(angle), X), ankles)
