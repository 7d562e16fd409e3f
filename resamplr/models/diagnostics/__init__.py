"""Inference on one fit: robust standard errors, and tests of its terms."""
