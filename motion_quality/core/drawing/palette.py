"""A color for each kind of defect, the same in Blender and in reports."""

Color = tuple[float, ...]

# Mid tones that show on light and dark themes. None is the orange of a selected key.
_KINDS: dict[str, Color] = {
    "foot_slide": (0.05, 0.8, 0.62),
    "ground_penetration": (0.96, 0.27, 0.27),
    "floating": (0.3, 0.68, 1.0),
    "floor_offset": (0.72, 0.56, 0.42),
    "jitter": (0.95, 0.4, 0.85),
    "pop": (0.72, 0.85, 0.12),
    "freeze": (0.6, 0.45, 1.0),
    "self_penetration": (0.98, 0.55, 0.6),
    "loop_seam": (0.2, 0.45, 0.95),
    "rotation_flip": (0.55, 0.95, 0.95),
    "noise": (0.78, 0.65, 0.8),
    "quantization": (0.55, 0.62, 0.3),
    "low_sample_rate": (0.45, 0.58, 0.66),
    "missing_motion": (0.7, 0.7, 0.62),
    "invalid_value": (0.85, 0.1, 0.45),
    "bone_stretch": (0.25, 0.6, 0.55),
    "joint_limit": (0.98, 0.92, 0.45),
    "rest_pose": (0.58, 0.4, 0.6),
    "twist": (0.72, 0.15, 0.85),
    "shoulder": (0.55, 0.88, 0.55),
    "ballistic": (0.2, 0.68, 0.2),
    "balance": (0.75, 0.35, 0.25),
}
_UNKNOWN = (0.6, 0.6, 0.6)


def of_kind(check_id: str) -> Color:
    return _KINDS.get(check_id, _UNKNOWN)
