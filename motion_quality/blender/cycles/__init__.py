"""Makes loops and converts root motion as new actions."""
