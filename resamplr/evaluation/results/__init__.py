"""The one type of results, the ledger under it, and the verbs that read it."""
