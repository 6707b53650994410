"""The results of an analysis, in scene frames and bone names. Field names are those of the JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Severity = Literal["info", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "error")


def with_unit(number: str, unit: str) -> str:
    return f"{number}{'' if unit == '°' else ' '}{unit}"


def plain_frame(frame: float) -> float:
    """A whole frame as an int, so that the JSON has no ".0"."""
    return int(frame) if float(frame).is_integer() else float(frame)


LEAST_FOLDED = 5  # warnings or notes of one kind; fewer are quicker read than opened


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One defect. Frames are inclusive; centimeters are scaled to a body with 85 cm legs."""

    check: str
    severity: Severity
    bone: str | None  # at fault; None for the whole body
    control: str | None  # what an animator keys to fix it
    frame_start: float
    frame_end: float
    frame_worst: float
    value: float
    limit: float
    unit: str
    message: str
    fixes: tuple[str, ...] = ()  # those that suit it, the best first
    bones: tuple[str, ...] = ()  # every bone whose own motion shows it
    confidence: float = 1.0  # from 0 to 1; under 0.5 it is a note
    cause: str | None = None  # the id of the cause that it names, such as "frame_rate"
    symptom_of: str | None = None  # the id of the cause that it follows from
    tools: tuple[str, ...] = ()  # remedies that make a new action, such as "make_loop"
    answers: tuple[str, ...] = ()  # the footings that would settle it, such as "air"
    done: bool = False  # someone has marked it as dealt with; it counts all the same
    reason: str | None = None  # why it is ignored
    other: str | None = None  # the second party: a character, a prop, or another bone of this body
    other_bone: str | None = None  # of that character or prop
    origin: Literal["source", "retarget"] | None = None  # after a retarget: whether the source had it too


def symptoms_by_leader(findings: Sequence[Finding]) -> dict[int, list[int]]:
    """Returns the indices of the findings that are listed under each leader, by its index. Causes come first.

    A cause leads its symptoms, and the largest of many small findings of one kind leads the others.
    """
    causes = [at for at, each in enumerate(findings) if each.cause]
    groups: dict[int, list[int]] = {at: [] for at in causes}
    for at, each in enumerate(findings):
        overlaps = {
            own: min(findings[own].frame_end, each.frame_end) - max(findings[own].frame_start, each.frame_start)
            for own in causes
            if findings[own].cause == each.symptom_of
        }
        if overlaps:
            groups[max(overlaps, key=overlaps.__getitem__)].append(at)
        elif not each.cause:
            groups[at] = []
    alike: dict[tuple[str, str], list[int]] = {}
    for at in groups:
        if not findings[at].cause and findings[at].severity != "error":
            alike.setdefault((findings[at].check, findings[at].severity), []).append(at)
    for members in (members for members in alike.values() if len(members) >= LEAST_FOLDED):
        largest = max(members, key=lambda at: findings[at].value)
        groups[largest] = [at for at in members if at != largest]
        for at in groups[largest]:
            del groups[at]
    return groups


def finding_order(finding: Finding) -> tuple[float, str, str]:
    return finding.frame_start, finding.check, finding.bone or ""


@dataclass(frozen=True, kw_only=True)
class ReviewNote:
    """What someone wrote about a bone and some frames. A repeating strip shows one note, by its id, on each lap."""

    id: str
    bone: str | None  # None for the whole body
    frame_start: float
    frame_end: float
    text: str
    done: bool = False


@dataclass(frozen=True, kw_only=True)
class Figure:
    """A row of Clean Up Take's table."""

    label: str
    before: float
    after: float
    unit: str  # empty for a count


@dataclass(frozen=True, kw_only=True)
class Repair:
    """One fix of one finding or range. A dropped fix did not pass the checks; a refused one could not be made."""

    fix: str
    status: Literal["applied", "dropped", "refused"]
    check: str
    bone: str | None
    frame_start: float
    frame_end: float
    message: str
    before: float | None = None  # the check's value; these are None for a refused fix
    after: float | None = None
    unit: str | None = None
    moved_bone: str | None = None  # the one that moved most, beside the feet of a contact fix
    moved_cm: float | None = None
    inexact: bool = False  # the animator's own keys left a little of the defect, which an exact fix takes away
    harmful: bool = False  # it was asked for by its own button, and so kept despite the harm that its message names
    # Only for Clean Up Take. Its `before` and `after` are the mean slide of a footfall.
    mean_moved_cm: float | None = None  # of the main joints against the root, as its `moved_cm` is
    root_moved_cm: float | None = None  # at most
    noise_before_mm: float | None = None  # on the joint that noise moves most
    noise_after_mm: float | None = None
    table: tuple[Figure, ...] = ()
    left: tuple[str, ...] = ()  # what it did not mend, and the frames to cut or shoot again


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    status: Literal["passed", "found", "skipped", "crashed"]
    reason: str | None = None  # why it was skipped, or how it crashed
    required: bool = False  # it was skipped although the settings require it


@dataclass(frozen=True, kw_only=True)
class FrameRange:
    frame_start: float
    frame_end: float


@dataclass(frozen=True, kw_only=True)
class Contact:
    """A part's time on the ground. For a foot, also that of its heel and of its ball or toe."""

    bone: str
    frame_start: float
    frame_end: float
    heel: tuple[FrameRange, ...]
    toe: tuple[FrameRange, ...]
    confidence: float = 1.0  # from 0 to 1


@dataclass(frozen=True, kw_only=True)
class Footstep:
    """The moment at which a foot lands."""

    bone: str
    frame: float
    time: float  # seconds from the clip's start


@dataclass(frozen=True, kw_only=True)
class Grip:
    """The time for which a hand holds something."""

    bone: str
    other: str  # a prop, a character, or the other hand's bone
    other_bone: str | None  # of that prop or character
    frame_start: float
    frame_end: float


@dataclass(frozen=True, kw_only=True)
class BodyReport:
    """What was worked out or overridden. The names and units are those of `Settings`."""

    up: str
    unit: float
    leg_length: float
    floor: float | None  # None without legs
    ground_speed: float  # m/s; above zero for an in-place cycle or a treadmill
    legs: tuple[str, ...]
    feet: tuple[str, ...]
    toes: tuple[str, ...]
    hands: tuple[str, ...]
    spine: tuple[str, ...]
    ground: tuple[str, ...] = ()  # the meshes that it stands on
    is_skinned: bool = False  # whether the soles come from a mesh
    skeleton: str = ""  # the same for all that have the same bones, such as "31 bones 5f2a"
    rest_pose: str = ""  # its kind, such as "T pose"

    @property
    def leg_cm(self) -> float:
        return self.leg_length * self.unit * 100


@dataclass(frozen=True, kw_only=True)
class Footfall:
    bone: str
    frame_start: float
    frame_end: float
    slide_cm: float


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """Figures that depend on no limit; None where the clip lacks what one needs. The last six are published."""

    footfalls: tuple[Footfall, ...]
    deepest_penetration_cm: float | None
    noise_mm: dict[str, float]  # by bone, at the end of its chain
    effective_sample_rate: float
    gmd_skate_ratio: float | None = None
    kimodo_skate_ratio: float | None = None
    physdiff_penetrate_mm: float | None = None
    physdiff_float_mm: float | None = None
    edge_pfc: float | None = None
    stablemotion_jitter: float | None = None


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """A stick figure around one finding, for the player of an HTML report."""

    check: str
    frame_worst: float
    frames: tuple[float, ...]
    parents: tuple[int, ...]  # of each point; -1 for none
    marked: tuple[int, ...]  # the points at fault
    points: str  # Base64 of little-endian int16 (frames, points, 3): millimeters, with Z up from the floor


@dataclass(frozen=True, kw_only=True)
class LoopRange:
    """A range of a take that can be made to loop, and how much its two ends differ before that is done."""

    frame_start: float
    frame_end: float  # the frame that is like the first, or the last one that is kept
    added_frames: float  # made up after it, for a take that was cut short
    seam_cm: float  # by which ranges are ranked: pose, speed, contacts, turn and added frames together
    pose_cm: float  # the root mean square over the main joints
    speed_cm_s: float
    turn_deg: float  # that is taken out


@dataclass(frozen=True, kw_only=True)
class Conversion:
    """What Make Loop, Root Motion, Retarget, Reduce Keys or Export Clips made of a clip."""

    kind: str  # "loop", "retarget", "reduce", "export", or where the travel went: "in_place", "root" or "object"
    source: str  # the action that it was made from
    message: str
    speed: float  # m/s of the body, or of the ground under one that stays in place
    distance: float  # meters
    bone: str | None = None  # that got the travel
    turn_deg: float = 0.0  # to the left: that the root got or that was taken out, or by which a loop was faced forward
    range: LoopRange | None = None  # that was looped
    ranges: tuple[LoopRange, ...] = ()  # all that were found, the best first
    pairs: dict[str, str] | None = None  # of a retarget: the source's bone for each of the character's
    keys_before: int | None = None  # of Reduce Keys, on all curves together
    keys_after: int | None = None
    error_cm: float | None = None  # the furthest that Reduce Keys or the export moved anything
    is_damaged: bool = False  # the export changed the motion visibly, or brought in a warning


@dataclass(frozen=True, kw_only=True)
class ClipReport:
    armature: str
    action: str
    fps: float
    sample_rate: float
    frame_start: float
    frame_end: float
    checks: dict[str, CheckResult]  # only those that were switched on
    contacts: tuple[Contact, ...]
    findings: tuple[Finding, ...]
    body: BodyReport | None  # None if working it out crashed
    notes: tuple[str, ...]
    profile: str = "mocap"
    game_share: float | None = None  # where the automatic limits lie between those of mocap, at 0, and game, at 1
    ignored: tuple[Finding, ...] = ()  # by a mark or a setting
    repairs: tuple[Repair, ...] = ()  # after a fix; the rest of the report is then that of the result
    measurements: Measurements | None = None  # None if taking them crashed, or in a report from before they were
    accepted: tuple[Finding, ...] = ()  # by a baseline
    excerpts: tuple[Excerpt, ...] = ()
    conversion: Conversion | None = None  # after a tool that makes a new clip; the rest is then about the result
    review_notes: tuple[ReviewNote, ...] = ()
    grips: tuple[Grip, ...] = ()
    footsteps: tuple[Footstep, ...] = ()


def has_crash(clip: ClipReport) -> bool:
    return any(each.status == "crashed" for each in clip.checks.values())


def lacks_required(clip: ClipReport) -> bool:
    return any(each.required for each in clip.checks.values())


@dataclass(frozen=True, kw_only=True)
class FileReport:
    path: str
    error: str | None = None  # why the file could not be read; there are no clips then
    clips: tuple[ClipReport, ...] = ()
    output: str | None = None  # the file that a fix wrote
    note: str | None = None  # why a file that need hold no motion was passed over
