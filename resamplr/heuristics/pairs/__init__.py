"""The arithmetic of all pairs of rows: counting, fitting and answering them."""
