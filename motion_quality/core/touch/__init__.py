"""What a character touches beside the ground: itself, props and other characters."""
