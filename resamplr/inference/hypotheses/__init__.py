"""infer's chain: specify, hypothesize, generate and calculate, and what follows from those."""
