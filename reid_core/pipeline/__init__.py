"""Run a plan on samples: decode, describe, encode, join, and learn the metrics."""
