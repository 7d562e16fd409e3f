"""Split-half analysis: the halves, their results, and the verdict on a rank."""
