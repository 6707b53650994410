"""Files in and reports out, without Blender."""
