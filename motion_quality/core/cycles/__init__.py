"""Makes new clips: a loop from a take, and a take with its travel added or taken out."""
