"""Opens and exports files with Blender."""
