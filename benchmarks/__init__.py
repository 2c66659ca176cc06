"""Timings and accuracy tables. `python -m benchmarks --help` lists them."""
