"""What the user may choose, and the limits on input."""
