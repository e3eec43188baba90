"""The kernels of the search for the fewest errors."""
