"""Which F-Curves a finding is about, and where the Graph Editor draws them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import bpy
import numpy as np

from ...blender.animation import actions
from ...core.checks import CHECKS
from ...core.data.report import Finding
from ...core.math.arrays import Floats
from .. import text
from ..overlay import lane_layout
from .results import Result

FLAT = 1e-6  # a curve that varies less than this is constant, in any of Blender's units
CONTEXT_FRAMES = 2  # a curve is judged this far around a finding, since a freeze is flat within it
MOST_POINTS = 400  # along one highlighted stretch; about one for each few pixels
SPARSE_KEYS = 50  # between so few keys a curve may overshoot them visibly
VIEW_MARGIN = 0.1  # of the curves' height, left free above and below
IDLE_W = 0.9  # a quaternion's W beyond this only echoes the others, and would flatten them in the view
VIEW_S = 0.5  # shown before and after a finding, at least
MOST_FITTED = 200  # curves; reading more would stall the click
ZOOM_ROUNDS = 3  # zooming takes whole pixels, so a great change of scale needs repeating


@dataclass(frozen=True)
class Plot:
    """A curve as one Graph Editor shows it."""

    curve: bpy.types.FCurve
    rig: bpy.types.Object
    space: bpy.types.SpaceGraphEditor
    scene: bpy.types.Scene

    def points(self, start: float, end: float, step: float) -> Floats:
        """(n, 2) points of the curve between two scene frames, in the view's coordinates."""
        frames = np.linspace(start, end, min(max(round((end - start) / step), 1), MOST_POINTS) + 1)
        values = np.array([self.curve.evaluate(self._action_frame(frame)) for frame in frames])
        if self.space.use_normalization:
            low, high = self._extremes()
            values = (values - (low + high) / 2) * (2 / (high - low) if high - low > FLAT else 1)
        elif self.curve.data_path.endswith("rotation_euler") and self.scene.unit_settings.system_rotation == "DEGREES":
            values = np.degrees(values)
        return np.stack([frames, values], axis=1)

    def moves_near(self, finding: Finding) -> bool:
        ends = (finding.frame_start - CONTEXT_FRAMES, finding.frame_end + CONTEXT_FRAMES)
        frames = (*np.linspace(*ends, 5), finding.frame_worst)
        values = np.array([self.curve.evaluate(self._action_frame(frame)) for frame in frames])
        is_w = self.curve.data_path.endswith("rotation_quaternion") and self.curve.array_index == 0
        return bool(np.ptp(values) > FLAT and not (is_w and np.abs(values).min() > IDLE_W))

    def _action_frame(self, frame: float) -> float:
        data = self.rig.animation_data
        return data.nla_tweak_strip_time_to_scene(frame, invert=True) if data and data.use_tweak_mode else frame

    def _extremes(self) -> tuple[float, float]:
        """What Normalize maps to -1 and 1: the curve's range, within the preview range if that is on."""
        keys = actions.key_points(self.curve)
        if self.scene.use_preview_range:
            inside = (keys[:, 0] >= self.scene.frame_preview_start) & (keys[:, 0] <= self.scene.frame_preview_end)
            keys = keys[inside] if inside.any() else keys
        values = list(keys[:, 1])
        if 1 < len(keys) < SPARSE_KEYS:
            values += [self.curve.evaluate(frame) for frame in np.linspace(keys[0, 0], keys[-1, 0], MOST_POINTS)]
        return (float(np.min(values)), float(np.max(values))) if values else (0.0, 0.0)


def visible_plots(context: bpy.types.Context, rig: bpy.types.Object) -> dict[str, list[Plot]]:
    """By bone, the rig's curves that the context's Graph Editor shows."""
    space, scene, track = context.space_data, context.scene, actions.active_track(rig)
    plots: dict[str, list[Plot]] = {}
    if isinstance(space, bpy.types.SpaceGraphEditor) and space.mode == "FCURVES" and scene and track:
        playing = set(track.curves)
        for curve in context.visible_fcurves or ():
            if curve in playing and not curve.hide and (target := actions.bone_channel(curve)):
                plots.setdefault(target[0], []).append(Plot(curve, rig, space, scene))
    return plots


def offending(plots: dict[str, list[Plot]], finding: Finding) -> list[Plot]:
    controls: Iterable[str | None] = {finding.control, *finding.bones}
    suffix = ""
    if finding.bone is None and (check := CHECKS.get(finding.check)) and check.whole_body_curves:
        controls, suffix = [finding.control], check.whole_body_curves
    candidates = (plot for control in controls for plot in plots.get(control or "", ()))
    return [plot for plot in candidates if plot.curve.data_path.endswith(suffix) and plot.moves_near(finding)]


def frame_finding(context: bpy.types.Context, rig: bpy.types.Object, result: Result, finding: Finding) -> None:
    """Zooms the context's Graph Editor to the finding's curves. The selection of keys stays as it is."""
    report = result.report
    margin = max(VIEW_S * report.fps, (finding.frame_end - finding.frame_start) / 2)
    start, end, step = finding.frame_start - margin, finding.frame_end + margin, report.fps / report.sample_rate
    shown = (plot.points(start, end, step)[:, 1] for plot in offending(visible_plots(context, rig), finding))
    _zoom(context, result, np.concatenate([[], *shown]), start, end)


def fit_in_view(context: bpy.types.Context, rig: bpy.types.Object, result: Result) -> None:
    """Moves the curves of the context's Graph Editor out from under the plots and the lanes, if any are there."""
    region, above = context.region, _free_band(context, result)[1]
    assert region
    (start, low), (end, high) = (region.view2d.region_to_view(*at) for at in ((0, 0), (region.width, region.height)))
    per_pixel, step = (high - low) / region.height, (end - start) / region.width
    every = (plot for plots in visible_plots(context, rig).values() for plot in plots)
    values = np.concatenate([[], *(plot.points(start, end, step)[:, 1] for plot in islice(every, MOST_FITTED))])
    values = values[(values > low) & (values < high)]
    if len(values) and values.max() > high - above * per_pixel:
        _zoom(context, result, values, start, end)


def _free_band(context: bpy.types.Context, result: Result) -> tuple[float, float]:
    """The pixels that the overlays take at the bottom and at the top."""
    assert context.region
    lanes = lane_layout.lanes_for(context, result)
    above = context.region.height - lane_layout.strips_for(context, result, lanes).bottom
    return 0 if lanes.is_on_ruler else lanes.top + lane_layout.LEGEND_PX * text.ui_scale(context), above


def _zoom(context: bpy.types.Context, result: Result, values: Floats, start: float, end: float) -> None:
    """Shows these frames, with the values between the overlays. Without values, the height stays as it is."""
    region = context.region
    assert region
    if len(values):
        low, high = float(values.min()), float(values.max())
        room = max(VIEW_MARGIN * (high - low), math.sqrt(FLAT))
        below, above = _free_band(context, result)
        per_pixel = (high - low + 2 * room) / max(region.height - below - above, region.height / 5)
        low, high = low - room - below * per_pixel, high + room + above * per_pixel
    else:
        low, high = (region.view2d.region_to_view(0, y)[1] for y in (0, region.height))
    for _ in range(ZOOM_ROUNDS):
        (left, bottom), (right, top) = (
            region.view2d.view_to_region(*at, clip=False) for at in ((start, low), (end, high))
        )
        bpy.ops.view2d.zoom_border(
            xmin=left, xmax=max(right, left + 1), ymin=bottom, ymax=max(top, bottom + 1), wait_for_input=False
        )


def pan_to(region: bpy.types.Region, frame: float) -> None:
    """Brings a frame into the context's Timeline or Dope Sheet, at the zoom that the user chose."""
    x = region.view2d.view_to_region(frame, 0, clip=False)[0]
    if not 0 <= x < region.width:
        bpy.ops.view2d.pan(deltax=x - region.width // 2)
