"""Skeletons of people and creatures, as clips in which every joint sways. Meters, Z up, facing -Y."""

from dataclasses import replace

import numpy as np

from motion_quality.core.data.clip import Clip, Skeleton
from motion_quality.core.data.scenery import Path, Scenery, Skin
from motion_quality.core.math import kinematics, quaternion

FRAMES = 40


def chain(parent, names, points):
    """Bones as name: (parent, head, tail), from one more point than names."""
    return {
        name: (above, np.array(points[at], float), np.array(points[at + 1], float))
        for at, (name, above) in enumerate(zip(names, (parent, *names), strict=False))
    }


def pair(parent, names, points, side="{}.{s}"):
    """A chain on the left and its mirror image. `side` formats a name with `s` (L) and `side` (Left)."""
    bones = {}
    for word, sign in (("Left", 1), ("Right", -1)):
        own = [side.format(name, s=word[0], side=word, low=word.lower(), l=word[0].lower()) for name in names]
        bones |= chain(parent, own, np.array(points) * [sign, 1, 1])
    return bones


def person(trunk="Hips Spine Chest Neck Head", arm="Shoulder UpperArm Forearm Hand", leg="Thigh Shin Foot Toe", **more):
    trunk = trunk.split(",") if "," in trunk else trunk.split()
    arms = [(0.03, 0, 1.43), (0.19, 0, 1.43), (0.47, 0.01, 1.43), (0.72, 0, 1.43), (0.88, 0, 1.43)]
    legs = [(0.09, 0, 0.93), (0.09, -0.01, 0.5), (0.09, 0, 0.08), (0.09, -0.14, 0.02), (0.09, -0.21, 0.02)]
    bones = chain(None, trunk, [(0, 0, height) for height in (0.98, 1.08, 1.24, 1.48, 1.57, 1.78)])
    return bones | pair(trunk[2], arm.split(), arms, **more) | pair(trunk[0], leg.split(), legs, **more)


def tail(parent, start, step):
    return chain(parent, [f"Tail{at}" for at in range(4)], np.add(start, np.outer(range(5), step)))


def dog():
    bones = chain(None, ["Hips", "Spine", "Chest"], [(0, y, 0.55) for y in (0.3, 0.1, -0.15, -0.3)])
    bones |= chain("Chest", ["Neck", "Head"], [(0, -0.3, 0.58), (0, -0.42, 0.7), (0, -0.62, 0.68)])
    hind = [(0.07, 0.3, 0.52), (0.07, 0.22, 0.33), (0.07, 0.36, 0.18), (0.07, 0.33, 0.03), (0.07, 0.27, 0.01)]
    front = [(0.07, -0.25, 0.47), (0.07, -0.2, 0.28), (0.07, -0.23, 0.04), (0.07, -0.29, 0.01)]
    bones |= pair("Hips", ["Thigh", "Calf", "Hock", "Paw"], hind)
    bones |= pair("Chest", ["UpperArm", "Forearm", "Hand"], front)
    ears = [(0.03, -0.44, 0.74), (0.06, -0.44, 0.8), (0.09, -0.44, 0.86), (0.1, -0.44, 0.9)]
    return bones | pair("Head", ["Ear1", "Ear2", "Ear3"], ears) | tail("Hips", (0, 0.36, 0.56), (0, 0.12, -0.02))


def ant():
    bones = chain(None, ["Thorax", "Head"], [(0, 0, 0.3), (0, -0.25, 0.32), (0, -0.45, 0.3)])
    for name, ahead, out in (("Rear", 0.3, 0.55), ("Middle", 0.02, 0.5), ("Front", -0.25, 0.4)):
        points = [(0.05, ahead / 4, 0.28), (out / 2, ahead, 0.42), (out, 2 * ahead, 0)]
        bones |= pair("Thorax", [f"{name}Leg1", f"{name}Leg2"], points)
    feelers = [(0.03, -0.35, 0.36), (0.1, -0.4, 0.6), (0.2, -0.65, 0.62)]
    return bones | pair("Head", ["Feeler1", "Feeler2"], feelers)


def bird():
    """Its hock lies where a person's knee does, and its wings are longer than its legs."""
    bones = chain(
        None,
        ["Hips", "Chest", "Neck", "Head"],
        [(0, 0.1, 0.5), (0, -0.1, 0.52), (0, -0.25, 0.56), (0, -0.33, 0.66), (0, -0.45, 0.66)],
    )
    legs = [(0.06, 0.1, 0.48), (0.07, 0, 0.37), (0.07, 0.12, 0.2), (0.07, 0.06, 0.02), (0.07, -0.04, 0.01)]
    wings = [(0.08, -0.12, 0.55), (0.4, -0.08, 0.56), (0.8, -0.14, 0.56), (1.1, -0.05, 0.56)]
    bones |= pair("Hips", ["Thigh", "Calf", "HorseLink", "Foot"], legs) | pair(
        "Chest", ["Wing1", "Wing2", "Wing3"], wings
    )
    return bones | tail("Hips", (0, 0.16, 0.5), (0, 0.08, 0))


def block_figure():
    """Each limb is one bone, and the arms hang lower than the hips."""
    bones = chain(None, ["Body", "Head"], [(0, 0, 0.8), (0, 0, 1.5), (0, 0, 1.9)])
    bones |= pair("Body", ["Arm"], [(0.42, 0, 1.45), (0.42, 0, 0.2)])
    return bones | pair("Body", ["Leg"], [(0.14, 0, 0.8), (0.14, 0, 0)])


def clip_of(bones, source="scene", turns=None, sway=0.15):
    """`source` is "bvh", "scene" or "skinned". `turns` are rotation vectors that bones hold besides their sway."""
    names = tuple(bones)
    parents = tuple(names.index(bone[0]) if bone[0] else -1 for bone in bones.values())
    heads, tails = (np.array([bone[at] for bone in bones.values()]) for at in (1, 2))
    offsets = heads - np.where(np.array(parents)[:, None] < 0, 0, heads[list(parents)])
    random = np.random.default_rng(len(names))
    phases = np.linspace(0, 2 * np.pi, FRAMES)[:, None, None] + random.uniform(0, 2 * np.pi, (len(names), 3))
    # The trunk sways less, or the body would not stand.
    vectors = np.sin(phases) * np.where(np.abs(heads[:, :1]) > 0, sway, sway / 10)
    for name, turn in (turns or {}).items():
        vectors[:, names.index(name)] += turn
    positions, rotations = kinematics.forward(
        parents, np.tile(offsets, (FRAMES, 1, 1)), quaternion.from_rotation_vector(vectors)
    )
    at_rest = None if source == "bvh" else np.tile(quaternion.IDENTITY, (len(names), 1))
    skeleton = Skeleton(names, parents, heads, tails - heads, (True,) * len(names), rest_rotations=at_rest)
    clip = Clip("Rig", "Sway", skeleton, 30.0, np.arange(1.0, FRAMES + 1), positions, rotations, "Z")
    if source == "bvh":
        return clip
    owners = np.tile(np.arange(len(names)), 2)[:, None]
    skin = Skin(np.concatenate([heads, tails]), owners, np.ones(owners.shape), np.ones(len(names)))
    origin = Path(clip.frames[:1], np.eye(4)[None])
    return replace(clip, stated_unit=1.0, scenery=Scenery(origin, skin=skin if source == "skinned" else None))


def with_skeleton(clip, **changes):
    return replace(clip, skeleton=replace(clip.skeleton, **changes))


def nameless(clip):
    return with_skeleton(clip, names=tuple(f"b{at}" for at in range(len(clip.skeleton.names))))
