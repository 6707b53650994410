"""What an armature plays: its actions, slots and NLA strips."""
