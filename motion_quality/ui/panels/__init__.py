"""The panels of the sidebars."""
