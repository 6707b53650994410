"""Measurements of a Subject that checks, fixes and drawings share."""
