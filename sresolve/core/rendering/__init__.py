"""Applying a model to whole frames: sections, colour, alpha and back-projection."""
