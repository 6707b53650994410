"""Reduce Keys: the fewest keys that keep every bone, with its skin, within a distance of where it was.

Each channel is fitted within what its lever allows. The rig is then posed with the result, and wherever the errors of
a chain add up to too much, the channels that are most to blame are held tighter on those samples.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..data.errors import InputError
from ..math import splines
from ..math.arrays import TINY, Floats, Ints, Mask
from ..subject import Subject
from ..touch import grips

HELD_CM = 0.2  # for a planted foot, a hand that holds and whatever else bears; under what the eye takes for a slide
SHELL_CM = 3.0  # around a bone, for the skin that the file lacks; ACL measures as far out
FIRST_SHARE = 0.7  # of the allowed error that one channel gets at first; their worst samples seldom coincide
BLAMED_SHARE = 0.6  # of the largest effect on a bone that is too far off; a channel with less keeps its keys
TIGHTENING = 0.9  # a margin, which saves rounds
STILL_SHARE = 0.01  # of its tolerance; a component that moves less gets one key
THINNING_ROUNDS = 3  # later rounds only add keys, so that the work ends
MOST_ROUNDS = 60  # a chain of bones needs about ten
LEVER_POSES = 24  # on which the distances between bones are taken
_GAINS = {"rotation_quaternion": 2.0, "rotation_axis_angle": 2.0}  # radians for a unit; the others have one

Keyed = tuple[Ints, Floats]  # the samples of a component's keys, and their (keys, 2) values and slopes per sample


@dataclass(frozen=True, eq=False)
class Channel:
    """The keyed components of one location, rotation or scale. They get their keys on the same frames."""

    property: str
    values: Floats  # (N, up to 4)
    key_count: int  # of all components, as they are
    pivots: Floats  # (N, 3) in the clip's space
    unit: float  # of a location, in the clip's space
    bones: Mask  # (B,) that it may move


@dataclass(frozen=True, eq=False)
class Reduced:
    error_cm: float
    held_error_cm: float | None  # None if nothing is held


# Gives each channel these keys, or for None its first ones. Returns the (N, B, 3, 4) world matrices of the bones.
Poser = Callable[[Sequence[list[Keyed] | None]], Floats]


def reduce(
    subject: Subject, channels: Sequence[Channel], posed: Poser, is_judged: Mask, most_cm: float
) -> Generator[float, None, Reduced]:
    """Yields its progress, and leaves the rig with the keys that it last gave to `posed`. Raises InputError."""
    original, is_held = posed([None] * len(channels)), _held(subject)
    corners = _corners(subject, original)
    allowed = np.where(is_judged, np.where(is_held, min(HELD_CM, most_cm), most_cm), np.inf)
    levers = np.array([_levers(subject, channel, original, corners) for channel in channels])
    tolerances = np.array([FIRST_SHARE / np.maximum((lever / allowed).max(axis=1), TINY) for lever in levers])
    values = np.array([np.pad(channel.values, ((0, 0), (0, 4 - channel.values.shape[1]))) for channel in channels])
    is_moving = np.ptp(values, axis=1) > STILL_SHARE * tolerances.min(axis=1, keepdims=True)
    fitted = np.flatnonzero(is_moving.any(axis=1))
    curves = splines.Curves(values[fitted], tolerances[fitted], bool(subject.cycle or subject.clip.looping))
    is_key = np.zeros(curves.tolerances.shape, bool)
    is_key[:, [0, -1]] = True
    for done in range(MOST_ROUNDS):
        progress = 1 - 0.75**done
        keys: list[list[Keyed] | None] = [
            _keyed(channel, None, moves) for channel, moves in zip(channels, is_moving, strict=True)
        ]
        errors = np.zeros(is_key.shape)
        if len(fitted):
            fit = curves.refined(is_key)
            for better in curves.thinning(fit) if done < THINNING_ROUNDS else ():
                fit = better
                yield progress
            fit = curves.refined(fit.is_key)
            for row, at in enumerate(fitted):
                keys[at] = _keyed(channels[at], fit.of_curve(row), is_moving[at])
            is_key, errors = fit.is_key, fit.errors * np.array([[keys[at] is not None] for at in fitted])
        apart = _distances(posed(keys) - original, corners) * subject.body.scale
        if (excess := apart / allowed).max() <= 1:
            return Reduced(float(apart[:, is_judged].max()), float(apart[is_held].max()) if is_held.any() else None)
        curves = replace(curves, tolerances=_tightened(curves.tolerances, errors, levers[fitted], excess))
        yield progress
    sample, bone = np.unravel_index(excess.argmax(), excess.shape)
    name, frame = subject.clip.skeleton.names[bone], subject.clip.frames[sample]
    raise InputError(f"The least change of the keys moves '{name}' too far at frame {frame:g}, as where a limb flips")


def _keyed(channel: Channel, spline: tuple[Ints, Floats] | None, is_moving: Mask) -> list[Keyed] | None:
    """Returns the keys of each component, or None if the channel has no more than these already."""
    keys = [
        (spline[0], spline[1][..., index])
        if spline and is_moving[index]
        else (np.zeros(1, int), np.array([[first, 0]]))
        for index, first in enumerate(channel.values[0])
    ]
    return keys if sum(len(rows) for rows, _ in keys) < channel.key_count else None


def _held(subject: Subject) -> Mask:
    """(N, B) where a bone stands on something, or holds it."""
    is_held = np.zeros(subject.motion.positions.shape[:2], bool)
    for contact in subject.contacts:
        toe = subject.body.legs[contact.limb].toe if contact.part == "foot" else None
        is_held[contact.span, [contact.bone, contact.bone if toe is None else toe]] = True
    for grip in grips.find(subject):
        is_held[grip.span, [grip.hand, grip.hand if grip.anchor.carrier is None else grip.anchor.carrier]] = True
    return is_held


def _corners(subject: Subject, matrices: Floats) -> Floats:
    """(B, 4, 8) the corners of a box around each bone and its skin, in the space of its matrix. No point inside a box
    moves further than its corners do."""
    skin, tips = subject.skin_points, subject.motion.tips
    low, high = np.minimum(tips, 0) - SHELL_CM, np.maximum(tips, 0) + SHELL_CM
    for bone in np.unique(skin.owners) if skin else ():
        assert skin
        points = np.vstack([skin.local[skin.owners == bone, 0], np.zeros(3)])
        low[bone], high[bone] = points.min(axis=0), points.max(axis=0)
    corners = np.where(np.array(list(product([False, True], repeat=3)))[:, None], high, low).transpose(1, 2, 0)
    axes = matrices[..., :3]
    sizes = np.median(np.linalg.norm(axes, axis=2), axis=0) * np.sign(np.linalg.det(axes[0]) + TINY**2)[:, None]
    corners = corners / (np.where(np.abs(sizes) > TINY, sizes, 1) * subject.body.scale)[..., None]
    return np.pad(corners, ((0, 0), (0, 1), (0, 0)), constant_values=1)


def _distances(matrices: Floats, corners: Floats) -> Floats:
    """(N, B) how far from the origin the furthest corner gets."""
    return np.linalg.norm(matrices @ corners, axis=2).max(axis=2)


def _levers(subject: Subject, channel: Channel, matrices: Floats, corners: Floats) -> Floats:
    """(B,) the cm by which a unit of the channel may move each bone."""
    if channel.property == "location":
        return channel.bones * channel.unit * subject.body.scale
    rows = np.unique(np.linspace(0, len(matrices) - 1, LEVER_POSES).astype(int))
    around = matrices[rows].astype(float)
    around[..., 3] -= channel.pivots[rows, None]
    gain = 1 / max(float(np.median(np.abs(channel.values))), TINY) if channel.property == "scale" else 1.0
    return (
        channel.bones
        * _distances(around, corners).max(axis=0)
        * subject.body.scale
        * _GAINS.get(channel.property, gain)
    )


def _tightened(tolerances: Floats, errors: Floats, levers: Floats, excess: Floats) -> Floats:
    """Returns the (C, N) tolerances, lowered for the channels that move a bone too far. `excess` is (N, B)."""
    tolerances = tolerances.copy()
    for bone in np.flatnonzero(excess.max(axis=0) > 1):
        rows = np.flatnonzero(excess[:, bone] > 1)
        effects = errors[:, rows] * levers[:, [bone]]
        is_blamed = effects > BLAMED_SHARE * effects.max(axis=0, initial=TINY)
        wanted = np.where(is_blamed, errors[:, rows] * TIGHTENING / excess[rows, bone], np.inf)
        tolerances[:, rows] = np.minimum(tolerances[:, rows], wanted)
    return tolerances
