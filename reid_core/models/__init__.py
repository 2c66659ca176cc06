"""Fit a recipe, keep it in a file, and embed with it."""
