"""Changes to F-Curves, and the record that takes them back."""
