"""Works out the body from structure and motion."""
