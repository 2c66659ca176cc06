"""Numerical helpers that the core and any plugin may use."""
