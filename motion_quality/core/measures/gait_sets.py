"""The loops of a rig that an engine would blend, and the one among them that the others should keep step with."""

from __future__ import annotations

from dataclasses import dataclass

from ..contact.footing import is_named_for_the_air
from ..data.clip import Character
from ..subject import Subject
from . import facing, gait, joins
from .gait import Gait

IN_STEP = 0.1  # strides; the loops of shipped sets differ by up to 0.07
SAME_WAY_COSINE = 0.9
SAME_PACE_SHARE = 0.1  # loops in step whose lengths differ by less were likely made from each other


@dataclass(frozen=True)
class Lag:
    strides: float  # from -0.5 to 0.5, by which the clip's feet swing later than the leader's
    leader: str
    members: tuple[str, ...]  # all loops of the set
    others: int  # loops that are in step with the leader
    is_outvoted: bool  # whether loops of several paces that go the clip's way are among those


def lag(subject: Subject) -> Lag | None:
    """Returns None for a clip that is in no set, or leads its own. Use it through `Subject.cached`."""
    character, action = subject.clip.skeleton.character, subject.clip.action
    if not character or not subject.body.legs or not (action in character.laps or subject.cycle):
        return None
    gaits = subject.character.cached(_gaits, character)
    if not gaits or not (own := subject.cached(gait.find)) or subject.is_off_the_floor:
        return None
    members = {name: other for name, other in gaits.items() if other.blends_with(own)}
    forward = facing.forward(subject)

    def in_step(name: str) -> list[str]:
        return [peer for peer, other in members.items() if abs(other.lag_behind(members[name])) < IN_STEP]

    def rank(name: str) -> tuple[int, bool, int, str]:
        """Every member must choose the same leader. Among equals, the plain forward walk has the shortest name."""
        is_forward = forward is not None and members[name].heading @ forward > SAME_WAY_COSINE
        return -len(in_step(name)), not is_forward, len(name), name

    original = subject.character.cached(joins.originals, character).get(action)
    if not members or (leader := min(members, key=rank)) == original:
        return None
    peers = [name for name in in_step(leader) if name != original]
    paces = [character.laps[name].seconds for name in peers if members[name].heading @ own.heading > SAME_WAY_COSINE]
    is_outvoted = bool(paces) and max(paces) > (1 + SAME_PACE_SHARE) * min(paces)
    return Lag(own.lag_behind(members[leader]), leader, tuple(members), len(peers) - 1, is_outvoted)


def _gaits(character: Subject, shared: Character) -> dict[str, Gait]:
    forward, originals = facing.forward(character), character.cached(joins.originals, shared)
    gaits = {
        name: gait.of_lap(character.motion.posed(lap.positions, lap.rotations), forward)
        for name, lap in shared.laps.items()
        if originals[name] == name and not is_named_for_the_air(name)
    }
    return {name: found for name, found in gaits.items() if found}
