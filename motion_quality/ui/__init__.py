"""Operators, panels and overlays. Drawing only reads results; it never analyzes."""

from __future__ import annotations

import bpy

from ..blender.storage import stored
from ..core import plugins
from . import live, overlay, preferences
from .operators import (
    analyze,
    analyze_many,
    cleaning,
    comparing,
    cycles,
    export,
    fixing,
    gripping,
    history,
    importing,
    layering,
    library,
    looping,
    markers,
    marks,
    navigate,
    picking,
    project,
    review,
    review_page,
    stepping,
)
from .overlay import cache
from .panels import applied_list, bone_display, characters, finding_list, fix_buttons, overrides, pie, sidebar
from .state import options, results, watch

_MODULES = (
    options,
    analyze,
    navigate,
    looping,
    picking,
    markers,
    comparing,
    cycles,
    fixing,
    cleaning,
    history,
    layering,
    marks,
    review,
    review_page,
    analyze_many,
    characters,
    bone_display,
    pie,
    preferences,
    gripping,
    fix_buttons,
    overrides,
    export,
    project,
    importing,
    library,
    finding_list,
    applied_list,
    sidebar,
)


def _show_plugins() -> None:
    """Offers the checks and fixes that there are now, and marks the findings as out of date."""
    stepping.stop()
    stored.add_check_properties()
    fixing.list_choices()
    for cls in fixing.CLASSES:
        bpy.utils.unregister_class(cls)
        bpy.utils.register_class(cls)
    results.forget_analyses()
    watch.recheck_soon()


def register() -> None:
    fixing.list_choices()
    for module in _MODULES:
        for cls in module.CLASSES:
            bpy.utils.register_class(cls)
    options.register()
    applied_list.register()
    layering.register()
    watch.register()
    live.register()
    overlay.register()
    picking.register()
    markers.register()
    importing.register()
    plugins.listeners.append(_show_plugins)
    preferences.register()


def unregister() -> None:
    stepping.stop()
    looping.end()
    cache.stop()
    plugins.listeners.remove(_show_plugins)
    preferences.unregister()
    importing.unregister()
    markers.unregister()
    picking.unregister()
    overlay.unregister()
    live.unregister()
    watch.unregister()
    layering.unregister()
    applied_list.unregister()
    options.unregister()
    for module in reversed(_MODULES):
        for cls in reversed(module.CLASSES):
            bpy.utils.unregister_class(cls)
    results.forget_all()
    library.forget()
