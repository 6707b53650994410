"""Runs the checks, writes the report, and matches findings between runs."""
