"""Settings files and baselines."""
