"""Progress and results, for people to read."""
