"""The public functions that make splits: each checks its arguments and draws a plan."""
