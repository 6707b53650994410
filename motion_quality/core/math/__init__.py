"""Vectorized math that knows nothing about bodies."""
