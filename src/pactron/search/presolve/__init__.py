"""From a problem to the arrays that the kernels read."""
