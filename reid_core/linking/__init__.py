"""`link`: from a tracker's output to people."""
