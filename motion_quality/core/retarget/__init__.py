"""Puts the motion of one body on another."""
