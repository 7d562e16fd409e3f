"""Tensors with named modes, and how they are read."""
