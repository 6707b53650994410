"""What a step did to a clip: how far it moved each bone, and which defects are its doing."""
