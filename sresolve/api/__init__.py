"""The Python interface. The commands run through the same modules."""
