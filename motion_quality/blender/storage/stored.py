"""What is saved in a .blend: checks on the scene, overrides on each armature object, fixes and marks on actions.

Property names and enum numbers are the stored format. Add to them; never rename or renumber.
"""

import base64
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, PointerProperty, StringProperty

from ...core.checks import CHECKS
from ...core.checks.base import PLUGIN_GROUP
from ...core.config.profiles import PROFILES
from ...core.config.settings import AXES, TABLE, Settings
from ...core.data.errors import InputError
from .. import registration

ROLES = {"legs": "Thighs", "feet": "Feet", "toes": "Toes", "hands": "Hands", "spine": "Spine Ends"}
MEASURES = ("unit", "leg_length", "floor")
_OVERRIDABLE: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}


def _changed(_owner: object, _context: bpy.types.Context) -> None:
    """Tells the listeners that a setting changed, since Blender sends no update for a scripted property."""
    for listener in listeners:
        listener()


listeners: list[Callable[[], None]] = []
_SETTING: dict[str, Any] = _OVERRIDABLE | {"update": _changed}  # for a property on which the findings depend


class MotionQualityBone(bpy.types.PropertyGroup):
    name: StringProperty(name="Bone", update=_changed)


class MotionQualityPair(bpy.types.PropertyGroup):
    name: StringProperty(name="Bone", description="The character's bone")
    source: StringProperty(name="Source Bone", description="The bone that it follows; with none, its parent carries it")
    found: StringProperty(description="The bone that was paired with it automatically")
    skeleton: StringProperty(description="The label of the source's skeleton")


class MotionQualityAction(bpy.types.PropertyGroup):
    # Exporters of custom properties pass over bytes.
    journal: StringProperty(description="The fixes, as JSON", subtype="BYTE_STRING", options={"HIDDEN"})
    original: StringProperty(description="The keys before any fix, as JSON", subtype="BYTE_STRING", options={"HIDDEN"})
    marks: StringProperty(description="The artist's marks, as JSON", subtype="BYTE_STRING", options={"HIDDEN"})
    review: StringProperty(description="Notes and done marks, as JSON", subtype="BYTE_STRING", options={"HIDDEN"})


class MotionQualityRig(bpy.types.PropertyGroup):
    marks: StringProperty(description="The marks of linked actions, as JSON", subtype="BYTE_STRING", **_OVERRIDABLE)
    review: StringProperty(description="The review of linked actions, as JSON", subtype="BYTE_STRING", **_OVERRIDABLE)
    pairs: CollectionProperty(type=MotionQualityPair, override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"})
    is_from_joints: BoolProperty(description="Imported from joint positions, so its twist is a guess", **_OVERRIDABLE)
    drifts: BoolProperty(description="Estimated from video, so small rises are no steps", **_OVERRIDABLE)
    up: EnumProperty(
        name="Up Axis",
        description="World axis that points up",
        items=[("AUTO", "Automatic", "Work it out from the motion", 0)]
        + [(axis, axis, f"{axis} points up", number) for number, axis in enumerate(AXES, 1)],
        **_SETTING,
    )
    profile: EnumProperty(
        name="Profile",
        description="How strictly the motion is judged",
        items=[("AUTO", "Automatic", "Choose from how the motion was made", 0)]
        + [
            (profile.id, profile.label, profile.meant_for, number)
            for number, profile in enumerate(PROFILES.values(), 1)
        ],
        **_SETTING,
    )
    ground: EnumProperty(
        name="Ground",
        description="The meshes that the character stands on",
        items=[
            ("AUTO", "Automatic", "The shown meshes that it comes to rest on", 0),
            ("OBJECT", "Object", "One mesh", 1),
            ("COLLECTION", "Collection", "All meshes of a collection", 2),
            ("NONE", "No Mesh", "Work the ground out from the feet alone", 3),
        ],
        **_SETTING,
    )
    ground_object: PointerProperty(name="Ground Object", type=bpy.types.Object, **_SETTING)
    ground_collection: PointerProperty(name="Ground Collection", type=bpy.types.Collection, **_SETTING)
    props: PointerProperty(
        name="Props",
        description="Collection of the meshes that limbs must keep out of",
        type=bpy.types.Collection,
        **_SETTING,
    )
    loop: EnumProperty(
        name="Loop",
        description="Whether the end must lead back into the start",
        items=[
            ("AUTO", "Automatic", "If the action is set to Cyclic Animation, or its curves have Cycles modifiers", 0),
            ("YES", "Loops", "Judge the seam of every action", 1),
            ("NO", "Plays Once", "Judge no seam", 2),
        ],
        **_SETTING,
    )
    fix_into: EnumProperty(
        name="Write To",
        description="Where fixes and Clean Up put their keys",
        items=[
            ("ACTION", "Action", "Change the action's own keys", 0),
            ("LAYER", "Layer", "Key offsets on an NLA layer of their own, and leave the action untouched", 1),
        ],
        **_OVERRIDABLE,
    )
    use_unit: BoolProperty(name="Override Unit", **_SETTING)
    unit: FloatProperty(
        name="Unit",
        description="Meters in one Blender unit, which sets how fast the body should fall",
        default=1.0,
        min=1e-6,
        precision=4,
        **_SETTING,
    )
    use_leg_length: BoolProperty(name="Override Leg Length", **_SETTING)
    leg_length: FloatProperty(
        name="Leg Length",
        description="Hip to knee to ankle in world space. Every limit is scaled by it",
        default=0.85,
        min=1e-6,
        subtype="DISTANCE",
        **_SETTING,
    )
    use_floor: BoolProperty(name="Override Floor", **_SETTING)
    floor: FloatProperty(
        name="Floor",
        description="Height of a flat floor along the up axis",
        subtype="DISTANCE",
        **_SETTING,
    )


class MotionQualityScene(bpy.types.PropertyGroup):
    results: StringProperty(description="The last findings, as JSON", options={"HIDDEN"})


for _role in ROLES:
    MotionQualityRig.__annotations__[_role] = CollectionProperty(
        type=MotionQualityBone, override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"}
    )


def add_check_properties() -> None:
    """Gives the scene a switch and a limit for each check. Plug-ins add checks after the class is registered."""
    shared: dict[str, Any] = {"options": set(), "update": _changed}
    for check in CHECKS.values():
        switch = BoolProperty(name=check.label, description=check.finds, default=True, **shared)
        setattr(MotionQualityScene, f"use_{check.id}", switch)
        if not check.limit:
            continue
        is_scaled = check.unit.endswith("m") and check.group != PLUGIN_GROUP
        limit = FloatProperty(
            name=f"Limit ({check.unit})",
            description=f"Report what {'falls below' if check.lower_is_worse else 'exceeds'} this"
            + (", on a body with 85 cm legs" if is_scaled else "")
            + f". {check.limit_reason}".rstrip(". "),
            default=check.limit,
            min=0.001,
            soft_max=min(4 * max(check.error_at, check.limit), 20 * check.limit),
            step=min(round(check.limit * 10) or 1, 100),
            precision=2 if check.limit < 10 else 0,
            **shared,
        )
        setattr(MotionQualityScene, f"limit_{check.id}", limit)


def of(owner: bpy.types.ID) -> Any:
    return getattr(owner, "motion_quality")  # noqa: B009 - added at run time, so unknown to the stubs


def parsed(text: bytes, version: int, what: str) -> dict[str, Any]:
    """Reads saved JSON. Raises InputError for a text that is damaged or newer, which must be left as it is."""
    try:
        data = json.loads(text or b'{"format": 0}')
        if data["format"] <= version:
            return dict(data)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The saved {what} are damaged") from error
    raise InputError(f"The {what} were saved by a newer Motion Quality; update the extension")


def serialized(data: dict[str, Any], version: int) -> bytes:
    return json.dumps(data | {"format": version}).encode()


def packed(data: bytes) -> str:
    """Binary data as a string for JSON."""
    return base64.b64encode(zlib.compress(data, 1)).decode()


def unpacked(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


def settings(scene: bpy.types.Scene, rig: bpy.types.Object) -> Settings:
    """Returns what the panel has set. A limit counts once it was typed, even if it equals the default."""
    checks, body = of(scene), of(rig)
    limited = (check for check in CHECKS if CHECKS[check].limit and checks.is_property_set(f"limit_{check}"))
    return Settings(
        skip=tuple(check for check in CHECKS if not getattr(checks, f"use_{check}")),
        limits={check: _typed(getattr(checks, f"limit_{check}")) for check in limited},
        **{name: _setting(body, name) for name in TABLE if name in body.bl_rna.properties},
    )


def _setting(owner: Any, name: str) -> Any:
    """Returns the setting that a property of the same name holds, or None if it is automatic."""
    value, kind = getattr(owner, name), owner.bl_rna.properties[name].type
    if name == "ground" and value != "AUTO":
        return () if value == "NONE" else _setting(owner, f"ground_{value.lower()}")
    if kind == "ENUM":
        return {"AUTO": None, "YES": True, "NO": False}.get(value, value)
    if kind == "POINTER":
        return (value.name,) if value else None
    if kind == "COLLECTION":
        return tuple(bone.name for bone in value if bone.name) or None
    return _typed(value) if getattr(owner, f"use_{name}") else None


def _typed(value: float) -> float:
    """The number as the user typed it, without its float32 tail."""
    return float(f"{value:.6g}")


def register(cleanup: ExitStack) -> None:
    registration.add_classes(
        cleanup, (MotionQualityBone, MotionQualityPair, MotionQualityAction, MotionQualityRig, MotionQualityScene)
    )
    add_check_properties()
    for owner, definition in (
        (bpy.types.Scene, PointerProperty(type=MotionQualityScene)),
        (bpy.types.Action, PointerProperty(type=MotionQualityAction)),
        (bpy.types.Object, PointerProperty(type=MotionQualityRig, override={"LIBRARY_OVERRIDABLE"})),
    ):
        registration.add_property(cleanup, owner, "motion_quality", definition)


@contextmanager
def readable() -> Iterator[None]:
    """Lets scripts read the saved settings where the extension is not enabled."""
    with ExitStack() as cleanup:
        if not hasattr(bpy.types.Scene, "motion_quality"):
            register(cleanup)
        yield
