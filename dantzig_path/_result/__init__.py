"""What a path is, and what can be done with it."""
