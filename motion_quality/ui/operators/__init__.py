"""The operators, each with the panel content that belongs to it alone."""
