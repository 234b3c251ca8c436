"""Carrying out a recipe: pairs, samples, the cascade of corrections, and their validation."""
