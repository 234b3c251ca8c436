"""Whole tasks, from files in to an outcome out. Nothing here prints."""
