"""Leads a bone's Euler angles along the direct turn between two keys."""

from __future__ import annotations

from ...core.math import euler, quaternion, spans
from ...core.math.arrays import TINY
from ...core.posing.pose import Goals
from .bench import Bench, Control


def write(bench: Bench, bone: str, goals: Goals) -> None:
    control = Control(bench.rig, bone)
    channel, played = control.rotation, bench.played(control, goals.span)
    angles = played.values[channel.property]
    # The angles say how far along the turn is. Its nearest pose would hurry and wait where they bow.
    chord = angles[-1] - angles[0]
    shares = (angles - angles[0]) @ chord / max(float(chord @ chord), TINY)
    start, end = channel.rotations(angles[[0, -1]])
    rotations, wanted = quaternion.mixed(start, end, shares[:, None]), angles.copy()
    for row in range(1, spans.size(goals.span) - 1):
        wanted[row] = euler.from_quaternion(rotations[[row]], channel.order, wanted[[row - 1]])[0]
    bench.write(played, channel, goals.span, angles + goals.strength * (wanted - angles), goals.own_keys)
