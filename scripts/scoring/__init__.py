"""What scripts/accuracy.py runs."""
