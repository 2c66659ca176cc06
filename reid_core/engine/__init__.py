"""Compute a plan's stages over batches, on threads or on a cluster."""
