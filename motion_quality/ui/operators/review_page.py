"""Writes the review of the active character as one page, with a picture of each note and finding."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ...blender import inspection
from ...blender.animation import playback
from ...core import checks
from ...core.audit import excerpts
from ...core.data.errors import InputError
from ...core.data.report import ClipReport, Finding
from ...core.drawing import picture
from ...core.drawing.sketch import Sketch
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ...formats import output
from ...formats.reports.html import review
from ...formats.reports.html.review import Card, Item
from ..overlay import portrait
from ..state import current, results
from . import stepping
from .stepping import Stepping

SUFFIX = ".review.html"
MOST_RENDERED = 200  # cards, at about 25 kB each; the later ones show a stick figure and do not play

_written: dict[results.Key, Path] = {}


def _usual_name(context: bpy.types.Context) -> str:
    rig = current.target(context)[1]
    names = (Path(bpy.data.filepath).stem, rig.name, playback.action_name(rig))
    return "-".join(bpy.path.clean_name(name)[: output.KEPT_CHARACTERS] for name in names if name) + SUFFIX


def _card(subject: Subject, report: ClipReport, item: Item, render: portrait.Render | None) -> Card:
    if not report.body:
        return Card(item)
    if isinstance(item, Finding):
        drawn = picture.of(subject, item.bone, item.frame_worst, checks.illustrate(subject, item))
        excerpt = excerpts.around(subject, report, item) if render else None
    else:
        drawn, excerpt = picture.of(subject, item.bone, (item.frame_start + item.frame_end) // 2, Sketch()), None
    return Card(item, drawn, render(drawn.camera, drawn.frame) if render else None, excerpt)


class MOTION_QUALITY_OT_write_review(Stepping):
    verb = "Writing"
    bl_idname = "motion_quality.write_review"
    bl_label = "Write Review"
    bl_description = "Save a web page beside this file, with a picture of each note and finding. It needs no Blender"
    bl_options = set()

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default="*.html", options={"HIDDEN"})
    choose: BoolProperty(description="Ask where to save it", options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return "Choose where to save the review" if properties.choose else cls.bl_description

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        assert context.window_manager
        if not self.choose and (self.filepath or bpy.data.filepath):
            return super().invoke(context, event)
        self.filepath = _usual_name(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """Gives the path a page's suffix, which also keeps a review from replacing an animation file."""
        if is_wrong := not self.filepath.lower().endswith(".html"):
            self.filepath += SUFFIX
        return is_wrong

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        if not bpy.path.basename(self.filepath):
            if not self.filepath and not bpy.data.filepath:
                raise InputError("Save the file first, or name a file for the review")
            self.filepath = str(Path(bpy.path.abspath(self.filepath or "//"), _usual_name(context)))
        self.check(context)
        return stepping.analyzed(context, self._written(context, Path(bpy.path.abspath(self.filepath))))

    def _written(self, context: bpy.types.Context, path: Path) -> Steps[set[Any]]:
        (scene, rig), result = current.target(context), results.required(context)
        report, subject = result.report, current.analysis(context).subject
        items = [(title, item) for title, section in review.sections(report).items() for item in section]
        cards: dict[str, list[Card]] = {}
        others = {finding.other for finding in (*report.findings, *report.ignored) if finding.other}
        with portrait.renderer(scene, rig, others) as render:
            for at, (title, item) in enumerate(items):
                cards.setdefault(title, []).append(_card(subject, report, item, render if at < MOST_RENDERED else None))
                yield (at + 1) / len(items)
        with output.writing("review", path):
            output.write_text(path, review.chunks(Path(inspection.open_path()).name, report, cards))
        _written[results.key_of(rig)] = path
        self.report({"INFO"}, f"Saved {path}")
        return {"FINISHED"}


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    row = layout.row(align=True)
    row.operator("motion_quality.write_review", icon="EXPORT")
    row.operator("motion_quality.write_review", text="", icon="FILEBROWSER").choose = True
    if path := _written.get(results.key_of(current.target(context)[1])):
        layout.operator("wm.path_open", text=f"Open {path.name}", icon="URL", translate=False).filepath = str(path)
