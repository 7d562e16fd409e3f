"""The one runner, with its jobs, workers and progress."""
