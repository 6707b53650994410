"""Detects what a pipeline did to the data: noise, rounding, and resampling from a low rate."""
