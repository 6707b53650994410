"""Runs over files: finds them, and hands each to the reader that it needs."""
