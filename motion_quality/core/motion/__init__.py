"""A clip in body-scaled world space, and what follows from its motion alone."""
