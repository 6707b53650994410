"""How strictly a clip is judged. An animator exaggerates on purpose; a capture system does not."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..data.clip import Clip

GAME_CLIP_S = 3.0  # an action in a scene or export that is shorter was made for a game
FINISHED_GAME_CLIP_S = 5.0  # and so was one this short that loops, or comes with its character


@dataclass(frozen=True, kw_only=True)
class Profile:
    id: str
    label: str
    meant_for: str
    is_keyframed: bool = False
    spike_contrast: float = 1.0  # times the usual: how far a spike must stand out of the motion around it
    step_contrast: float = 1.0  # the same for a step; a snap eases in or out by a tenth of itself or more
    briskness: float = 1.0  # times the usual: how much of quick motion is not counted as shaking
    masking: float = 1.0  # times the usual: how much of a time defect the motion around it hides
    hang_s: float = 0.0  # of hang time that a jump may have beyond its fall
    least_frozen_bones: int = 1  # animators hold single joints still, and IK does at full stretch


MOCAP = Profile(id="mocap", label="Capture", meant_for="Captured motion")
GAME = Profile(
    id="game",
    label="Game",
    meant_for="Hand-keyed or edited clips, and cycles",
    is_keyframed=True,
    spike_contrast=2.0,
    step_contrast=4.0,
    briskness=2.5,
    masking=2.0,
    hang_s=0.3,
    least_frozen_bones=3,
)
STYLIZED = replace(
    GAME,
    id="stylized",
    label="Stylized",
    meant_for="Cartoon timing: snaps, holds and long hang time",
    spike_contrast=3.0,
    step_contrast=8.0,
    briskness=3.0,
    masking=3.0,
    hang_s=0.6,
)
DATASET = Profile(
    id="dataset",
    label="Data Set",
    meant_for="Training data, where a model would learn what a viewer overlooks",
    masking=0.5,
)
PROFILES = {each.id: each for each in (MOCAP, GAME, STYLIZED, DATASET)}


def chosen_for(clip: Clip, is_cycle: bool) -> Profile:
    if clip.keying != "baked":
        return STYLIZED if clip.keying == "stepped" else GAME
    if clip.scenery is None:
        return MOCAP
    longest = FINISHED_GAME_CLIP_S if clip.scenery.skin or is_cycle else GAME_CLIP_S
    return GAME if len(clip.frames) / clip.sample_rate < longest else MOCAP
