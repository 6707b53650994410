"""Keys the controls on both sides of a switch, so that the pose stays as it is handed over."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.data.cures import Matching
from ...core.data.curves.model import Fault
from ...core.data.errors import CannotFix
from ...core.math import quaternion, signals
from ...core.math.arrays import Floats
from ...core.posing.pose import Goals, OwnKeys
from ...core.repair.steps import Steps
from . import snapping
from .bench import Bench, Control, Played
from .snapping import Snap

HELD = 1e-5  # of a channel's value; one that changes less holds still


@dataclass(frozen=True)
class _Switch:
    """Its samples, in the direction in which the match is carried on."""

    faults: tuple[Fault, ...]
    before: int
    after: int

    @property
    def way(self) -> int:
        return 1 if self.after > self.before else -1


def writing(bench: Bench, matching: Matching, goals: Goals) -> Steps[None]:
    """Matches the side after the switch, or else the one before it. Raises CannotFix.

    A match that lasts until the next switch changes the pose that this one gets, which is therefore matched too.
    """
    span = bench.clip.span_of(matching.switches[0])
    switch: _Switch | None = None
    for ends in ((span.start, span.stop - 1), (span.stop - 1, span.start)):
        if snap := (yield from _snap(bench, matching, switch := _Switch(matching.switches, *ends))):
            break
    else:
        raise CannotFix("No unlocked control can hold the pose on either side of the switch")
    while switch and snap:
        following = _following(bench, switch)
        lasts = [_write(bench, matching, goals, switch, following, snap, control) for control in snap.values]
        if switch := following if any(lasts) else None:
            snap = yield from _snap(bench, matching, switch)


def _snap(bench: Bench, matching: Matching, switch: _Switch) -> Steps[Snap | None]:
    before, after, fault = switch.before, switch.after, switch.faults[0]
    earlier, later = np.clip([before - switch.way, after + switch.way], 0, len(bench.clip.frames) - 1).tolist()
    if fault.kind == "handover":
        control = Control(bench.scene.objects[fault.other or ""])
        return snapping.of_object(bench, control, earlier, before, after, later)
    return (yield from snapping.of_rig(bench, replace(matching, switches=switch.faults), earlier, before, after))


def _following(bench: Bench, switch: _Switch) -> _Switch | None:
    """Returns the next switch of the same object or bones."""
    first, moved = switch.faults[0], set[str]().union(*(fault.moves for fault in switch.faults))
    found: dict[tuple[int, int], list[Fault]] = {}
    for fault in (fault for fault in bench.clip.faults if fault.kind == first.kind):
        span = bench.clip.span_of(fault)
        before, after = (span.start, span.stop - 1)[:: switch.way]
        if (fault.moves & moved or fault.other == first.other) and (before - switch.after) * switch.way >= 0:
            found.setdefault((before, after), []).append(fault)
    nearest = min(found, key=lambda ends: ends[0] * switch.way, default=None)
    return _Switch(tuple(found[nearest]), *nearest) if nearest else None


def _write(
    bench: Bench,
    matching: Matching,
    goals: Goals,
    switch: _Switch,
    following: _Switch | None,
    snap: Snap,
    control: Control,
) -> bool:
    """Keys one control, and returns whether its match lasts until the following switch."""
    stop = following.after if following else (len(bench.clip.frames) - 1) * (switch.way > 0)
    timeline = np.arange(switch.before, stop + switch.way, switch.way)  # places in it count from the switch on
    first = abs(switch.after - switch.before)
    last = abs(following.before - switch.before) if following else len(timeline) - 1
    held = _held_until(bench, control, timeline[first : last + 1].tolist()) + first
    if not following and matching.keeps_ends:
        held = max(min(held, last - matching.blend), first)
    keyed = np.flatnonzero(bench.is_keyed(control)[timeline])
    faded = min(keyed[keyed >= held + matching.blend], default=held + matching.blend)
    faded = min(faded, last) if not following and held < last else faded
    at = np.arange(min(faded + 1, len(timeline)))
    weights = 1 - signals.ease(at, held, faded)
    weights[:first] = at[:first] > 0 if control in snap.woken else at[:first] / first
    weights[last + 1 :] = 0
    lasts = bool(following and faded > last)
    cuts = [*range(first + 1), *([held] * (held < last)), *(range(last, len(timeline)) if lasts else at[faded:])]

    rows = slice(int(timeline[at].min()), int(timeline[at].max()) + 1)
    played, weights = bench.played(control, rows), goals.strength * weights[:: switch.way, None]
    fit = OwnKeys(rows, starts_curves=True, cuts=tuple(timeline[cuts].tolist()), is_stepped=_is_stepped(bench, switch))
    for channel in (control.location, control.rotation, control.scale):
        if (matched := snap.values[control].get(channel.property)) is None:
            continue
        values = played.values[channel.property]
        unmatched = values[[switch.after - rows.start]]
        wanted: Floats = values + weights * (matched - unmatched)
        if channel.property == "rotation_quaternion":
            turn = quaternion.multiply(channel.rotations(matched), quaternion.inverse(channel.rotations(unmatched)))
            wanted = channel.turned(
                values, quaternion.from_rotation_vector(weights * quaternion.to_rotation_vector(turn))
            )
        bench.write(played, channel, rows, wanted, None if goals.is_exact else fit)
    return lasts


def _held_until(bench: Bench, control: Control, rows: list[int]) -> int:
    """Returns the place of the last of these samples on which the control still has the values of the first."""

    def values(row: int) -> Floats:
        return np.concatenate(list(Played.of(control, bench.evaluated(control.owner, row)).values.values()), axis=1)

    start = values(rows[0])
    return next((at - 1 for at, row in enumerate(rows) if np.abs(values(row) - start).max() > HELD), len(rows) - 1)


def _is_stepped(bench: Bench, switch: _Switch) -> bool:
    """Returns whether the switch holds its value up to the next frame, as the controls must then."""
    fault, row = switch.faults[0], min(switch.before, switch.after)
    owner = bench.scene.objects[fault.other or ""] if fault.kind == "handover" else bench.rig
    return len({bench.evaluated(owner, row + share).path_resolve(fault.channel) for share in (0, 0.75)}) == 1
