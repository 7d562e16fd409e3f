"""Heuristics that put one row in one of two classes: fast-and-frugal trees, and tallying."""
