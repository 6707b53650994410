"""Moves bones and limbs to where a fix wants them."""
