"""Retargets onto a rig in the running Blender."""
