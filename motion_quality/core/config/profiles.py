"""How strictly a clip is judged. An animator exaggerates on purpose; a capture system does not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..data.clip import Clip

# A baked action that is shorter than the first length was made for a game, and one longer than the second is capture.
# Between them the limits pass smoothly from one profile's to the other's.
BARE_CLIP_S = (2.0, 4.0)
FINISHED_CLIP_S = (3.5, 6.0)  # for one that loops, or comes with its character
LOOKS_SHARE = 0.3  # of that passage: what the look of the motion weighs against its length
BLENDED = ("spike_contrast", "step_contrast", "arc_slack", "masking", "hang_s")


@dataclass(frozen=True, kw_only=True)
class Profile:
    id: str
    label: str
    meant_for: str
    is_keyframed: bool = False
    spike_contrast: float = 1.0  # times the usual: how far a spike must stand out of the motion around it
    step_contrast: float = 1.0  # the same for a step; a snap eases in or out by a tenth of itself or more
    arc_slack: float = 1.0  # times the usual: how far a jump may stray from its arc
    masking: float = 1.0  # times the usual: how much of a time defect the motion around it hides
    hang_s: float = 0.0  # of hang time that a jump may have beyond its fall
    least_frozen_bones: int = 1  # animators hold single joints still, and IK does at full stretch
    game_share: float | None = None  # for an automatic choice between two profiles: 0 is mocap's limits, and 1 game's


MOCAP = Profile(id="mocap", label="Capture", meant_for="Captured motion")
GAME = Profile(
    id="game",
    label="Game",
    meant_for="Hand-keyed or edited clips, and cycles",
    is_keyframed=True,
    spike_contrast=2.0,
    step_contrast=4.0,
    arc_slack=2.5,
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
    arc_slack=3.0,
    masking=3.0,
    hang_s=0.6,
)
DATASET = Profile(
    id="dataset",
    label="Data Set",
    meant_for="Training data, where a model would learn what a viewer overlooks",
    masking=0.5,
)
PROFILES = {profile.id: profile for profile in (MOCAP, GAME, STYLIZED, DATASET)}


def chosen_for(clip: Clip, is_cycle: bool, looks_keyframed: Callable[[], bool]) -> Profile:
    """Chooses a profile by the clip's keying and length, and between the lengths by whether it looks hand-keyed."""
    if clip.keying != "baked":
        return STYLIZED if clip.keying == "stepped" else GAME
    if clip.scenery is None:
        return MOCAP
    if clip.scenery.skin and clip.skeleton.character and looks_keyframed():  # one of a game character's clips
        return GAME
    short, long = FINISHED_CLIP_S if clip.scenery.skin or is_cycle else BARE_CLIP_S
    share = round((long - len(clip.frames) / clip.sample_rate) / (long - short), 2)
    if not 0 < share < 1:
        return GAME if share >= 1 else MOCAP
    evidence = LOOKS_SHARE if is_cycle or looks_keyframed() else -LOOKS_SHARE
    return blended(GAME.id if share + evidence > 1 / 2 else MOCAP.id, share)


def blended(profile_id: str, game_share: float) -> Profile:
    """The named profile, with allowances between those of mocap and game."""
    between = {
        name: getattr(MOCAP, name) + game_share * (getattr(GAME, name) - getattr(MOCAP, name)) for name in BLENDED
    }
    return replace(PROFILES[profile_id], game_share=game_share, **between)
