"""Faults that lie in the stored curves, which the sampled poses do not show."""
