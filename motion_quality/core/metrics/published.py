"""Metrics from papers, under their names. They use real meters, and allow for no ground speed."""

from __future__ import annotations

import numpy as np

from ..math import signals
from ..math.arrays import TINY, Floats, flat, length
from ..subject import Subject

LOW_M = 0.05  # both skate ratios take a toe under this for planted
GMD_FPS, GMD_M_S, GMD_REACH = 20, 0.5, 2  # the mean is over five frames
KIMODO_M_S = 0.2
PHYSDIFF_TOLERANCE_M = 0.005
STABLEMOTION_FPS, STABLEMOTION_FACTOR = 20, 0.3048 / 10  # its code converts from feet, although its data is in meters
EDGE_FPS, EDGE_FACTOR = 30, 1e4


def metrics(subject: Subject) -> dict[str, float | None]:
    """Returns each metric by name, or None for one that needs something that the clip lacks."""
    motion, body = subject.motion, subject.body
    meters, result = body.unit / body.scale, dict[str, float | None]()
    if (jitter := _jitter(subject)) is not None:
        result["stablemotion_jitter"] = jitter * meters
    if not body.legs:
        return result
    ground = subject.ground
    surface = ground.under - ground.floor.thickness + ground.terrain[:, None]
    toes = motion.positions[:, [leg.foot if leg.toe is None else leg.toe for leg in body.legs]] * meters
    heights = toes[..., 2] - surface * meters
    result["gmd_skate_ratio"] = _gmd(*(_at_rate(each, motion.rate, GMD_FPS) for each in (toes, heights)))
    is_low = (heights[1:] < LOW_M) & (heights[:-1] < LOW_M)
    if is_low.any():
        result["kimodo_skate_ratio"] = float(np.mean(length(np.diff(toes, axis=0))[is_low] * motion.rate > KIMODO_M_S))
    if skin_points := subject.skin_points:
        by_bone = [np.flatnonzero(skin_points.owners == bone) for bone in np.unique(skin_points.owners)]
        lowest = (skin_points.lowest(by_bone, is_placed=False)[..., 2].min(axis=1) - surface.min(axis=1)) * meters
        for name, beyond in (("physdiff_penetrate_mm", -lowest), ("physdiff_float_mm", lowest)):
            result[name] = 1000 * float(np.mean(beyond * (beyond > PHYSDIFF_TOLERANCE_M)))
    if len(body.legs) == 2:
        joints = [body.tree.members[0], *(leg.foot for leg in body.legs)]
        places = np.concatenate([motion.positions[:, joints] * meters, toes], axis=1)
        result["edge_pfc"] = _pfc(_at_rate(places, motion.rate, EDGE_FPS))
    return result


def _jitter(subject: Subject) -> float | None:
    """StableMotion's, in body-scaled cm for meters. It takes SMPL's 22 joints: trunk and limbs, without fingers."""
    motion, body = subject.motion, subject.body
    ends = (*body.main_bones, *(leg.toe for leg in body.legs if leg.toe is not None))
    joints = sorted({bone for end in ends for bone in body.tree.lineage(end)})
    at = np.arange(0, len(motion) - 1 + 1e-6, motion.rate / STABLEMOTION_FPS)
    if min(len(at), len(motion)) < 4:
        return None
    # A cubic through the four nearest samples. Straight lines would put corners in, and those are jerk.
    first = np.clip(at.astype(int) - 1, 0, len(motion) - 4)
    weights = np.vander(at - first, 4) @ np.linalg.inv(np.vander(np.arange(4.0)))
    near = first[:, None] + np.arange(4)
    places = (np.einsum("nk,nkc->nc", weights, motion.positions[near, joint]) for joint in joints)
    return (
        float(np.mean([length(np.diff(each, 3, axis=0)) for each in places]))
        * STABLEMOTION_FPS**3
        * STABLEMOTION_FACTOR
    )


def _at_rate(values: Floats, rate: float, wanted: float) -> Floats:
    at = np.arange(0, len(values) - 1 + 1e-6, rate / wanted)
    return signals.interpolated(at, np.arange(len(values)), values.reshape(len(values), -1)).reshape(
        -1, *values.shape[1:]
    )


def _gmd(toes: Floats, heights: Floats) -> float | None:
    if len(toes) < 2:
        return None
    speeds = length(flat(np.diff(toes, axis=0))) * GMD_FPS
    is_fast = (speeds > GMD_M_S) & (signals.moving_mean(speeds, GMD_REACH) > GMD_M_S)
    return float((is_fast & (heights[1:] < LOW_M) & (heights[:-1] < LOW_M)).any(axis=1).mean())


def _pfc(places: Floats) -> float | None:
    """EDGE's physical foot contact score, from the (N, 5, 3) root, ankles and toes."""
    if len(places) < 3:
        return None
    pushes = np.diff(places[:, 0], 2, axis=0)
    pushes[:, 2] = np.maximum(pushes[:, 2], 0)
    steps = length(flat(np.diff(places[1:, 1:], axis=0))).reshape(-1, 2, 2).min(axis=1)
    return EDGE_FACTOR * float(np.mean(length(pushes) / max(float(length(pushes).max()), TINY) * steps.prod(axis=1)))
