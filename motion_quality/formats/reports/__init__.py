"""Reports as text, JSON, CSV, JUnit XML and HTML."""
