"""What holds for many clips: their kinship, their clean ranges, and a baseline of their findings."""
