"""Preprocessing steps that learn from analysis rows."""

__all__: list[str] = []
