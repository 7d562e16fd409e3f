"""From coded lines to counts of edges."""
