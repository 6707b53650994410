"""The Retarget part of the panel, with the pairing."""

from typing import Any

import bpy

from ...blender.storage import stored, stored_pairs
from .. import text
from ..operators import retargeting
from ..state import options, results, workspace


class MOTION_QUALITY_UL_pairs(bpy.types.UIList):
    def draw_item(
        self,
        context: Any,
        layout: Any,
        _owner: Any,
        pair: Any,
        _icon: Any,
        _active: Any,
        _name: Any,
        _index: Any = 0,
        _flags: Any = 0,
    ) -> None:
        row = layout.row(align=True)
        row.label(text=pair.name.rpartition(":")[2], translate=False)
        icon = "BONE_DATA" if pair.source == pair.found else "GREASEPENCIL"
        if source := retargeting.source_rig(context):
            row.prop_search(pair, "source", source.data, "bones", text="", icon=icon, results_are_suggestions=True)
        else:  # the take came from a file
            row.prop(pair, "source", text="", icon=icon)

    def filter_items(self, _context: Any, owner: Any, _name: str | None) -> Any:
        shown, typed = owner.pairs[-1].skeleton if owner.pairs else "", self.filter_name.lower()
        return [self.bitflag_filter_item * (p.skeleton == shown and typed in p.name.lower()) for p in owner.pairs], []


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    rig, source, chosen = workspace.active_rig(context), retargeting.source_rig(context), options.of(context)
    assert rig
    layout.prop_search(chosen, "retarget_source", context.scene, "objects")
    if source:
        layout.label(text=f"{source.name} onto {rig.name}", icon="ARMATURE_DATA", translate=False)
    row = layout.row(align=True)
    row.operator("motion_quality.retarget")
    row.operator("motion_quality.import_motion", text="From File").show_on = "CHARACTER"
    result = results.shown(context)
    if result and not result.is_stale and result.report.conversion and result.report.conversion.kind == "retarget":
        text.paragraph(layout, context, result.report.conversion.message, "CHECKMARK")
    row = layout.row(align=True)
    row.operator("motion_quality.pair_bones")
    if pairs := stored_pairs.listed(rig):
        if any(pair.source != pair.found for pair in pairs):
            row.operator("motion_quality.reset_pairing", text="Reset")
        layout.template_list("MOTION_QUALITY_UL_pairs", "", stored.of(rig), "pairs", chosen, "active_pair", rows=5)
