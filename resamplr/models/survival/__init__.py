"""Models of censored times."""
