"""Motion Quality: finds defects in armature animation. Scripts use `motion_quality.api`."""

__version__ = "0.4.0"


def register() -> None:
    """Blender calls this when the extension is enabled."""
    from .extension import register

    register()


def unregister() -> None:
    """Blender calls this when the extension is disabled."""
    from .extension import unregister

    unregister()
