"""The scene in and out. Everything here needs `bpy`."""
