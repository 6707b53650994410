"""The analysis: numpy only, so it runs without Blender."""
