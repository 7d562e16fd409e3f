"""The functions that formulas may call, and the table that holds them."""
