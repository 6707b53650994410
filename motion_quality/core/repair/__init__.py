"""Applies fixes to a draft of the clip, and keeps those that help and do no harm."""
