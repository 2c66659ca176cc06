"""From a tracker's output to people."""
