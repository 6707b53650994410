"""Operators, panels and overlays. Drawing only reads results; it never analyzes."""

from __future__ import annotations

import pkgutil
from contextlib import ExitStack
from importlib import import_module
from types import ModuleType

import bpy

from ..blender import registration
from ..blender.storage import stored
from ..core import plugins
from . import live, overlay, preferences
from .operators import clip_sets, fixing, importing, layering, library, looping, markers, picking, prompt, stepping
from .overlay import cache
from .panels import applied_list, sidebar
from .state import clip_list, options, results, watch

CLASS_PREFIXES = ("MOTION_QUALITY_", "MotionQuality")  # a class of this package is registered if it is named so


def _classes_of(module: ModuleType) -> list[type]:
    named = (member for name, member in vars(module).items() if name.startswith(CLASS_PREFIXES))
    return [cls for cls in named if cls.__module__ == module.__name__]


def _show_plugins() -> None:
    """Offers the checks and fixes that there are now, and marks the findings as out of date."""
    stepping.stop()
    stored.add_check_properties()
    fixing.list_choices()
    for cls in (*_classes_of(fixing), clip_sets.MOTION_QUALITY_OT_fix_clips):
        bpy.utils.unregister_class(cls)
        bpy.utils.register_class(cls)
    results.forget_analyses()
    clip_list.forget()
    watch.recheck_soon()


def register(cleanup: ExitStack) -> None:
    cleanup.callback(library.forget)
    cleanup.callback(results.forget_all)
    fixing.list_choices()
    modules = [import_module(found.name) for found in pkgutil.walk_packages(__path__, f"{__name__}.")]
    for module in dict.fromkeys([options, *modules]):  # other property groups refer to those of `options`
        registration.add_classes(cleanup, _classes_of(module))
    registration.add_classes(cleanup, sidebar.panels())
    for module in (options, applied_list, layering, watch, live, overlay, picking, prompt, markers, importing):
        module.register(cleanup)
    clip_list.register(cleanup)
    cleanup.callback(preferences.unregister)  # once the listener is gone, since it unloads the plug-ins
    registration.append(cleanup, plugins.listeners, _show_plugins)
    preferences.register()
    for stop in (cache.stop, looping.end, stepping.stop):
        cleanup.callback(stop)
