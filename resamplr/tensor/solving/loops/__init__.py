"""The compiled loops of the solver. Importing them loads Numba."""
