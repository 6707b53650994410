"""Batched maths that knows nothing of bodies."""
