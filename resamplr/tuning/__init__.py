"""Searches over the settings of models and recipes."""

__all__: list[str] = []
