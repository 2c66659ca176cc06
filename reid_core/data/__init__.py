"""Labelled pictures: how they are listed, decoded and split into trials."""
