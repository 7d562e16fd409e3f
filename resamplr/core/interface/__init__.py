"""What every public object shares: chaining, printing, common verbs and `tune()`."""
