"""The operators that fix: one finding, many, or a range that the user chose."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ...blender import repairing
from ...blender.io.clips import Take
from ...blender.keys.journal_format import Entry
from ...blender.repairing import Outcome, Work
from ...blender.rig import bone_selection
from ...blender.sampling import sampler
from ...core import checks, fixes
from ...core.analysis.excerpt import NotNearbyError
from ...core.analysis.window import Window
from ...core.config.settings import unknown_name
from ...core.data.errors import InputError
from ...core.data.report import Repair
from ...core.fixes.base import BLEND_S, BLENDS_S, MOST_STRENGTH, Request, Tuning
from ...core.repair import requests
from ...core.repair.fix_all import Scope, fix_all
from ...core.repair.session import Session
from ...core.repair.steps import Steps
from ...formats.reports.report_text import repair_tally, tally
from ..state import applied, current, options, results, rows
from . import editing, history, navigate
from .common import HIDDEN
from .editing import Ranged
from .stepping import Stepping

# The items of two enum properties, which `list_choices` fills before their operators are registered.
_FIX_ITEMS = [("BEST", "Best", "The one that suits the finding best")]
KIND_ITEMS = [("ALL", "All", "Every kind but those of pose and physics")]


def described(repair: Repair) -> str:
    return f"{applied.label(repair.fix)}: {repair.message}"


def _repaired(
    context: bpy.types.Context, work: Work, near: tuple[float, float] | None, layer: bool, strength: float
) -> Steps[Outcome]:
    (scene, rig), before = current.target(context), current.analysis(context)
    take, known = Take(rig, None), results.shown(context)
    if near and known and not known.is_stale and not checks.need_whole_clip(before.subject.settings):
        with suppress(NotNearbyError):
            window = Window.around(before, known.report, near)
            return (yield from repairing.repair_nearby(scene, take, window, work, layer, strength))
    return (yield from repairing.repair(scene, take, before, work, layer=layer, strength=strength))


class Repairing(Stepping):
    """An operator that writes fixes, to the action or to a layer."""

    layer: BoolProperty(
        name="On a Layer",
        description="Key offsets on an NLA layer of their own, and leave the action untouched",
        options={"SKIP_SAVE"},
    )

    strength: FloatProperty(
        name="Strength",
        description="Share of the correction to apply. Above 1, only smoothing gets stronger",
        default=1.0,
        min=0.0,
        max=MOST_STRENGTH,
        soft_max=1.0,
        subtype="FACTOR",
        options={"SKIP_SAVE"},
    )

    def repaired(
        self, context: bpy.types.Context, work: Work, near: tuple[float, float] | None = None
    ) -> Steps[Outcome]:
        """Does the work, and shows the findings that are left."""
        if not self.properties.is_property_set("layer"):
            self.layer = repairing.writes_to_layer(current.target(context)[1])
        outcome = yield from _repaired(context, work, near, self.layer, self.properties.strength)
        return self.published(context, outcome)

    def published(self, context: bpy.types.Context, outcome: Outcome) -> Outcome:
        result = current.publish(context, outcome.analysis, outcome.report)
        result.shared, result.original = outcome.shared, outcome.original
        applied.choose()
        return outcome


class Fixing(Repairing):
    blend: FloatProperty(
        name="Blend",
        description="Seconds in which the correction comes in and goes out",
        default=BLEND_S,
        min=BLENDS_S[0],
        max=BLENDS_S[1],
        step=5,
        unit="TIME_ABSOLUTE",
    )

    exact: BoolProperty(
        name="Exact",
        description="Give hand-keyed curves as many keys as the correction takes, instead of moving your own",
        options={"SKIP_SAVE"},
    )

    @property
    def tuning(self) -> Tuning:
        return Tuning(strength=self.strength, blend=self.blend, is_exact=self.exact)

    def carry_out(
        self, context: bpy.types.Context, work: Work, near: tuple[float, float] | None = None
    ) -> Steps[set[Any]]:
        return self.reported((yield from self.repaired(context, work, near)))

    def reported(self, outcome: Outcome) -> set[Any]:
        repairs = outcome.report.repairs
        summary = (
            described(repairs[0]) if len(repairs) == 1 else f"{repair_tally(repairs)}; left: {tally([outcome.report])}"
        )
        is_smooth = not outcome.shared and all(repair.status == "applied" and not repair.harmful for repair in repairs)
        self.report({"INFO" if is_smooth else "WARNING"}, ". ".join(filter(None, [summary, outcome.shared])))
        return {"FINISHED"}


class MOTION_QUALITY_OT_fix(Fixing):
    bl_idname = "motion_quality.fix"
    bl_label = "Fix Finding"

    fix: EnumProperty(name="Fix", items=_FIX_ITEMS, options={"SKIP_SAVE"})
    index: IntProperty(
        description="The finding's place in the report; -1 for the selected one", default=-1, min=-1, **HIDDEN
    )
    go_on: BoolProperty(description="Show the next finding afterwards", **HIDDEN)
    # Adjust Last Operation runs this again when another finding is selected.
    finding_check: StringProperty(**HIDDEN)
    finding_bone: StringProperty(**HIDDEN)
    finding_frames: bpy.props.FloatVectorProperty(size=2, **HIDDEN)

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        if fix := fixes.FIXES.get(properties.fix):
            return fix.does
        return "Apply the finding's best fix" + (", and show the next finding" if properties.go_on else "")

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        if not self.finding_check:
            finding = editing.finding_at(context, self.index)
            self.finding_check, self.finding_bone = finding.check, finding.bone or ""
            self.finding_frames = finding.frame_start, finding.frame_end
        status = yield from self.carry_out(context, self._work, near=self.finding_frames[:])
        if self.go_on:
            _show_next_defect(context)
        return status

    def _work(self, session: Session) -> Steps[list[Repair]]:
        check, (start, end) = checks.named(self.finding_check), self.finding_frames
        hit = requests.finding(session.analysis, check, self.finding_bone or None, (start, end))
        offered = fixes.offered(session.analysis.subject, check.id, hit)
        if not (suited := [fix for fix in offered if self.fix in ("BEST", fix.id)]):
            raise InputError(f"This finding takes {' or '.join(fix.label for fix in offered) or 'no fix'}")
        return [(yield from session.fixing(suited[0], check, Request(hit, self.tuning)))]


def _show_next_defect(context: bpy.types.Context) -> None:
    result = results.required(context)
    if order := rows.onward(result, options.listing(context)):
        navigate.show(context, next((at for at in order if result.report.findings[at].severity != "info"), order[0]))


def inexact_fixes(rig: bpy.types.Object) -> list[Entry]:
    """Returns the fixes of the last run that left a little of their defect, the oldest first."""
    listed = applied.entries(rig)
    return [entry for entry in listed[::-1] if entry.run == listed[0].run and entry.repair.inexact and entry.strength]


class MOTION_QUALITY_OT_make_exact(Fixing):
    bl_idname = "motion_quality.make_exact"
    bl_label = "Bake Exact Fix"
    bl_description = "Take away what your own keys left of the defect, with as many new keys as that takes"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        rig = current.target(context)[1]
        if not (replaced := inexact_fixes(rig)):
            raise InputError("The last fix left nothing for an exact one to take away")

        def work(session: Session) -> Steps[list[Repair]]:
            repairs = []
            for entry in replaced:
                old, check = entry.repair, checks.named(entry.repair.check)
                hit = requests.finding(session.analysis, check, old.bone, (old.frame_start, old.frame_end))
                request = Request(hit, Tuning(strength=entry.made_at, is_exact=True))
                repairs.append((yield from session.fixing(fixes.FIXES[old.fix], check, request)))
            return repairs

        history.set_strength(rig, replaced, 0)  # unlike a revert, this can be taken back if the work fails
        try:
            outcome = yield from _repaired(context, work, None, False, replaced[0].made_at)
        except BaseException:
            for entry in replaced:
                history.set_strength(rig, [entry], entry.strength or 0)
            raise
        history.revert(rig, {entry.id for entry in replaced})
        return self.reported(self.published(context, outcome))


class MOTION_QUALITY_OT_fix_all(Fixing, Ranged):
    bl_idname = "motion_quality.fix_all"
    bl_label = "Fix All"
    analyzes_first = True
    bl_description = (
        "Apply each finding's best fix, and drop any that makes things worse. Leaves pose and physics alone"
    )

    kind: EnumProperty(name="Kind", items=KIND_ITEMS, options={"SKIP_SAVE"})
    only_selected: BoolProperty(
        name="Only Selected", description="Fix only the selected bones, within the frames", options={"SKIP_SAVE"}
    )

    def draw(self, _context: bpy.types.Context) -> None:
        assert self.layout
        self.layout.use_property_split = True
        for name in ("strength", "blend", "kind", "only_selected", *["frame_start", "frame_end"] * self.only_selected):
            self.layout.prop(self, name)
        self.layout.prop(self, "exact")
        self.layout.prop(self, "layer")

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        if self.only_selected and not bone_selection.selected(current.target(context)[1]):
            raise InputError("Select the bones to fix in Pose Mode")

        def work(session: Session) -> Steps[list[Repair]]:
            scope = Scope(checks=None if self.kind == "ALL" else [self.kind])
            if self.only_selected:
                frames = self.frames(context)
                scope = replace(
                    scope, frames=frames, bones=current.selected_bones(context, session.analysis.subject, frames)
                )
            return fix_all(session, scope, self.tuning)

        return (yield from self.carry_out(context, work))


class MOTION_QUALITY_OT_fix_range(Fixing, Ranged):
    bl_idname = "motion_quality.fix_range"
    bl_label = "Fix Range"

    fix: EnumProperty(
        name="Fix",
        items=[(fix.id, fix.label, fix.does) for fix in fixes.FIXES.values() if fix.takes_range],
        default="fill_gap",
    )
    prop: StringProperty(name="Prop", description="Object that Lock Foot pins the limb to", options={"SKIP_SAVE"})
    prop_bone: StringProperty(name="Prop Bone", description="Bone of that object", options={"SKIP_SAVE"})
    bone: StringProperty(description="The bone to fix instead of the selected ones", **HIDDEN)

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return f"{fixes.FIXES[properties.fix].does}, for the selected bones and the preview range"

    def draw(self, context: bpy.types.Context) -> None:
        assert self.layout and context.scene
        self.layout.use_property_split = True
        for name in ("fix", "strength", "blend", "frame_start", "frame_end", "exact", "layer"):
            self.layout.prop(self, name)
        if fixes.FIXES[self.fix].takes_prop:
            self.layout.prop_search(self, "prop", context.scene, "objects")
            if (prop := context.scene.objects.get(self.prop)) and prop.pose:
                self.layout.prop_search(self, "prop_bone", prop.pose, "bones")

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        (scene, rig), fix, frames = current.target(context), fixes.FIXES[self.fix], self.frames(context)
        if not (self.bone or bone_selection.selected(rig)) and fix.needs_bones:
            raise InputError("Select the bones to fix in Pose Mode")

        def work(session: Session) -> Steps[list[Repair]]:
            subject, prop = session.analysis.subject, None
            if self.prop and fix.takes_prop:
                prop = sampler.path_of(scene, self.prop, self.prop_bone, subject.clip.frames)
            if self.bone and self.bone not in subject.clip.skeleton.names:
                raise unknown_name("bone", self.bone, subject.clip.skeleton.names)
            bones = {self.bone} if self.bone else current.selected_bones(context, subject, frames)
            hit = requests.chosen_range(subject, bones, frames)
            request = Request(hit, self.tuning, is_flagged=False, prop=prop)
            return [(yield from session.fixing(fix, checks.named(fix.checks[0]), request))]

        return (yield from self.carry_out(context, work))


def list_choices() -> None:
    _FIX_ITEMS[1:] = [(fix.id, fix.label, fix.does) for fix in fixes.FIXES.values()]
    KIND_ITEMS[1:] = [(check.id, check.label, check.finds) for check in checks.CHECKS.values()]
