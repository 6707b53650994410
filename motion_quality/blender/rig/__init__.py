"""From world-space goals to the values of the channels that an animator would key."""
