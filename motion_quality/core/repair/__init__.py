"""Applies fixes to a draft of the clip, and keeps those that every check agrees with."""
