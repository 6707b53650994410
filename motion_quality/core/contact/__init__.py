"""How the body meets the ground: soles, the ground itself, and contacts."""
