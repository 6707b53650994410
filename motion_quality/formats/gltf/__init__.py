"""The curves of glTF and VRM files. Fixes are written into them, as an export would rebuild the skeleton and skin."""
