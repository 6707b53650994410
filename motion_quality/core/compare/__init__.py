"""Compares a clip before and after a step: how far each bone moved, and which defects the step introduced."""
