"""The integer kernels: the search for the fewest errors, and the parts that log loss shares with it."""
