"""Enlarging data and labels, whose values must survive where a picture need only look right."""
