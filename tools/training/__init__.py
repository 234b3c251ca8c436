"""Training of the bundled weights. Needs the `train` extra."""
