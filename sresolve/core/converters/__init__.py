"""Regressions from a feature matrix to a residual matrix. They know nothing of images."""
