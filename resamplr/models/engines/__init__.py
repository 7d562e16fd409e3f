"""Fitted models that several specifications share."""
