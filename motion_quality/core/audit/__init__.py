"""Works on many clips: groups them by setup, cuts their clean ranges, and keeps a baseline of their findings."""
