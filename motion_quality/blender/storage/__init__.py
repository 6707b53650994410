"""What the extension saves in a .blend."""
