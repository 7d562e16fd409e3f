"""The arithmetic of linear models, for one split or for many at once."""
