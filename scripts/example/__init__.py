"""A walking mannequin with known defects: the bundled example, and what the tests inspect."""
