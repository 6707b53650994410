"""A greedy least-squares fit that uses as few groups of unknowns as it can."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .arrays import TINY, Floats

PENALTY_SHARE = 0.004  # of the wanted change: what using a group costs for each unit of it
REWEIGHTINGS = 25  # each shrinks an idle group by a constant share
IDLE_SHARE = 0.01  # of the busiest group's effect
SPARED_SHARE = 0.05  # of the wanted change: a group is left out if the fit gets worse by no more
DAMPING = 0.03  # keeps a group of next to no effect from explaining anything


def fewest(groups: Sequence[Floats], wanted: Floats, costs: Sequence[float]) -> tuple[list[int], float]:
    """Groups are (cases, values, 3) effects, and `wanted` is (cases, values). Each case gets its own amounts.

    Returns the chosen groups, and the share of the wanted change that they leave.
    """
    if not groups:
        return [], 1.0
    effects, size = np.concatenate(groups, axis=2), max(float(np.linalg.norm(wanted)), TINY)
    normal, pull = np.swapaxes(effects, 1, 2) @ effects, np.einsum("cvu,cv->cu", effects, wanted)

    def solved(chosen: list[int], stiffness: Floats) -> tuple[Floats, float]:
        columns = (3 * np.array(chosen, int)[:, None] + np.arange(3)).ravel()
        system = normal[:, columns][:, :, columns] + np.diag(np.repeat(stiffness, 3))
        amounts = np.linalg.solve(system, pull[:, columns, None])
        return amounts[..., 0], float(np.linalg.norm((effects[:, :, columns] @ amounts)[..., 0] - wanted)) / size

    def left_by(chosen: list[int]) -> float:
        return solved(chosen, np.full(len(chosen), DAMPING**2))[1]

    # A group lasso, by reweighted least squares.
    everyone, used = list(range(len(groups))), np.full(len(groups), size)
    for _ in range(REWEIGHTINGS):
        amounts, _ = solved(everyone, DAMPING**2 + PENALTY_SHARE * size * np.array(costs) / (used + TINY * size))
        used = np.linalg.norm(amounts.reshape(len(wanted), -1, 3), axis=(0, 2))
    parts = np.split(amounts, len(groups), axis=1)
    shown = np.array([np.linalg.norm(group @ part[..., None]) for group, part in zip(groups, parts, strict=True)])
    chosen = [at for at in everyone if shown[at] > IDLE_SHARE * shown.max()]

    bearable = left_by(chosen) + SPARED_SHARE
    for at in sorted(chosen, key=lambda each: shown[each] / costs[each]):
        if len(chosen) > 1 and left_by(others := [each for each in chosen if each != at]) < bearable:
            chosen = others
    return chosen, left_by(chosen)
