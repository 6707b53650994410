"""All Actions on a game's character, whose many short clips leave little to spread the work on the rig over."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from example import character, gait
from motion_quality.batch.blends import BlendFile
from motion_quality.blender.animation import actions
from motion_quality.core.config.selection import Selection
from motion_quality.core.config.settings import Settings

from .measuring import Figure, seconds

ACTIONS = 75
RATE = 30
SECONDS = (0.6, 2.0)  # of the shortest action and the longest


def character_with_actions() -> tuple[Any, list[actions.Track]]:
    """Replaces the open file with a skinned mannequin that has many short walks."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    rigs: list[Any] = [character.rig(gait.walk(RATE, duration)) for duration in np.linspace(*SECONDS, ACTIONS)]
    tracks = [track for rig in rigs if (track := actions.active_track(rig))]
    bpy.data.batch_remove(rigs[1:])
    character.skin(rigs[0])
    for track in tracks:
        track.action.use_fake_user = True
    return rigs[0], tracks


def many_actions(_folder: Path) -> Iterator[Figure]:
    rig, tracks = character_with_actions()
    scene = rig.users_scene[0]
    pose = np.empty(16 * len(rig.pose.bones), np.float32)

    def play() -> None:
        for track in tracks:
            actions.assign(rig, track)
            start, end = np.array(track.action.frame_range, float)
            for frame in range(round(start), round(end) + 1):
                scene.frame_set(frame)
                rig.pose.bones.foreach_get("matrix", pose)

    def analyze() -> None:
        assert len(BlendFile(Selection(all_actions=True), Settings()).check(lambda _, report: report)) == ACTIONS

    loop, analysis = (seconds(work, 2, time.process_time) for work in (play, analyze))
    detail = f"{analysis:.2f} s against {loop:.2f} s"
    yield Figure(f"All of {ACTIONS} short actions, over the loop", analysis / loop, 2, detail, is_most=True)
