"""Writes fixes into the curves of glTF and FBX files. An export from Blender would rebuild their skeleton and skin."""
