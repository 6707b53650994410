"""The solver's targets for a support within a window of n samples.

A share says how much of a fault is taken away. At zero, the target keeps the support as it is, whatever else moves.
"""

from __future__ import annotations

import numpy as np

from ..contact.soles import BALL, HEEL, TOE
from ..math import signals, spans
from ..math.arrays import Floats, cross, dot, flat
from ..subject import Subject
from .supports import Support
from .targets import Heading, Hold, Point, Shift, Target

HOLD_S = 4.0  # the weight of a firm hold, which leaves about a hundredth of a footfall's slide
HOLD_TIMES = 2.0  # or this many times the contact's length, so that a long stand cannot creep
LOOSE_S = 0.1  # the weight for a foot that shuffles, or that only rests on the ground
HEEL_SHARE = 0.25  # of those weights for the heel of a flat foot, which only turning the foot can hold
SKID_SHARE = 1.5  # and for that of a foot that skids, which has to be turned by tens of degrees
PLACE = 8.0  # the weight of where a contact lies; it gives way only if the limb cannot reach
STANDING = 8.0  # the weight of a flat foot's height; it follows an error of up to two waves a second
ROLLING = 2.0  # that of a raised heel, a hand, a knee or the seat, whose depth of flesh is only estimated
TOE_SHARE = 0.3  # of those for the toe tip, which many captures do not track
RAISED_CM = (1.5, 3.0)  # as the heel rises this far above the ball, the foot rolls onto its toes
TOUCHING_CM = (0.5, 2.0)  # a point this near the sole's lowest is on the ground too
SLACK_CM = 0.5  # a point that touches may rise this far off the ground
CEILING = 20.0  # the weight of rising further
FLOOR = 10.0  # the weight of a point under the ground
GIVE_CM = {HEEL: 0.75, BALL: 0.5, TOE: 1.0}  # in sound capture, these go this far under as the foot rolls
FLESH_CM = 1.0  # any other joint lies inside flesh, so it stays this far above the surface


def holding(
    subject: Subject, support: Support, window: slice, errors: Floats, turning: Floats, firmness: Floats
) -> list[Target]:
    """Takes the (n - 1, 3) errors out of the support's steps, and the (n - 1,) share `turning` out of a flat foot's
    swivel. The (n,) firmness runs from 0 for a loose hold to 1 for a firm one."""
    firm = np.full(len(firmness), HOLD_S)
    for run in spans.runs(firmness > 0):
        firm[run] = max(HOLD_S, HOLD_TIMES * spans.size(run) / subject.motion.rate)
    weights = np.where(support.is_touching[window] | (firmness > 0), LOOSE_S * (firm / LOOSE_S) ** firmness, 0)
    points, steps = support.points_in(window), slice(window.start, window.stop - 1)
    targets: list[Target] = [Hold(points, support.shares[window], -errors, weights)]
    if support.part == "foot":
        flatness = support.flatness[window]
        swivel = (support.swivel if support.pivot is None else support.swivel - support.pivot)[steps]
        weights = np.where(support.is_skid[window], SKID_SHARE, HEEL_SHARE) * weights * flatness**2
        turning = turning * flatness[:-1]
        targets.append(Heading(points[HEEL], points[BALL], -swivel * turning, weights))
        if support.ankle:  # heel and ball alone leave the foot free to rock from edge to edge
            ankle = Point(support.ankle.bone, support.ankle.path[window])
            sole, instep = (flat(points[BALL].path - point.path) for point in (points[HEEL], ankle))
            rocking = np.diff(np.unwrap(np.arctan2(cross(sole, instep)[:, 2], dot(sole, instep))))
            targets.append(Heading(ankle, points[BALL], -(swivel + rocking) * turning, weights))
    return targets


def placing(support: Support, window: slice, offsets: Floats, firmness: Floats) -> list[Target]:
    """Keeps a support at (n, 3) offsets from its place on the ground, which a hold alone leaves open."""
    points = support.points_in(window)
    point = points[BALL if support.part == "foot" else 0]
    return [Shift(point, np.tile(axis, (len(offsets), 1)), offsets @ axis, PLACE * firmness) for axis in np.eye(3)[:2]]


def standing(support: Support, window: slice, share: Floats, firmness: Floats) -> list[Target]:
    """Puts the points that touch on the ground. Share and firmness are (n,)."""
    heights, normals, weights = support.heights[window], support.normals[window], ROLLING * firmness
    levels = heights.copy()
    if support.tilts is not None:
        levels[:, HEEL] -= support.tilts[window] * share
    if support.part == "foot":
        raised = signals.ease(levels[:, HEEL] - levels[:, BALL], *RAISED_CM)
        weights = firmness * (STANDING + raised * (ROLLING - STANDING))
    touching = 1 - signals.ease(levels - levels.min(axis=1, keepdims=True), *TOUCHING_CM)
    touching[:, TOE:] *= TOE_SHARE
    targets: list[Target] = []
    for at, point in enumerate(support.points_in(window)):
        touches, most = touching[:, at], np.maximum(-heights[:, at] * share, 0) + SLACK_CM
        targets.append(Shift(point, normals, -heights[:, at] * share, weights * touches))
        # A limb that cannot reach must not solve that by leaving the ground.
        targets.append(Shift(point, -normals, -most, CEILING * firmness * touches, is_least=True))
    return targets


def staying_down(support: Support, window: slice) -> Target:
    """Lets a support that touches the ground rise out of it, but no further."""
    least, weights = np.minimum(support.heights[window].min(axis=1), 0), ROLLING * support.is_touching[window]
    return Shift(support.points_in(window)[0], -support.normals[window], least, weights, is_least=True)


def depths(support: Support, window: slice) -> Floats:
    """Returns (n, points) how much deeper each point is than it may be; negative above that."""
    gives = list(GIVE_CM.values()) if support.part == "foot" else -FLESH_CM
    return -support.clearances[window] - gives


def above_ground(support: Support, window: slice, share: Floats) -> list[Target]:
    """Takes the (n,) share of each point's depth away, and lets none sink further."""
    rises = depths(support, window)
    rises = np.minimum(rises, rises * share[:, None])
    return [
        Shift(point, support.normals[window], rises[:, at], np.full(len(share), FLOOR), is_least=True)
        for at, point in enumerate(support.points_in(window))
    ]


def keeping(subject: Subject, support: Support, window: slice, lifted: Floats | None = None) -> list[Target]:
    """Keeps a support where it is while it touches the ground, but for the (n,) share of its depth that is `lifted`."""
    share = np.zeros(spans.size(window)) if lifted is None else lifted
    is_down, share = support.is_touching[window], share * (support.heights[window].min(axis=1) < 0)
    # A foot under the ground may not count as planted, and rises straight up all the same.
    firmness, unmoved = (is_down | (share > 0)).astype(float), np.zeros((len(share), 3))
    return [
        *holding(subject, support, window, unmoved[1:], unmoved[1:, 0], firmness),
        *placing(support, window, unmoved, firmness),
        *standing(support, window, share, is_down.astype(float)),
        *above_ground(support, window, share),
    ]
