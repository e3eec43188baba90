"""What the kernels of both objectives share: vectors, rows, nodes and the scan over sets of terms."""
