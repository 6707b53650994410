"""What the panels and overlays show, kept outside Blender's undo."""
