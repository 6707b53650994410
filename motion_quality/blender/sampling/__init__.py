"""Reads poses, curves, skin and scenery out of a scene."""
