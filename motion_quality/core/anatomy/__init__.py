"""The body as flesh and joints: its neutral pose, hinges, twist and volume."""
