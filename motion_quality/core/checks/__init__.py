"""The registry. A new check is one new file and one line here; `core/plugins` adds those of plug-ins."""

from __future__ import annotations

from importlib import import_module

from ..config.settings import Settings, unknown_name
from ..data.report import ClipReport, Finding
from ..drawing.illustration import Pen, joint
from ..drawing.sketch import Color, Sketch
from ..math import spans
from ..subject import Subject
from .base import GRAY, PLUGIN_GROUP, Check, Trait

# In the order of the panel and the reference page. Each module declares its CHECK.
_MODULES = (
    "foot_slide",
    "ground_penetration",
    "floating",
    "floor_offset",
    "self_penetration",
    "collision",
    "lost_grip",
    "lost_contact",
    "jitter",
    "pop",
    "freeze",
    "loop_seam",
    "rotation_flip",
    "gimbal_lock",
    "pole_flip",
    "noise",
    "quantization",
    "low_sample_rate",
    "missing_motion",
    "invalid_value",
    "rotation_mode",
    "bone_stretch",
    "joint_limit",
    "rest_pose",
    "twist",
    "shoulder",
    "ballistic",
    "balance",
    "pose_match",
    "gait_phase",
    "unkeyed_channel",
    "veer",
    "broken_arc",
    "dead_stop",
    "hitch",
    "limb_pop",
)
CHECKS: dict[str, Check] = {
    check.id: check for check in (import_module(f".{name}", __name__).CHECK for name in _MODULES)
}


def named(check_id: str) -> Check:
    if check_id not in CHECKS:
        raise unknown_name("check", check_id, list(CHECKS))
    return CHECKS[check_id]


def having(*traits: Trait) -> list[str]:
    """Returns the ids of the checks that have any of these traits."""
    return [check.id for check in CHECKS.values() if not set(traits).isdisjoint(check.traits)]


def enabled(settings: Settings) -> list[Check]:
    ignored = (entry["check"] for entry in settings.ignore or ())
    listed = (settings.only, settings.skip, settings.require, settings.limits, settings.severities, ignored)
    failures = having("load_failure")
    if not failures:  # otherwise an unknown id may be that of a check that did not load
        for check_id in (check_id for ids in listed for check_id in ids or ()):
            named(check_id)
    wanted = set(CHECKS if settings.only is None else settings.only).difference(settings.skip).union(failures)
    return [check for check in CHECKS.values() if check.id in wanted]


def need_whole_clip(settings: Settings) -> bool:
    """Whether a check runs that must never be given a part of a clip. A plug-in's may read any frame or key."""
    return any(check.group == PLUGIN_GROUP for check in enabled(settings))


def label_of(check_id: str) -> str:
    """The one name that people see. A file saved by a later release may hold checks that this one lacks."""
    return CHECKS[check_id].label if check_id in CHECKS else check_id.replace("_", " ").title()


def color_of(check_id: str) -> Color:
    """A file saved by a later release may hold checks that this one lacks."""
    return CHECKS[check_id].color if check_id in CHECKS else GRAY


def illustrate(subject: Subject, finding: Finding) -> Sketch:
    pen, check = Pen(subject, finding), CHECKS.get(finding.check)
    if check and spans.size(pen.span):
        (check.illustrate or joint)(pen)
    return pen.sketch


def is_customary(finding: Finding) -> bool:
    """Whether it is a note that most files get, such as that of a rate of 30 Hz."""
    check = CHECKS.get(finding.check)
    return finding.severity == "info" and finding.bone is None and check is not None and "customary" in check.traits


def is_local(clip: ClipReport, finding: Finding) -> bool:
    """False for a finding that describes the whole recording, which no cut removes."""
    is_whole = (finding.frame_start, finding.frame_end) == (clip.frame_start, clip.frame_end)
    return not (is_whole and finding.check in CHECKS and CHECKS[finding.check].describes_recording)
