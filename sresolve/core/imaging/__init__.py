"""Resampling, kernels, JPEG and colour: what all the other parts share."""
