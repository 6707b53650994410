"""Plain measurements of a clip, whatever the limits. They are never folded into a score."""
