"""The kernels of the search for the least log loss."""
