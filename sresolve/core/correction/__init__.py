"""A fitted converter at work on a plane: the features that it sees, and the bound on what it may add."""
