"""Inference with the bundled filter networks and the degradation estimator."""
